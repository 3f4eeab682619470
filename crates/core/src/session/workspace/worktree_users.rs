//! Which sessions keep a worktree from being removed, or from being given to a new session.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::model::State;
use crate::session::Session;

/// Why a session's worktree is to go.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemovalTrigger {
    /// Nobody asked for it, so whatever could come back by itself keeps it.
    Merge,
    /// A person removes the session. Of those that share the worktree, the last one takes it along.
    Rm,
}

impl Session {
    /// Whether a launch is refused the worktree at `path`. One that is down counts if dogwatch may bring it back.
    pub fn is_working_in(&self, path: &Path) -> bool {
        let has_process = self.run.agent.is_some() && !self.run.is_over();
        self.spec.cwd.starts_with(path)
            && self.status.state != State::Stopped
            && (has_process || !self.is_only_watched())
    }

    pub fn keeps_worktree_of(&self, owner: &Session, path: &Path, occasion: RemovalTrigger) -> bool {
        if self.id == owner.id {
            return occasion == RemovalTrigger::Merge && !self.is_left_down();
        }
        let needs_it_later = match occasion {
            RemovalTrigger::Merge => !self.is_left_down() && !self.is_only_watched(),
            RemovalTrigger::Rm => self.workspace.tracking.worktree.is_some(),
        };
        self.spec.cwd.starts_with(path) && (!self.is_settled() || needs_it_later)
    }
}
