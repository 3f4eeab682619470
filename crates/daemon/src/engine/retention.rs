//! Deleting old records. No session that a person started is forgotten, and no vendor's file is touched.

use std::time::{Duration, Instant};

use dogwatch_core::{SessionId, outdated};
use dogwatch_store::Store;
use jiff::Timestamp;

use super::session_table::SessionTable;
use crate::attachments::Attachments;
use crate::discovery::scan::MAX_PAST;
use crate::workspace::removals::Removals;

const SWEEP_INTERVAL: Duration = Duration::from_hours(6);
/// More than discovery takes from one home of each vendor.
const MAX_ENDED_FOUND: usize = 3 * MAX_PAST;

pub struct Retention {
    sweep_at: Instant,
}

impl Retention {
    /// The first sweep is due at once.
    pub fn new() -> Self {
        Self { sweep_at: Instant::now() }
    }

    pub fn make_due(&mut self) {
        self.sweep_at = Instant::now();
    }

    pub fn time_to_next(&self) -> Duration {
        self.sweep_at.saturating_duration_since(Instant::now())
    }

    /// Deletes what is older than `keep`, and returns the found sessions to forget.
    /// It stays due while the store has more to prune.
    pub fn sweep(
        &mut self,
        keep: Duration,
        store: &mut Store,
        sessions: &SessionTable,
        removals: &Removals,
    ) -> Vec<SessionId> {
        let now = Timestamp::now();
        match store.prune(keep, now) {
            Ok(false) => return Vec::new(),
            Ok(true) => {}
            Err(error) => tracing::error!(%error, "can't forget old records"),
        }
        self.sweep_at = Instant::now() + SWEEP_INTERVAL;
        let oldest = now.checked_sub(keep).unwrap_or(Timestamp::MIN);
        for supervised in sessions.values() {
            Attachments::of(&supervised.folder).sweep();
            if supervised.session.is_settled() && supervised.session.status.since < oldest {
                supervised.folder.drop_output();
            }
        }
        removals.expire_rescued_files(sessions.sessions(), oldest);
        outdated(sessions.sessions(), oldest, MAX_ENDED_FOUND)
    }
}
