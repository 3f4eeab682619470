//! What follows a turn that the provider ended.

use jiff::Timestamp;

use crate::model::{Cause, Fault, Reason};
use crate::session::work::{Obstacle, wording};
use crate::session::{Step, limits, work};

pub(super) fn note_failure(
    step: &mut Step,
    fault: Fault,
    detail: &str,
    until: Option<Timestamp>,
    at: Timestamp,
) {
    let mut wait_out = |reason| {
        limits::note_refusal(step, Cause::new(reason, detail), until, at);
        continue_unless_taken(step, wording::after_limit());
    };
    match fault {
        Fault::UsageLimit => wait_out(Reason::UsageLimit),
        Fault::ModelLimit => wait_out(Reason::ModelLimit),
        Fault::Throttle => wait_out(Reason::Throttled),
        Fault::Transient => {
            // From here on the prompts count, or errors could go on for ever behind an old limit.
            step.session.limits.clear_limit();
            step.session.work.back_off_from(step.now);

            continue_unless_taken(step, wording::after_error());
        }
        Fault::Login => call_for_person(step, Cause::new(Reason::Login, detail)),
        Fault::Billing => call_for_person(step, Cause::new(Reason::Billing, detail)),
        Fault::Other => {
            step.session.limits.clear_limit();
            work::leave_unfinished(step, format!("its turn failed, and would again: {detail}"));
        }
    }
}

fn continue_unless_taken(step: &mut Step, text: String) {
    if step.session.run.history.foreign_prompt_seen.is_none() {
        work::continue_turn(step, text);
    }
}

fn call_for_person(step: &mut Step, cause: Cause) {
    step.session.limits.clear_limit();
    step.session.run.work.set_obstacle(Some(Obstacle { cause }));
}
