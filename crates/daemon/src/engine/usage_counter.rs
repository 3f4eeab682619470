//! Counting what found sessions had used before they were found. It can take long, so it is done aside.

use std::collections::BTreeMap;

use dogwatch_core::{Input, SessionId, Tally, Usage};
use jiff::{Timestamp, TimestampRound, Unit};

use super::Engine;
use super::report::Report;

impl Engine {
    /// One session at a time, the newest first. A count that a crash cuts short is begun again.
    pub fn count_backlog(&mut self) {
        if self.is_counting || !std::mem::take(&mut self.has_backlog) {
            return;
        }
        let waiting = self.sessions.values().filter(|supervised| !supervised.session.backlog.is_empty());
        let Some(next) = waiting.max_by_key(|supervised| supervised.session.status.since) else { return };
        let Some(finder) = next.driver.finder() else { return };
        let (id, backlog, handle) =
            (next.session.id.clone(), next.session.backlog.clone(), self.handle.clone());
        self.is_counting = true;
        // Not a task of the runtime, which would wait for it at exit.
        std::thread::spawn(move || {
            let quarter =
                TimestampRound::new().smallest(Unit::Minute).increment(15).mode(jiff::RoundMode::Floor);
            let mut used: BTreeMap<Timestamp, Usage> = BTreeMap::new();
            for (file, length) in &backlog {
                finder.count(file, *length, &mut |at, more| {
                    *used.entry(at.round(quarter).unwrap_or(at)).or_default() += more
                });
            }
            handle.report(Report::UsageCounted(id, Tally(used.into_iter().collect())));
        });
    }

    pub fn take_counted_usage(&mut self, id: &SessionId, tally: Tally) {
        self.is_counting = false;
        // While nothing can be saved, the next commit that succeeds starts another try.
        self.has_backlog = self.apply(id, Input::Counted(tally)).is_ok() || !self.sessions.contains_key(id);
    }
}
