//! Reaching an adopted conversation in a vendor's shared server, as one more of its clients.

use std::time::Duration;

use dogwatch_agents::Writing;
use dogwatch_agents::relay::Guest;
use dogwatch_core::{Fact, WriteId};
use jiff::Timestamp;

use super::report::{RunEvent, RunReporter};
use super::supervised::Supervised;
use super::write_log::Written;

const BETWEEN_TRIES: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Visit {
    pub guest: Option<Guest>,
    tried_at: Timestamp,
    /// Why the last connection ended, until another has checked in.
    pub failure: Option<String>,
}

impl Supervised {
    /// Joins or leaves, as the session calls for. A failure is a doubt, whose probes bring the next try.
    pub fn review_visit(&mut self, reporter: RunReporter, now: Timestamp) {
        let (run, visit) = (&self.session.run, &self.run.visit);
        if !run.is_shared() || run.is_over() || self.session.is_only_watched() {
            return self.run.visit = Visit::default();
        }
        let is_due = now.duration_since(visit.tried_at).unsigned_abs() >= BETWEEN_TRIES;
        if is_due
            && visit.guest.as_ref().is_none_or(|guest| guest.failure().is_some())
            && let Some((finder, conversation)) = self.driver.finder().zip(self.session.conversation())
        {
            let wake = Box::new(move || reporter.send(RunEvent::SharedServerChanged));
            self.run.visit.guest = finder.join(&self.setup(), conversation, wake);
            self.run.visit.tried_at = now;
        }
    }

    pub fn note_visit(&mut self) {
        let visit = &mut self.run.visit;
        let Some(guest) = &visit.guest else { return };
        let failure = guest.failure().map(|why| format!("can't reach the agent's own daemon: {why}"));
        if (failure.is_some() || guest.has_checked_in()) && visit.failure != failure {
            visit.failure = failure;
            self.want_probe();
        }
    }

    /// One that can't be made now is offered again at the next check-in.
    pub fn write_as_guest(&mut self, id: WriteId, writing: &Writing) {
        let Ok(mut written) = Written::read(self.written_file()) else {
            return self.note(Fact::Declined(id));
        };
        if !written.has(id) {
            let Some(guest) = self.run.visit.guest.as_ref().filter(|it| it.failure().is_none()) else {
                return;
            };
            if writing.text.is_empty() || written.add(id).is_err() {
                return self.note(Fact::Declined(id));
            }
            if let Err(error) = guest.write(writing) {
                tracing::warn!(%error, session = self.session.name, "a write may not have arrived");
            }
        }
        self.note(Fact::Wrote(id));
    }
}
