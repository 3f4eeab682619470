//! Reaching an adopted conversation in a vendor's shared server, as one more of its clients.

use std::time::Duration;

use dogwatch_agents::EncodedInput;
use dogwatch_agents::relay::InProcessRelay;
use dogwatch_core::{Fact, WriteId};
use jiff::Timestamp;

use super::report::{RunEvent, RunReporter};
use super::supervised::Supervised;
use super::write_log::WriteLog;

const RETRY_INTERVAL: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct SharedConnection {
    pub guest: Option<InProcessRelay>,
    tried_at: Timestamp,
    /// Why the last connection ended, until another has checked in.
    pub failure: Option<String>,
}

impl Supervised {
    /// Connects or disconnects, as the session needs. After a failure the core keeps probing, and each probe brings a
    /// retry.
    pub fn review_shared_connection(&mut self, reporter: RunReporter, now: Timestamp) {
        let (run, shared) = (&self.session.run, &self.run.shared);
        if !run.is_shared() || run.is_over() || self.session.is_only_watched() {
            return self.run.shared = SharedConnection::default();
        }
        let is_due = now.duration_since(shared.tried_at).unsigned_abs() >= RETRY_INTERVAL;
        if is_due
            && shared.guest.as_ref().is_none_or(|guest| guest.failure().is_some())
            && let Some((finder, conversation)) = self.driver.finder().zip(self.session.conversation())
        {
            let wake = Box::new(move || reporter.send(RunEvent::SharedServerChanged));
            self.run.shared.guest = finder.join(&self.setup(), conversation, wake);
            self.run.shared.tried_at = now;
        }
    }

    pub fn note_shared_connection(&mut self) {
        let shared = &mut self.run.shared;
        let Some(guest) = &shared.guest else { return };
        let failure = guest.failure().map(|why| format!("can't reach the agent's own daemon: {why}"));
        if (failure.is_some() || guest.has_checked_in()) && shared.failure != failure {
            shared.failure = failure;
            self.want_probe();
        }
    }

    /// A write that can't be made now is offered again at the next check-in.
    pub fn write_as_guest(&mut self, id: WriteId, writing: &EncodedInput) {
        let Ok(mut written) = WriteLog::read(self.write_log_file()) else {
            return self.note(Fact::Declined(id));
        };
        if !written.has(id) {
            let Some(guest) = self.run.shared.guest.as_ref().filter(|it| it.failure().is_none()) else {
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
