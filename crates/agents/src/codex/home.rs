//! Where Codex keeps its files. They are only ever read.

use std::path::{Path, PathBuf};
use std::{fs, io};

use dogwatch_core::{ConversationId, ProcessId};
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Setup;

/// Year, month and day.
const DATED_FOLDERS: u32 = 3;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Home(PathBuf);

impl Home {
    pub fn of(setup: &Setup) -> Self {
        Self(setup.vendor_home("CODEX_HOME", ".codex"))
    }

    pub fn of_rollout(path: &Path) -> Option<Self> {
        path.ancestors().nth(DATED_FOLDERS as usize + 2).map(|root| Self(root.to_owned()))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// A link to the socket of Codex's own daemon.
    pub fn daemons_socket(&self) -> PathBuf {
        self.0.join("app-server-control/app-server-control.sock")
    }

    /// `codex app-server daemon stop` and `restart` hold the lock while they end it, and then remove its pid.
    pub fn was_daemon_stopped(&self) -> bool {
        let folder = self.0.join("app-server-daemon");
        Native.holder_of_lock(&folder.join("daemon.lock")).is_some()
            || folder.join("daemon.lock").exists()
                && matches!(folder.join("daemon.pid").try_exists(), Ok(false))
    }

    pub fn locks(&self) -> PathBuf {
        self.0.join("thread-writer-locks")
    }

    pub fn lock(&self, thread: &ConversationId) -> PathBuf {
        self.locks().join(format!("{thread}.lock"))
    }

    /// By anyone, in another container too. It shares the lock for an instant, in which Codex would be refused.
    pub fn is_locked(&self, thread: &ConversationId) -> bool {
        let file = fs::File::open(self.lock(thread));
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
    }

    /// A thread's files, oldest first. Going back to an earlier prompt starts another: `…-THREAD_LATER.jsonl`.
    pub fn rollouts(&self, thread: &ConversationId) -> io::Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        let consider = |path: PathBuf| found.extend(later_part(&path, thread).map(|later| (later, path)));
        self.each_rollout(&first_possible_day(thread).unwrap_or_default(), consider)?;
        // These ids sort by time, and the local time in front of them may not.
        found.sort();
        Ok(found.into_iter().map(|(_, path)| path).collect())
    }

    /// Those in the folders from this day on, which is written as `2026/01/31`.
    pub fn each_rollout(&self, day: &str, mut each: impl FnMut(PathBuf)) -> io::Result<()> {
        let sessions = self.0.join("sessions");
        walk(&sessions, &sessions.join(day), DATED_FOLDERS, &mut each)
    }

    /// Where new rollouts are made.
    pub fn newest_folder(&self) -> PathBuf {
        let newest = |folder: PathBuf, _| {
            let inside = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
            inside.filter(|path| path.is_dir()).max().unwrap_or(folder)
        };
        (0..DATED_FOLDERS).fold(self.0.join("sessions"), newest)
    }

    /// Until its check-in, our server is known only by the relay that stands over it.
    pub fn other_writer(&self, thread: &ConversationId, ours: Option<&ProcessId>) -> Option<ProcessId> {
        let writer = Native.holder_of_lock(&self.lock(thread))?;
        let is_ours = ours.is_some_and(|ours| Native.lineage(writer.pid).contains(ours));
        (!is_ours).then_some(writer)
    }
}

/// What follows the thread's id in the name of one of its files.
pub fn later_part(path: &Path, thread: &ConversationId) -> Option<String> {
    let name = path.file_name()?.to_str()?.strip_suffix(".jsonl")?;
    name.split_once(&format!("-{thread}")).map(|(_, later)| later.to_owned())
}

/// `rollout-2026-01-31T12-00-00-THREAD.jsonl`
pub fn thread_of_rollout(path: &Path) -> Option<ConversationId> {
    let name = path.file_name()?.to_str()?.strip_prefix("rollout-")?.strip_suffix(".jsonl")?;
    thread_id(name.get("2026-01-31T12-00-00-".len()..)?.split('_').next()?)
}

pub fn thread_of_lock(path: &Path) -> Option<ConversationId> {
    thread_id(path.file_name()?.to_str()?.strip_suffix(".lock")?)
}

/// An id tells when it was made. Folders go by local time, on a clock that may have been set since.
fn first_possible_day(thread: &ConversationId) -> Option<String> {
    const SLACK_SECONDS: i64 = 2 * 24 * 3600;
    let (made, _) = uuid::Uuid::try_parse(&thread.0).ok()?.get_timestamp()?.to_unix();
    let earliest = Timestamp::from_second(i64::try_from(made).ok()?).ok()?.min(Timestamp::now());
    Some(Timestamp::from_second(earliest.as_second() - SLACK_SECONDS).ok()?.strftime("%Y/%m/%d").to_string())
}

fn walk(folder: &Path, first: &Path, depth: u32, each: &mut impl FnMut(PathBuf)) -> io::Result<()> {
    if folder < first && !first.starts_with(folder) {
        return Ok(());
    }
    let entries = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(());
        }
        entries => entries?,
    };
    for entry in entries {
        match depth.checked_sub(1) {
            Some(deeper) => walk(&entry?.path(), first, deeper, each)?,
            None => each(entry?.path()),
        }
    }
    Ok(())
}

/// Ids end up in paths and arguments, so only a UUID is taken for one.
pub fn thread_id(text: &str) -> Option<ConversationId> {
    text.parse::<uuid::fmt::Hyphenated>().ok().map(|id| ConversationId(id.to_string()))
}
