//! Worktrees that dogwatch makes. A marker among git's records says so, and it touches no other.

mod abandoned;
mod base;
mod caches;
mod create;
mod inner;
mod inventory;
#[cfg(test)]
mod merge_tests;
mod remove;
mod rescue;
mod save;
mod snapshot;
#[cfg(test)]
mod tests;
mod untracked;
mod work;

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

pub(crate) use abandoned::{ABANDONED_REFS, drop_records as forget_worktree};
pub use base::{Base, BaseChoice};
pub(crate) use caches::{is_cache_file, is_cache_folder};
pub(crate) use create::folder_name;
pub use create::{BranchName, Fetched, Placement, Start, Worktree, WorktreeRequest};
pub use remove::{OnUnsavedWork, RemovalMode, RemovalOutcome, RemovalRequest, SavedContents};
pub(crate) use rescue::REMOVED;
pub use rescue::expire_rescued;
pub(crate) use save::{SAVED_REFS, SAVED_TIME};
pub use snapshot::Snapshot;
pub use untracked::ImportMode;
pub(crate) use untracked::is_unchanged_import;
pub use work::Work;

use crate::{Checkout, Error, Git};

/// To write or to read every file of a large tree.
pub(crate) const FOR_A_TREE: Duration = Duration::from_mins(30);

/// Git's own locks fail rather than wait, and two `worktree add` trip over each other's half-made records.
pub(crate) fn lock_repository(common: &Path) -> Result<File, Error> {
    let folder = File::open(common).map_err(Error::at(common))?;
    folder.lock().map(|()| folder).map_err(Error::at(common))
}

/// For what needs only one of git's own folders, and no files.
fn in_records(git: &Git, records: &Path) -> Git {
    git.at(records).with("GIT_DIR", records).with_timeout(FOR_A_TREE)
}

/// The part of a ref's or a folder's name that tells which worktree it came from.
pub(crate) fn short_name(root: &Path) -> String {
    const LONGEST: usize = 48;
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    name.chars().map(|it| if it.is_alphanumeric() || it == '_' { it } else { '-' }).take(LONGEST).collect()
}

struct Claim(File);

impl Drop for Claim {
    /// Closing isn't enough: a child that another thread is starting shares the lock until its `exec`.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Checkout {
    /// Held from the making of a worktree until its session exists, and during its removal.
    fn claim(&self) -> Result<Claim, Error> {
        let folder = File::open(&self.own).map_err(Error::at(&self.own))?;
        match folder.try_lock() {
            Ok(()) => Ok(Claim(folder)),
            Err(TryLockError::WouldBlock) => {
                Err(Error(format!("{} is being set up or removed just now", self.root.display())))
            }
            Err(TryLockError::Error(error)) => Err(Error::at(&self.own)(error)),
        }
    }
}
