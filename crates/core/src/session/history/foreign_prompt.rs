//! Someone else's prompts in the conversation. No probe sees a process that has come and gone.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::{Activity, CLOCK_SLACK, Claim, Message, MessageStatus, Phase, after};
use crate::session::{Step, delivery};

/// The spool's times are cut to whole milliseconds.
const ROUNDING: Duration = Duration::from_millis(10);

/// A prompt is foreign if it was saved while our agent was idle, or after it had ended.
pub(super) fn check_author(step: &mut Step, saved_at: Timestamp) {
    let run = &step.session.run;
    if let Phase::Over(ended) = &run.phase {
        if saved_at > after(ended.at, CLOCK_SLACK) {
            note_foreign_prompt(step);
        }
        return;
    }
    let was_idle = |claim: &Claim| claim.activity == Activity::Idle && after(claim.at, ROUNDING) < saved_at;
    if run.evidence().spooled().is_some_and(was_idle) {
        // Our agent may be just about to say that it works, which takes this back.
        step.session.run.history.foreign_prompt_seen.get_or_insert(step.now);
    }
}

pub(super) fn note_foreign_prompt(step: &mut Step) {
    step.session.run.history.foreign_prompt_seen.get_or_insert(step.now);
    if step.session.turn_is_open() {
        let why = "its turn was cut, and another process went on with the conversation";
        delivery::move_messages(step, Message::is_in_turn, MessageStatus::Failed, Some(why));
    }
}
