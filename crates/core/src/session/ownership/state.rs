//! The stall, if there is one.

use super::stall::Stall;
use crate::session::{Session, StoredSession};

/// Whether work stands still.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SessionOwnership {
    pub(super) stall: Option<Stall>,
}

impl SessionOwnership {
    pub(crate) fn restore(stored: &StoredSession) -> Self {
        Self { stall: stored.stall }
    }

    /// A turn can begin and end within one step, so its progress wouldn't show in the state.
    pub(crate) fn end_stall(&mut self) {
        self.stall = None;
    }
}

impl Session {
    pub fn stall(&self) -> Option<Stall> {
        self.ownership.stall
    }
}
