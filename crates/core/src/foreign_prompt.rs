//! Someone else's prompts in the conversation. No probe sees a process that has come and gone.

use std::time::Duration;

use jiff::Timestamp;

use crate::liveness::CLOCK_SLACK;
use crate::step::Step;
use crate::time::after;
use crate::{Activity, Claim, Message, MessageStatus, Phase};

/// The spool's times are cut to whole milliseconds.
const ROUNDING: Duration = Duration::from_millis(10);

impl Step<'_> {
    /// A prompt is foreign if it was saved while our agent was idle, or after it had ended.
    pub(crate) fn check_author(&mut self, saved_at: Timestamp) {
        let run = &self.session.run;
        if let Phase::Over(ended) = &run.phase {
            if saved_at > after(ended.at, CLOCK_SLACK) {
                self.note_foreign_prompt();
            }
            return;
        }
        let was_idle =
            |claim: &Claim| claim.activity == Activity::Idle && after(claim.at, ROUNDING) < saved_at;
        if run.evidence.spooled().is_some_and(was_idle) {
            // Our agent may be just about to say that it works, which takes this back.
            self.session.run.foreign_prompt_seen.get_or_insert(self.now);
        }
    }

    pub(crate) fn note_foreign_prompt(&mut self) {
        self.session.run.foreign_prompt_seen.get_or_insert(self.now);
        if self.turn_is_open() {
            let why = "its turn was cut, and another process went on with the conversation";
            self.move_messages(Message::is_in_turn, MessageStatus::Failed, Some(why));
        }
    }
}
