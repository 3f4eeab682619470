//! Where Codex keeps its files. They are only ever read.

use std::path::{Path, PathBuf};
use std::{fs, io};

use dogwatch_core::{ConversationId, ProcessId};
use dogwatch_os::{Native, Processes};
use serde::{Deserialize, Serialize};

use crate::Setup;

/// Year, month and day.
const DATED_FOLDERS: u32 = 3;
const MOST_LAUNCHERS: usize = 8;

#[derive(Default, Serialize, Deserialize)]
pub struct Home(PathBuf);

impl Home {
    pub fn of(setup: &Setup) -> Self {
        let variable = |name| setup.variable(name).map(PathBuf::from);
        let default = || variable("HOME").or_else(std::env::home_dir).unwrap_or_default().join(".codex");
        let root = setup.cwd.join(variable("CODEX_HOME").unwrap_or_else(default));
        Self(root.canonicalize().unwrap_or(root))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// A thread's files, oldest first. Going back to an earlier prompt starts another: `…-THREAD_LATER.jsonl`.
    pub fn rollouts(&self, thread: &ConversationId) -> io::Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        let mut consider = |path: PathBuf| {
            let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".jsonl"));
            let later = name
                .and_then(|name| name.split_once(&format!("-{thread}")))
                .map(|(_, later)| later.to_owned());
            found.extend(later.map(|later| (later, path)));
        };
        walk(&self.0.join("sessions"), DATED_FOLDERS, &mut consider)?;
        // These ids sort by time, and the local time in front of them may not.
        found.sort();
        Ok(found.into_iter().map(|(_, path)| path).collect())
    }

    /// Until its check-in, our server is known only by the relay that stands over it.
    pub fn other_writer(&self, thread: &ConversationId, ours: Option<&ProcessId>) -> Option<ProcessId> {
        let writer = Native.holder_of_lock(&self.0.join(format!("thread-writer-locks/{thread}.lock")))?;
        let process = |pid| Native.get(pid).ok().flatten();
        let lineage = std::iter::successors(process(writer.pid), |child| process(child.parent));
        let is_ours = lineage.take(MOST_LAUNCHERS).any(|process| Some(&process.id) == ours);
        (!is_ours).then_some(writer)
    }
}

fn walk(folder: &Path, depth: u32, each: &mut impl FnMut(PathBuf)) -> io::Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(());
        }
        entries => entries?,
    };
    for entry in entries {
        match depth.checked_sub(1) {
            Some(deeper) => walk(&entry?.path(), deeper, each)?,
            None => each(entry?.path()),
        }
    }
    Ok(())
}

/// Ids end up in paths and arguments, so only a UUID is taken for one.
pub fn thread_id(text: &str) -> Option<ConversationId> {
    text.parse::<uuid::fmt::Hyphenated>().ok().map(|id| ConversationId(id.to_string()))
}
