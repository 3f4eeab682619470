//! A session's folder: `session.json`, and a numbered folder for each recent run.
//!
//! With these and its holder, a session can be found again when the database is lost.

use std::path::{Path, PathBuf};
use std::{fs, io};

use dogwatch_agents::Setup;
use dogwatch_config::Paths;
use dogwatch_config::secrets::{HIDDEN, Secrets};
use dogwatch_core::{Pair, Recap, RunNumber, SessionId, SessionOptions};
use dogwatch_holder::folder::{RunFolder, Size};
use dogwatch_holder::spool;
use dogwatch_os::attributes::Attributes;
use dogwatch_os::files;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::problem::Problem;

pub const FORMAT: u32 = 1;
const RUNS_KEPT: usize = 3;

/// The launch settings. They can hold keys, so they never go into the database.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub name: String,
    pub agent: String,
    pub created_at: Timestamp,
    pub setup: Setup,
    pub size: Size,
    #[serde(default)]
    pub pinned_env: Vec<String>,
    /// As they were given. The database has them too.
    #[serde(default)]
    #[serde(rename = "orders")]
    pub options: SessionOptions,
    #[serde(default)]
    pub was_found: bool,
    /// The program that a found process ran, in case the agent isn't on its `PATH`.
    #[serde(default)]
    pub found_program: Option<PathBuf>,
    /// It was started by its own path and not through `PATH`, which may lead to a wrapper with other flags or another
    /// home.
    #[serde(default)]
    pub bypasses_path: bool,
    /// It was found in a shared server, which doesn't show the flags that restrict a conversation.
    #[serde(default)]
    pub lacks_flags: bool,
    /// Where its wrapper was started, which may then have moved to the session's directory.
    #[serde(default)]
    pub wrappers_cwd: Option<PathBuf>,
    /// Git's folder for its worktree as it began. The agent can point the file `.git` elsewhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git_dir: Option<PathBuf>,
    #[serde(default)]
    pub lane: Option<Pair>,
    #[serde(flatten)]
    pub attributes: Attributes,
    /// The copy on disk has only what it takes to follow the session, and no key.
    #[serde(default)]
    pub is_withheld: bool,
    /// The number of the handoff that brought them, or 0.
    #[serde(default)]
    pub handoff: u32,
    #[serde(default)]
    pub asked: Asked,
}

/// What of its launch holds for any agent, and so goes along with a handoff.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Asked {
    pub is_headless: bool,
    /// With the commands that were allowed besides the usual ones.
    pub unattended: Option<Vec<String>>,
}

impl Manifest {
    fn for_disk(&self) -> Self {
        let mut stored = self.clone();
        if self.is_withheld {
            let is_needed =
                |name: &String| ["HOME", "PATH"].contains(&&**name) || self.pinned_env.contains(name);
            stored.setup.env.retain(|name, _| is_needed(name));
            stored.setup.args = Secrets::of(&self.setup).blank_each(&self.setup.args);
        }
        stored
    }

    /// Refuses a launch if a flag held a key that wasn't stored. The flag can't be left out, since it may also
    /// restrict.
    pub fn check_flags(&self, name: &str) -> Result<(), Problem> {
        match self.setup.args.iter().find(|arg| self.was_found && arg.contains(HIDDEN)) {
            Some(arg) => Err(Problem::Conflict(format!(
                "{name} was started with a key in its flags, which dogwatch didn't store: {arg}; resume its \
                 conversation by hand with those flags, and dogwatch finds it again"
            ).into())),
            None => Ok(()),
        }
    }
}

/// The daemon's own file in a run folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunNote {
    /// A spare copy.
    pub manifest: Manifest,
    /// Where the driver starts reading this run.
    pub memory: serde_json::Value,
}

#[derive(Clone, Debug)]
pub struct SessionFolder(PathBuf);

impl SessionFolder {
    pub fn of(paths: &Paths, id: &SessionId) -> Self {
        Self(paths.sessions().join(&id.0))
    }

