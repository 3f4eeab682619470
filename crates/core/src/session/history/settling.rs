//! Closing a turn once the agent is idle too.

use super::saved::close_withdrawn_turn;
use crate::model::{Action, CommandEffect, Mutation, Need, PromptBox, Reading, Turn, broken};
use crate::session::delivery::TO_SAVE;
use crate::session::{Session, Step, delivery, wedge};

impl Session {
    /// Only its screen can tell. Text in the box is known as ours only while the message is open.
    pub(crate) fn may_have_handed_prompt_back(&self) -> bool {
        let run = &self.run;
        run.interrupted() && run.prompt_box() == PromptBox::Unseen && !run.is_driven_by_protocol()
    }
}

/// Messages are settled only once the agent is idle too, since a hook can send it back to work.
pub(crate) fn settle_turn(step: &mut Step) {
    let run = &step.session.run;
    match run.evidence().reading {
        _ if run.doubt().is_some() => {}
        Reading::Idle => settle_idle_turn(step),
        Reading::Waiting(_) if run.obstacle().is_some() => delivery::settle_received(step),
        Reading::Waiting(Need::Dialog) if step.session.running_command().is_some() => {
            delivery::note_command_effect(step, CommandEffect::OpenedDialog)
        }
        Reading::Working | Reading::Mixed | Reading::Waiting(_) => delivery::suspect_unsaved_prompt(step),
        Reading::Alive | Reading::Unclear(_) => {}
    }
}

fn settle_idle_turn(step: &mut Step) {
    let run = &step.session.run;
    let idle_since = run.evidence().since;
    if run.interrupted() && run.prompt_box() == PromptBox::Returned {
        delivery::erase_returned_prompt(step);
        close_withdrawn_turn(step);
        wedge::follow_up_interrupt(step, true);
    } else if let Turn::Open { moved_at, .. } = step.session.history.turn
        && !step.session.run.is_suspended()
        && (!step.session.may_have_handed_prompt_back() || broken(Mutation::CloseTurnUnseen))
        && step.waited_since_both(idle_since, moved_at, TO_SAVE)
    {
        close_withdrawn_turn(step);
        wedge::lose_track_of_prompt(step);
    }
    // The text in the box is known as ours only while its message is open.
    let erases = step.session.run.control().is_some_and(|control| control.action == Action::Erase);
    if !step.session.turn_is_open() && !erases {
        wedge::follow_up_interrupt(step, step.session.prompting().withdrawn.is_some());
        delivery::settle_received(step);
        delivery::settle_command(step, idle_since);
        if step.session.in_flight().is_none() {
            step.session.run.delivery.end_interrupt();
        }
    }
    delivery::give_up_on_receipt(step, idle_since);
}
