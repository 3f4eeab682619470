//! Measuring the memory of a session that has a cap on it.

use std::time::Duration;

use dogwatch_core::{Fact, State};
use dogwatch_os::Native;
use jiff::Timestamp;

use super::supervised::Supervised;

/// Nothing tells of a process that grows.
const BETWEEN_WEIGHINGS: Duration = Duration::from_secs(2);
const WHILE_AT_REST: Duration = Duration::from_secs(15);

impl Supervised {
    /// The bytes that its own processes held when they were last measured.
    pub fn last_memory(&self) -> u64 {
        self.run.weight
    }

    pub fn next_weighing(&self) -> Option<Timestamp> {
        let (session, run) = (&self.session, &self.session.run);
        let is_wanted = session.caps().memory.is_some() && !run.is_over() && !run.cap_state().is_paused();
        let is_at_rest =
            matches!(session.status.state, State::Idle | State::Limited) && !run.has_background_work();
        let pause = if is_at_rest { WHILE_AT_REST } else { BETWEEN_WEIGHINGS };
        self.run.weighed_at.checked_add(pause).ok().filter(|_| is_wanted && run.agent.is_some())
    }

    pub fn weigh_if_due(&mut self, now: Timestamp) -> Option<Fact> {
        self.next_weighing().filter(|&at| at <= now || now < self.run.weighed_at)?;
        self.run.weighed_at = now;
        self.run.weight = self.tree().memory(&Native).ok()?;
        Some(Fact::Memory(self.run.weight))
    }
}
