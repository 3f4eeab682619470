//! Keeping a year of use bounded. Nothing that a person started is forgotten, and no vendor's file is touched.

use std::time::{Duration, Instant};

use dogwatch_core::outdated;
use jiff::Timestamp;

use super::Engine;
use crate::discovery::scan::MOST_PAST;

const BETWEEN_SWEEPS: Duration = Duration::from_hours(6);
/// More than discovery takes from one home of each vendor.
const MOST_ENDED_FOUND: usize = 3 * MOST_PAST;

impl Engine {
    pub fn time_to_next_sweep(&self) -> Duration {
        self.sweep_at.saturating_duration_since(Instant::now())
    }

    pub fn sweep(&mut self) {
        let (keep, now) = (self.config.history.keep.0, Timestamp::now());
        match self.store.prune(keep, now) {
            Ok(false) => return,
            Ok(true) => {}
            Err(error) => tracing::error!(%error, "can't forget old records"),
        }
        self.sweep_at = Instant::now() + BETWEEN_SWEEPS;
        let oldest = now.checked_sub(keep).unwrap_or(Timestamp::MIN);
        for supervised in self.sessions.values().filter(|supervised| supervised.session.is_settled()) {
            if supervised.session.status.since < oldest {
                supervised.folder.drop_output();
            }
        }
        self.expire_rescued_files(oldest);
        let sessions = self.sessions.values().map(|supervised| &supervised.session);
        for id in outdated(sessions, oldest, MOST_ENDED_FOUND) {
            self.forget_quietly(&id);
        }
    }
}