    pub fn all(paths: &Paths) -> Vec<SessionId> {
        names_in(&paths.sessions()).map(SessionId).collect()
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn manifest_file(&self) -> PathBuf {
        self.0.join("session.json")
    }

    pub fn note_file(&self, run: RunNumber) -> PathBuf {
        self.run(run).path().join("daemon.json")
    }

    pub fn run(&self, run: RunNumber) -> RunFolder {
        RunFolder::new(self.0.join(run.to_string()))
    }

    /// Newest first.
    pub fn runs(&self) -> Vec<RunNumber> {
        let mut runs: Vec<RunNumber> =
            names_in(&self.0).filter_map(|name| name.parse().ok()).map(RunNumber).collect();
        runs.sort_by(|a, b| b.cmp(a));
        runs
    }

    /// From the spare copies if need be.
    pub fn manifest(&self) -> io::Result<Manifest> {
        let mut manifest: Manifest = read(&self.manifest_file()).or_else(|error| {
            self.runs().into_iter().find_map(|run| Some(self.note(run).ok()?.manifest)).ok_or(error)
        })?;
        manifest.setup.folder.clone_from(&self.0);
        Ok(manifest)
    }

    pub fn note(&self, run: RunNumber) -> io::Result<RunNote> {
        read(&self.note_file(run))
    }

    pub fn write_manifest(&self, manifest: &Manifest) -> io::Result<()> {
        write(&self.manifest_file(), &serde_json::to_vec(&manifest.for_disk())?)
    }

    /// Those of the handoff of this number, until they are in force.
    pub fn next_manifest(&self, handoff: u32) -> io::Result<Manifest> {
        self.manifest_in(&self.numbered(NEXT, handoff))
    }

    /// Those under which it had the conversation that the handoff of this number began, or for 0 its first.
    pub fn earlier_manifest(&self, handoff: u32) -> io::Result<Manifest> {
        self.manifest_in(&self.numbered(EARLIER, handoff))
    }

    pub fn write_next_manifest(&self, manifest: &Manifest) -> io::Result<()> {
        write(&self.numbered(NEXT, manifest.handoff), &serde_json::to_vec(manifest)?)
    }

    pub fn remove_next_manifest(&self, handoff: u32) {
        let _ = fs::remove_file(self.numbered(NEXT, handoff));
    }

    /// After a handoff. The old settings are kept, since only they lead to the old conversation.
    pub fn replace_manifest(&self, old: Option<&Manifest>, new: &Manifest) -> io::Result<()> {
        if let Some(old) = old.filter(|old| old.setup.handoff != new.setup.handoff) {
            write(&self.numbered(EARLIER, old.setup.handoff), &serde_json::to_vec(&old.for_disk())?)?;
        }
        self.write_manifest(new)?;
        (old.map_or(0, |old| old.handoff)..=new.handoff)
            .for_each(|handoff| self.remove_next_manifest(handoff));
        Ok(())
    }

    /// What the brief of the handoff of this number was made from.
    pub fn recap(&self, handoff: u32) -> io::Result<Recap> {
        read(&self.numbered(RECAP, handoff))
    }

    pub fn write_recap(&self, handoff: u32, recap: &Recap) -> io::Result<()> {
        write(&self.numbered(RECAP, handoff), &serde_json::to_vec(recap)?)
    }

    fn numbered(&self, kind: &str, handoff: u32) -> PathBuf {
        self.0.join(format!("{kind}-{handoff}.json"))
    }

    fn manifest_in(&self, file: &Path) -> io::Result<Manifest> {
        let mut manifest: Manifest = read(file)?;
        manifest.setup.folder.clone_from(&self.0);
        Ok(manifest)
    }

    pub fn write_note(&self, run: RunNumber, note: &RunNote) -> io::Result<()> {
        write(&self.note_file(run), &serde_json::to_vec(note)?)
    }

    /// Moves aside each record of the session and the run that can't be parsed, and returns the new names.
    pub fn set_aside_damage(&self, run: RunNumber, now: Timestamp) -> Vec<PathBuf> {
        let folder = self.run(run);
        let checks = [
            (self.manifest_file(), read::<Manifest>(&self.manifest_file()).err()),
            (self.note_file(run), self.note(run).err()),
            (folder.launch_file(), folder.launch().err()),
            (folder.claim_file(), folder.claim().err()),
        ];
        let is_damage = |error: &io::Error| error.kind() == io::ErrorKind::InvalidData;
        let damaged = checks.into_iter().filter(|(_, error)| error.as_ref().is_some_and(is_damage));
        damaged.filter_map(|(path, _)| set_aside(&path, now).ok()).collect()
    }

    /// A folder with something set aside in it is kept.
    pub fn prune_runs(&self) {
        self.keep_runs(RUNS_KEPT);
    }

    /// Deletes all of an ended session's files but those that a resume, or the loss of the database, would need.
    pub fn drop_output(&self) {
        self.keep_runs(1);
        for folder in self.runs().into_iter().take(1).map(|run| self.run(run)) {
            let _ = fs::remove_file(folder.scrollback_file());
            let _ = spool::remove(&folder);
        }
    }

    fn keep_runs(&self, count: usize) {
        for folder in self.runs().into_iter().skip(count).map(|run| self.run(run)) {
            if !names_in(folder.path()).any(|name| name.contains(DAMAGED)) {
                let _ = fs::remove_dir_all(folder.path());
            }
        }
    }

    pub fn remove(&self) -> io::Result<()> {
        match fs::remove_dir_all(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }
}

const DAMAGED: &str = "damaged-";
const NEXT: &str = "next";
const EARLIER: &str = "earlier";
const RECAP: &str = "recap";

pub fn aside_name(path: &Path, now: Timestamp) -> PathBuf {
    path.with_added_extension(format!("{DAMAGED}{}", now.strftime("%Y%m%dT%H%M%S%.3fZ")))
}

pub fn set_aside(path: &Path, now: Timestamp) -> io::Result<PathBuf> {
    let aside = aside_name(path, now);
    fs::rename(path, &aside).map(|()| aside)
}

pub fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), files::create_private_dir)?;
    files::write_durably(path, contents)
}

fn read<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    // serde's message is left out, since it can quote the file and so a key.
    serde_json::from_slice(&fs::read(path)?)
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it is damaged"))
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
}
