//! Adding up one session's events: where its time went, and what dogwatch did for it.

use std::time::Duration;

use dogwatch_api::{Activity, TimeSpent};
use dogwatch_core::{EventGroup, EventKind, Guard, Message, Session, State};
use dogwatch_store::StoredEvent;
use jiff::Timestamp;

const MAX_ACTS: usize = 100;

pub struct TimeCounter {
    /// Time up to here has been counted.
    at: Timestamp,
    state: Option<State>,
    working: Duration,
    waiting: Duration,
    limited: Duration,
    unknown: Duration,
    acts: Vec<Activity>,
    is_only_watched: bool,
}

impl TimeCounter {
    pub fn of(session: &Session, since: Timestamp) -> Self {
        let none = Duration::ZERO;
        Self {
            at: since,
            state: None,
            working: none,
            waiting: none,
            limited: none,
            unknown: none,
            acts: Vec::new(),
            is_only_watched: session.is_only_watched(),
        }
    }

    pub fn add(&mut self, event: StoredEvent) {
        let (Some(kind), at) = (event.kind(), event.happened_at()) else { return };
        let is_expected = || {
            self.is_only_watched && matches!(event.field("reason"), Some(Guard::NotAdopted | Guard::AutoOff))
        };
        match kind {
            EventKind::State => self.change(at, event.state()),
            EventKind::Ended if event.unknown_since().is_some() => self.add_unknown(at, event.at),
            EventKind::Ended => self.change(at, None),
            EventKind::Resume if event.recovery().is_none() => {}
            EventKind::Skipped if is_expected() => {}
            _ if EventGroup::Actions.has(kind) => self.acts.push(Activity { at, summary: event.summary }),
            _ => {}
        }
    }

    pub fn close(
        mut self,
        session: &Session,
        unknown_since: Option<Timestamp>,
        prompts: &[Message],
    ) -> (TimeSpent, Vec<Activity>) {
        // The event that began its state may have been pruned.
        if self.state.is_none() {
            self.change(session.status.since, Some(session.status.state));
        }
        let now = Timestamp::now();
        self.add_unknown(unknown_since.unwrap_or(now), now);
        let act = |prompt: &Message| {
            let at = prompt.delivery.as_ref()?.written_at?;
            Some(Activity { at, summary: prompt.sender.purpose()?.to_owned() })
        };
        self.acts.extend(prompts.iter().filter_map(act));
        self.acts.sort_by_key(|act| act.at);
        self.acts.drain(..self.acts.len().saturating_sub(MAX_ACTS));
        let [working, waiting, limited, unknown] =
            [self.working, self.waiting, self.limited, self.unknown].map(|span| span.as_secs());
        (TimeSpent { working, waiting, limited, unknown }, self.acts)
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
