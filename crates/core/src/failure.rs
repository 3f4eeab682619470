//! What follows a turn that the provider ended.

use jiff::Timestamp;

use crate::step::Step;
use crate::{Cause, Fault, Obstacle, Reason, wording};

impl Step<'_> {
    pub(crate) fn note_failure(
        &mut self,
        fault: Fault,
        detail: &str,
        until: Option<Timestamp>,
        at: Timestamp,
    ) {
        let mut wait_out = |reason| {
            self.note_refusal(Cause::new(reason, detail), until, at);
            self.continue_unless_taken(wording::after_limit());
        };
        match fault {
            Fault::UsageLimit => wait_out(Reason::UsageLimit),
            Fault::ModelLimit => wait_out(Reason::ModelLimit),
            Fault::Throttle => wait_out(Reason::Throttled),
            Fault::Transient => {
                // From here on the prompts count, or errors could go on for ever behind an old limit.
                (self.session.limit, self.session.prompting.pause_from) = (None, Some(self.now));
                self.continue_unless_taken(wording::after_error());
            }
            Fault::Login => self.call_for_person(Cause::new(Reason::Login, detail)),
            Fault::Billing => self.call_for_person(Cause::new(Reason::Billing, detail)),
            Fault::Other => {
                self.session.limit = None;
                self.leave_unfinished(format!("its turn failed, and would again: {detail}"));
            }
        }
    }

    fn continue_unless_taken(&mut self, text: String) {
        if self.session.run.foreign_prompt_seen.is_none() {
            self.continue_turn(text);
        }
    }

    fn call_for_person(&mut self, cause: Cause) {
        (self.session.limit, self.session.run.obstacle) = (None, Some(Obstacle { cause }));
    }
}
