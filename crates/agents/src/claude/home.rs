//! Where Claude keeps its files. They are only ever read.

use std::fs;
use std::path::{Path, PathBuf};

use dogwatch_core::ConversationId;
use jiff::Timestamp;

use crate::Setup;

/// Past this length Claude cuts a project's folder name and adds a hash.
const LONGEST_FOLDER: usize = 200;

pub struct Home {
    root: PathBuf,
    project: String,
}

impl Home {
    pub fn of(setup: &Setup) -> Self {
        let root = setup.vendor_home("CLAUDE_CONFIG_DIR", ".claude");
        match setup.variable("CLAUDE_CODE_PROJECT_DIR_NAME") {
            Some(name) => Self { root, project: name.to_owned() },
            None => Self { root, project: String::new() }.for_project(&setup.cwd),
        }
    }

    pub fn for_project(self, directory: &Path) -> Self {
        let letter_or_dash =
            |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
        Self { project: directory.to_string_lossy().encode_utf16().map(letter_or_dash).collect(), ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn registry(&self) -> PathBuf {
        self.root.join("sessions")
    }

    pub fn registry_entry(&self, pid: u32) -> PathBuf {
        self.registry().join(format!("{pid}.json"))
    }

    /// What the up arrow recalls, for all conversations.
    pub fn typed_lines(&self) -> PathBuf {
        self.root.join("history.jsonl")
    }

    pub fn daemon_lock(&self) -> PathBuf {
        self.root.join("daemon.lock")
    }

    pub fn transcript(&self, conversation: &ConversationId) -> Option<PathBuf> {
        let name = format!("{conversation}.jsonl");
        let folders = std::iter::once(self.projects().join(&self.project))
            .chain(std::iter::once_with(|| self.folders()).flatten());
        folders.map(|folder| folder.join(&name)).find(|path| path.exists())
    }

    /// Each with when it was last written. Those of subagents lie deeper, or have other names.
    pub fn transcripts(&self) -> impl Iterator<Item = (ConversationId, PathBuf, Option<Timestamp>)> + use<> {
        self.folders().flat_map(fs::read_dir).flatten().flatten().filter_map(|entry| {
            let conversation = conversation_id(entry.file_name().to_str()?.strip_suffix(".jsonl")?)?;
            let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            Some((conversation, entry.path(), file.modified().ok()?.try_into().ok()))
        })
    }

    /// What to watch for a transcript that doesn't exist yet.
    pub fn likely_transcripts(&self, conversation: &ConversationId) -> Vec<PathBuf> {
        let name = format!("{conversation}.jsonl");
        let Some(stem) = self.project.get(..LONGEST_FOLDER) else {
            return vec![self.projects().join(&self.project).join(name)];
        };
        let alike = self
            .folders()
            .filter(|folder| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(stem)));
        alike.map(|folder| folder.join(&name)).chain([self.projects()]).collect()
    }

    fn projects(&self) -> PathBuf {
        self.root.join("projects")
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> + use<> {
        fs::read_dir(self.projects()).into_iter().flatten().flatten().map(|entry| entry.path())
    }
}

/// Ids end up in paths and arguments, so only a UUID is taken for one.
pub fn conversation_id(text: &str) -> Option<ConversationId> {
    text.parse::<uuid::fmt::Hyphenated>().ok().map(|_| ConversationId(text.to_owned()))
}
