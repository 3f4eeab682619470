//! The time, and noticing when some of it went by unobserved.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

/// The two clocks drift apart by less than this, and a busy host keeps the daemon waiting for less.
const TOLERANCE: Duration = Duration::from_secs(5);

pub struct Clock {
    wall: Timestamp,
    /// It stands still while the host sleeps, and nobody can set it.
    steady: Instant,
    intended_wait: Duration,
}

impl Clock {
    pub fn new(wall: Timestamp, steady: Instant) -> Self {
        Self { wall, steady, intended_wait: Duration::ZERO }
    }

    pub fn intend_to_wait(&mut self, at_most: Duration) {
        self.intended_wait = at_most;
    }

    /// By how much the host slept, the clock was set or this process was held up since the last reading.
    pub fn gap(&mut self, wall: Timestamp, steady: Instant) -> Option<SignedDuration> {
        let last = std::mem::replace(self, Self::new(wall, steady));
        let passed = steady.duration_since(last.steady);
        let signed = |span: Duration| SignedDuration::try_from(span).unwrap_or(SignedDuration::MAX);
        let jump = wall.duration_since(last.wall).saturating_sub(signed(passed));
        let delay = signed(passed.saturating_sub(last.intended_wait));
        [jump, delay].into_iter().find(|gap| gap.unsigned_abs() > TOLERANCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleep_a_jump_and_a_freeze_are_monitoring_gaps_and_a_planned_wait_is_not() {
        let gap = |intended, on_the_wall, steadily| {
            let (wall, steady) = (Timestamp::UNIX_EPOCH, Instant::now());
            let mut clock = Clock::new(wall, steady);
            clock.intend_to_wait(Duration::from_secs(intended));
            let later =
                (wall + SignedDuration::from_secs(on_the_wall), steady + Duration::from_secs(steadily));
            clock.gap(later.0, later.1).map(|gap| gap.as_secs())
        };
        assert_eq!(gap(60, 61, 61), None);
        assert_eq!(gap(60, 28_830, 30), Some(28_800));
        assert_eq!(gap(60, -3570, 30), Some(-3600));
        assert_eq!(gap(60, 600, 600), Some(540));
    }
}
