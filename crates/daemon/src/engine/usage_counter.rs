//! Counting the tokens that found sessions had used before they were found. It can take long, so it has a thread.

use std::collections::BTreeMap;

use dogwatch_core::{BacklogUsage, Session, SessionId, Usage};
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};

use crate::report::ReportSender;
use crate::runner::supervised::Supervised;

pub struct CountedUsage {
    pub session: SessionId,
    pub tally: BacklogUsage,
}

pub struct UsageCounter {
    /// Some session's usage may be waiting to be counted.
    has_backlog: bool,
    is_counting: bool,
    reports: ReportSender<CountedUsage>,
}

impl UsageCounter {
    pub fn new(reports: ReportSender<CountedUsage>) -> Self {
        Self { has_backlog: true, is_counting: false, reports }
    }

    /// After each commit of a session.
    pub fn note_session(&mut self, session: &Session) {
        self.has_backlog |= !session.backlog().is_empty();
    }

    /// One session at a time, the newest first. A count that a crash cuts short is begun again.
    pub fn start_next<'a>(&mut self, sessions: impl Iterator<Item = &'a Supervised>) {
        if self.is_counting || !std::mem::take(&mut self.has_backlog) {
            return;
        }
        let waiting = sessions.filter(|supervised| !supervised.session.backlog().is_empty());
        let Some(next) = waiting.max_by_key(|supervised| supervised.session.status.since) else { return };
        let Some(finder) = next.driver.finder() else { return };
        let (session, backlog, reports) =
            (next.session.id.clone(), next.session.backlog().clone(), self.reports.clone());
        self.is_counting = true;
        // Not a task of the runtime, which would wait for it at exit.
        std::thread::spawn(move || {
            let quarter = TimestampRound::new().smallest(Unit::Minute).increment(15).mode(RoundMode::Floor);
            let mut used: BTreeMap<Timestamp, Usage> = BTreeMap::new();
            for (file, length) in &backlog {
                finder.count(file, *length, &mut |at, more| {
                    *used.entry(at.round(quarter).unwrap_or(at)).or_default() += more
                });
            }
            reports.send(CountedUsage { session, tally: BacklogUsage(used.into_iter().collect()) });
        });
    }

    /// If the count couldn't be saved, the next commit that succeeds starts another try.
    pub fn finish(&mut self, is_settled: bool) {
        (self.is_counting, self.has_backlog) = (false, is_settled);
    }
}
