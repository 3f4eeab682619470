//! The worktree, the pull request and any removal.

use std::path::PathBuf;

use super::removal::Removal;
use super::tracking::Tracking;
use crate::session::{Session, StoredSession};

/// A session's worktree and pull request.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SessionWorkspace {
    pub(super) tracking: Tracking,
    pub(super) removal: Option<Removal>,
}

impl SessionWorkspace {
    pub(crate) fn restore(stored: &StoredSession) -> Self {
        Self { tracking: stored.tracking.clone(), removal: stored.removal.clone() }
    }
}

impl Session {
    pub fn tracking(&self) -> &Tracking {
        &self.workspace.tracking
    }

    pub fn removal(&self) -> Option<&Removal> {
        self.workspace.removal.as_ref()
    }

    /// For a new session, whose worktree dogwatch has made.
    pub fn with_worktree(mut self, worktree: Option<PathBuf>) -> Self {
        self.workspace.tracking.worktree = worktree;
        self
    }
}
