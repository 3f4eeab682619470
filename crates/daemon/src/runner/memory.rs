//! Measuring the memory of a session that has a cap on it.

use std::time::Duration;

use dogwatch_core::{Fact, State};
use dogwatch_os::Native;
use jiff::Timestamp;

use super::supervised::Supervised;

/// The system has no notification for a process that grows, so memory is polled.
const INTERVAL: Duration = Duration::from_secs(2);
const IDLE_INTERVAL: Duration = Duration::from_secs(15);

impl Supervised {
    /// The bytes that its own processes held when they were last measured.
    pub fn last_memory(&self) -> u64 {
        self.run.memory
    }

    pub fn next_memory_check(&self) -> Option<Timestamp> {
        let (session, run) = (&self.session, &self.session.run);
        let is_wanted = session.caps().memory.is_some() && !run.is_over() && !run.cap_state().is_paused();
        let is_at_rest =
            matches!(session.status.state, State::Idle | State::Limited) && !run.has_background_work();
        let interval = if is_at_rest { IDLE_INTERVAL } else { INTERVAL };
        self.run.memory_checked_at.checked_add(interval).ok().filter(|_| is_wanted && run.agent.is_some())
    }

    pub fn measure_memory_if_due(&mut self, now: Timestamp) -> Option<Fact> {
        self.next_memory_check().filter(|&at| at <= now || now < self.run.memory_checked_at)?;
        self.run.memory_checked_at = now;
        self.run.memory = self.tree().memory(&Native).ok()?;
        Some(Fact::Memory(self.run.memory))
    }
}
