//! The goal, and whether automatic acts are on.

use crate::model::Goal;
use crate::session::{Session, StoredSession};

/// What is to follow the run, and whether dogwatch may act unasked.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SessionLifecycle {
    pub(super) goal: Goal,
    /// Whether dogwatch may act on it unasked.
    pub(super) auto: bool,
}

impl SessionLifecycle {
    pub(crate) fn new() -> Self {
        Self { goal: Goal::Recover, auto: true }
    }

    pub(crate) fn restore(stored: &StoredSession) -> Self {
        Self { goal: stored.goal, auto: stored.auto }
    }

    /// Only records it. `set_goal` also starts the work towards it.
    pub(crate) fn record_goal(&mut self, goal: Goal) {
        self.goal = goal;
    }
}

impl Session {
    pub fn goal(&self) -> Goal {
        self.lifecycle.goal
    }

    pub fn auto(&self) -> bool {
        self.lifecycle.auto
    }

    /// For a new session.
    pub fn with_auto(mut self, auto: bool) -> Self {
        self.lifecycle.auto = auto;
        self
    }
}
