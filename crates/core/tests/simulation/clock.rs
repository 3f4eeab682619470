//! The host's two clocks.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

const DUSK: Timestamp = Timestamp::constant(1_767_297_600, 0);

#[derive(Default)]
pub struct Clock {
    /// Since dusk. It stands still while the host sleeps, and every process lives by it.
    pub awake: Duration,
    shift: SignedDuration,
    pub was_set_back: bool,
}

impl Clock {
    pub fn wall(&self) -> Timestamp {
        DUSK + self.awake + self.shift
    }

    pub fn shift(&mut self, by: SignedDuration) {
        self.shift += by;
        self.was_set_back |= by.is_negative();
    }

    pub fn until(&self, time: Timestamp) -> Duration {
        time.duration_since(self.wall()).try_into().unwrap_or_default()
    }
}
