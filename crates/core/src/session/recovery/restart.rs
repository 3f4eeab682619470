//! Runs that are replaced because of how dogwatch launched them.

use crate::model::{Cause, Goal, Phase, Reason};
use crate::session::{Step, lifecycle};

/// Only when a message is due. A start can delete other sessions' empty conversations, so two that
/// began again at once, or during a limit, would go on ending each other's runs.
pub(crate) fn replace_lost_conversation(step: &mut Step, detail: String) {
    let session = &step.session;
    if session.next_message().is_some() && session.returnable().is_none() && !session.is_held_by_limit() {
        lifecycle::end_run(step, Cause::new(Reason::TranscriptGone, detail));
    }
}

/// The failure is of our making, so it is no news for a person.
pub(crate) fn relaunch_without_our_flags(step: &mut Step) {
    let run = &step.session.run;
    if run.phase == Phase::Live && run.checked_in().is_none() && step.session.goal() == Goal::Recover {
        step.session.lifecycle.record_goal(Goal::Relaunch);
    }
}
