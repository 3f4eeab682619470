//! Adding up one session's events: where its time went, and what dogwatch did for it.

use std::time::Duration;

use dogwatch_api::{Deed, TimeSpent};
use dogwatch_core::{Message, Session};
use dogwatch_store::StoredEvent;
use jiff::Timestamp;

const MOST_DEEDS: usize = 100;

pub struct Reckoning {
    /// Time up to here has been counted.
    at: Timestamp,
    state: Option<String>,
    working: Duration,
    waiting: Duration,
    limited: Duration,
    deeds: Vec<Deed>,
    is_only_watched: bool,
}

impl Reckoning {
    pub fn of(session: &Session, since: Timestamp) -> Self {
        let none = Duration::ZERO;
        Self {
            at: since,
            state: None,
            working: none,
            waiting: none,
            limited: none,
            deeds: Vec::new(),
            is_only_watched: session.is_only_watched(),
        }
    }

    pub fn extend(&mut self, events: impl IntoIterator<Item = StoredEvent>) {
        for event in events {
            let (text, at) = (|field| event.text(field), event.happened_at());
            match text("kind").unwrap_or_default() {
                "state" => self.change(at, text("state")),
                "ended" => self.change(at, None),
                "resume" if event.recovery().is_none() => {}
                "skipped"
                    if self.is_only_watched && matches!(text("reason"), Some("not_adopted" | "auto_off")) => {
                }
                "resume" | "placed" | "healing" | "released" | "leftovers" | "paused" | "skipped"
                | "gave_up" | "reaction" | "worktree" => {
                    self.deeds.push(Deed { at, summary: event.summary });
                }
                _ => {}
            }
        }
    }

    pub fn close(mut self, session: &Session, end: Timestamp, prompts: &[Message]) -> (TimeSpent, Vec<Deed>) {
        // The event that began its state may have been pruned.
        if self.state.is_none() {
            self.change(session.status.since, Some(session.status.state.as_str()));
        }
        self.change(end, None);
        let deed = |prompt: &Message| {
            let at = prompt.delivery.as_ref()?.written_at?;
            Some(Deed { at, summary: prompt.sender.purpose()?.to_owned() })
        };
        self.deeds.extend(prompts.iter().filter_map(deed));
        self.deeds.sort_by_key(|deed| deed.at);
        self.deeds.drain(..self.deeds.len().saturating_sub(MOST_DEEDS));
        let [working, waiting, limited] =
            [self.working, self.waiting, self.limited].map(|span| span.as_secs());
        (TimeSpent { working, waiting, limited }, self.deeds)
    }

    fn change(&mut self, at: Timestamp, state: Option<&str>) {
        let span = Duration::try_from(at.duration_since(self.at)).unwrap_or_default();
        match self.state.as_deref() {
            Some("working") => self.working += span,
            Some("needs_input") => self.waiting += span,
            Some("limited") => self.limited += span,
            _ => {}
        }
        (self.at, self.state) = (self.at.max(at), state.map(str::to_owned));
    }
}
