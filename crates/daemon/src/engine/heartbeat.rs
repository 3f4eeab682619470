//! Noting now and then that the host is up, so that a later daemon can tell when it went down.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use dogwatch_core::State;
use dogwatch_os::files;
use jiff::Timestamp;

use crate::runner::supervised::Supervised;

/// So the time of a power cut is known to about a fiftieth of the window that counts from it.
const BEATS_PER_WINDOW: u32 = 48;
const INTERVALS: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_mins(30);
/// So a power cut takes little from the record of work. A working agent writes far more often.
const INTERVAL_WHILE_WORKING: Duration = Duration::from_secs(5);

pub struct Heartbeat {
    file: PathBuf,
    last: Option<Instant>,
    /// No longer than any live session needs. `None` while there is no such session.
    interval: Option<Duration>,
}

impl Heartbeat {
    pub fn new(file: PathBuf) -> Self {
        Self { file, last: None, interval: None }
    }

    /// Shortens the interval if this session needs that.
    pub fn allow_for(&mut self, supervised: &Supervised) {
        if !supervised.session.run.is_over() {
            let needed =
                (supervised.policy.window / BEATS_PER_WINDOW).clamp(*INTERVALS.start(), *INTERVALS.end());
            let is_working = supervised.session.status.state == State::Working;
            let needed = if is_working { needed.min(INTERVAL_WHILE_WORKING) } else { needed };
            self.interval = Some(self.interval.map_or(needed, |interval| interval.min(needed)));
        }
    }

    pub fn make_due(&mut self) {
        self.last = None;
    }

    /// Writes the time, if that is due and any session could die with the host. Returns the time to the next beat.
    pub fn beat<'a>(&mut self, sessions: impl Iterator<Item = &'a Supervised>) -> Option<Duration> {
        if self.time_to_next()?.is_zero() {
            self.interval = None;
            sessions.for_each(|supervised| self.allow_for(supervised));
            self.last = self.interval.map(|_| Instant::now());
            if self.last.is_some()
                && let Err(error) = files::write_durably(&self.file, Timestamp::now().to_string().as_bytes())
            {
                tracing::error!(%error, "can't note that the host is up");
            }
        }
        self.time_to_next()
    }

    fn time_to_next(&self) -> Option<Duration> {
        let interval = self.interval?;
        Some(self.last.map_or(Duration::ZERO, |last| interval.saturating_sub(last.elapsed())))
    }
}
