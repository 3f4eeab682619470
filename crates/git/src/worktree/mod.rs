//! Worktrees that dogwatch makes. A marker among git's records says so, and it touches no other.

mod create;
mod furnish;
mod inner;
mod remove;
mod work;

use std::fs::{File, TryLockError};
use std::time::Duration;

pub use create::{Naming, Placement, Start, Wish, Worktree};
pub use furnish::Furnishing;
pub use remove::{Disposal, Disposed, IfWork, Intent};
pub use work::Work;

use crate::{Checkout, Error, Git};

/// To write or to read every file of a large tree.
const FOR_A_TREE: Duration = Duration::from_mins(30);

impl Checkout {
    /// Git's own locks fail rather than wait, and two `worktree add` trip over each other's half-made records.
    fn await_turn(&self) -> Result<File, Error> {
        let folder = File::open(&self.common).map_err(Error::at(&self.common))?;
        folder.lock().map(|()| folder).map_err(Error::at(&self.common))
    }

    /// Held from the making of a worktree until its session exists, and during its removal.
    fn claim(&self) -> Result<File, Error> {
        let folder = File::open(&self.own).map_err(Error::at(&self.own))?;
        match folder.try_lock() {
            Ok(()) => Ok(folder),
            Err(TryLockError::WouldBlock) => {
                Err(Error(format!("{} is being set up or removed just now", self.root.display())))
            }
            Err(TryLockError::Error(error)) => Err(Error::at(&self.own)(error)),
        }
    }

    /// For what concerns the whole repository, which may be bare.
    fn repository(&self, git: &Git) -> Git {
        git.at(&self.common).with("GIT_DIR", &self.common).patient(FOR_A_TREE)
    }
}
