//! Adding up one session's events: where its time went.

use std::time::Duration;

use dogwatch_api::TimeSpent;
use dogwatch_core::{EventKind, Session, State};
use dogwatch_store::StoredEvent;
use jiff::Timestamp;

pub struct TimeCounter {
    /// Time up to here has been counted.
    at: Timestamp,
    state: Option<State>,
    working: Duration,
    waiting: Duration,
    limited: Duration,
    unknown: Duration,
}

impl TimeCounter {
    pub fn new(since: Timestamp) -> Self {
        let none = Duration::ZERO;
        Self { at: since, state: None, working: none, waiting: none, limited: none, unknown: none }
    }

    pub fn add(&mut self, event: StoredEvent) {
        let (Some(kind), at) = (event.kind(), event.happened_at()) else { return };
        match kind {
            EventKind::State => self.change(at, event.state()),
            EventKind::Ended if event.unknown_since().is_some() => self.add_unknown(at, event.at),
            EventKind::Ended => self.change(at, None),
            _ => {}
        }
    }

    pub fn close(mut self, session: &Session, unknown_since: Option<Timestamp>) -> TimeSpent {
        // The event that began its state may have been pruned.
        if self.state.is_none() {
            self.change(session.status.since, Some(session.status.state));
        }
        let now = Timestamp::now();
        self.add_unknown(unknown_since.unwrap_or(now), now);
        let [working, waiting, limited, unknown] =
            [self.working, self.waiting, self.limited, self.unknown].map(|span| span.as_secs());
        TimeSpent { working, waiting, limited, unknown }
    }

    fn add_unknown(&mut self, from: Timestamp, until: Timestamp) {
        self.change(from, None);
        self.unknown += Duration::try_from(until.duration_since(self.at)).unwrap_or_default();
        self.change(until, None);
    }

    fn change(&mut self, at: Timestamp, state: Option<State>) {
        use State::*;
        let span = Duration::try_from(at.duration_since(self.at)).unwrap_or_default();
        match self.state {
            Some(Working) => self.working += span,
            Some(NeedsInput) => self.waiting += span,
            Some(Limited) => self.limited += span,
            Some(Starting | Idle | Alive | Wedged | Detecting | Asleep | Dead | Stopped | Failed) | None => {}
        }
        (self.at, self.state) = (self.at.max(at), state);
    }
}
