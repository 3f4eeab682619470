//! The budget and the pace of automatic resumes.

use jiff::Timestamp;

use crate::session::{Session, StoredSession};

/// A session's automatic resumes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SessionRecovery {
    /// Automatic resumes since a run was last stable.
    pub(super) attempts: u32,
    /// Its automatic resumes of about the last tick.
    pub(super) resumed_at: Vec<Timestamp>,
}

impl SessionRecovery {
    pub(crate) fn restore(stored: &StoredSession) -> Self {
        Self { attempts: stored.attempts, resumed_at: stored.resumed_at.clone() }
    }

    pub(crate) fn refill_attempts(&mut self) {
        self.attempts = 0;
    }
}

impl Session {
    pub fn attempts(&self) -> u32 {
        self.recovery.attempts
    }

    pub(crate) fn resumed_at(&self) -> &[Timestamp] {
        &self.recovery.resumed_at
    }
}
