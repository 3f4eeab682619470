//! A daemon's connection: when it hears of new records, and when it gets the screen.
//!
//! Neither is sent while anything else waits to be, so a slow daemon gets fewer and newer ones.

use std::time::{Duration, Instant};

use crate::link::Link;
use crate::protocol::{FromHolder, Screen};

/// A screen is sent once output has paused for this long,
const QUIET: Duration = Duration::from_millis(30);
/// or this long after it first changed.
const LONGEST_DELAY: Duration = Duration::from_millis(250);

pub struct Supervisor {
    pub link: Link,
    announced_seq: u64,
    watch: Option<Watch>,
}

#[derive(Default)]
struct Watch {
    /// The token, `typing` and `is_viewed` of the last screen. The token covers its rows.
    sent: Option<(u64, bool, bool)>,
    quiet_at: Option<Instant>,
    latest: Option<Instant>,
}

impl Supervisor {
    pub fn new(link: Link) -> Self {
        Self { link, announced_seq: 0, watch: None }
    }

    pub fn announce(&mut self, stored_seq: u64) {
        self.link.flush();
        if self.link.is_flushed() && self.announced_seq < stored_seq {
            self.announced_seq = stored_seq;
            self.link.send(&FromHolder::Appended);
            self.link.flush();
        }
    }

    pub fn watch(&mut self, on: bool, now: Instant) {
        self.watch = on.then(|| Watch { latest: Some(now), ..Watch::default() });
    }

    pub fn decline(&mut self, id: u64, now: Instant) {
        self.link.send(&FromHolder::Declined { id });
        // Starting over sends a screen at once, even one that is the same as the last.
        self.watch(self.watch.is_some(), now);
    }

    pub fn note_change(&mut self, now: Instant) {
        if let Some(watch) = &mut self.watch {
            watch.quiet_at = Some(now + QUIET);
            watch.latest = watch.latest.into_iter().chain([now + LONGEST_DELAY]).min();
        }
    }

    pub fn screen_due(&self) -> Option<Instant> {
        let watch = self.watch.as_ref().filter(|_| self.link.is_flushed())?;
        watch.quiet_at.into_iter().chain(watch.latest).min()
    }

    /// `typing_until` is when this screen's `typing` lapses, if it is set.
    pub fn offer(&mut self, screen: &Screen, typing_until: Option<Instant>) {
        let Some(watch) = &mut self.watch else { return };
        let sent = Some((screen.token, screen.typing, screen.is_viewed));
        if watch.sent != sent {
            self.link.send(&FromHolder::Screen(screen.clone()));
            self.link.flush();
        }
        *watch = Watch { sent, quiet_at: None, latest: typing_until };
    }
}
