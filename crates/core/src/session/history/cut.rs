//! Whether the end of a run cut a turn, and the one prompt that follows if it did.

use std::time::Duration;

use jiff::Timestamp;

use super::saved::{close_withdrawn_turn, move_turn};
use crate::model::{
    Activity, Cause, Goal, Message, MessageStatus, Reason, Sender, Source, Turn, TurnEnd, after,
};
use crate::session::work::wording;
use crate::session::{Step, delivery, work};

/// Every agent works on for a moment after its last words. For longer, it has a hook or a subagent.
const TO_WIND_DOWN: Duration = Duration::from_secs(1);
/// An agent that has begun to shut down is gone by then.
const TO_EXIT: Duration = Duration::from_secs(2);

/// Corrects the history's account of the turn by what the agent was doing at the end.
pub(crate) fn note_last_activity(step: &mut Step, ended: Reason, ended_at: Timestamp) {
    let (session, run) = (&step.session, &step.session.run);
    // Only in a terminal can a person take a prompt back without a mark in the history.
    let idle_from = run.evidence().went_idle().filter(|_| !run.is_driven_by_protocol());
    // Otherwise the turn may have just completed, with its last words not yet saved.
    let no_hook_ended_it = run.evidence().activity(Source::Hooks) == Some(Activity::Working);
    let ran_until_then = !run.is_suspended() && !matches!(ended, Reason::Rebooted | Reason::ProcessGone);
    let had_time_to_save = |idle| ran_until_then && ended_at >= after(idle, TO_WIND_DOWN);
    let idle_from = idle_from.filter(|&idle| no_hook_ended_it || had_time_to_save(idle));
    // With no exit on record, the spool may lack its going idle too. Only what was watched counts then.
    let is_unwitnessed = step.was_away && matches!(ended, Reason::Rebooted | Reason::ProcessGone);
    let watched_until = step.host.last_up.filter(|_| is_unwitnessed).map_or(ended_at, |up| up.min(ended_at));
    let worked_on =
        run.history.working_past_turn.is_some_and(|since| watched_until >= after(since, TO_WIND_DOWN));
    // A hook that is still running may have been about to send it back to work.
    let is_busy = run.evidence().activity(Source::Status) == Some(Activity::Working);
    let reported = run.history.reported_end.as_ref().filter(|_| !is_busy);
    match session.history.turn {
        Turn::Open { .. } if reported.is_some_and(|end| had_time_to_save(end.at)) => {
            close_withdrawn_turn(step)
        }
        Turn::Open { saved_at, .. } if idle_from.is_some_and(|idle| saved_at <= idle) => {
            close_withdrawn_turn(step)
        }
        Turn::Over(_) if worked_on && run.doubt().is_none() => move_turn(step, false, ended_at),
        Turn::None | Turn::Open { .. } | Turn::Over(_) => {}
    }
}

/// The run's processes are gone and its history has been read to the end.
pub(crate) fn settle_messages_of_ended_run(step: &mut Step, ended: &Cause) {
    if ended.reason == Reason::Rebooted {
        work::count_prompt_lost_with_host(step);
    }
    delivery::settle_command_of_ended_run(step, ended.reason);
    delivery::settle_unreceived(step);
    step.session.history.glance.end_tools();
    let is_cut = step.session.lane.as_ref().is_some_and(|lane| lane.cut_after.is_some());
    let resting = is_cut || matches!(step.session.goal(), Goal::Rest(_));
    if resting {
        delivery::withdraw_own_prompt(step, "the session was stopped");
    }
    if step.session.run.interrupted() {
        close_withdrawn_turn(step);
    }
    let was_ours = step.session.is_being_unwedged() || step.session.run.cap_state().cuts_turn();
    let was_cut_short = step.session.history.turn == Turn::Over(TurnEnd::Interrupted)
        && (was_ours || interrupted_itself(step, ended.reason));
    if !step.session.turn_is_open() && !was_cut_short {
        return delivery::settle_received(step);
    }
    step.session.history.turn = Turn::None;
    if resting {
        return delivery::move_messages(
            step,
            Message::is_in_turn,
            MessageStatus::Cancelled,
            Some("the session was stopped"),
        );
    }
    delivery::carry_messages_over(step);
    if step.session.own_prompt().is_none() {
        delivery::enqueue(step, wording::after_crash(ended.reason), None, Sender::Reorientation);
    }
}

/// Told to shut down, an agent may do that. After a person's interrupt it goes idle, or works on in a subagent.
fn interrupted_itself(step: &Step, ended: Reason) -> bool {
    let run = &step.session.run;
    let had_warning = !matches!(ended, Reason::Killed | Reason::Rebooted | Reason::ProcessGone);
    let times = run.history.unasked_interrupt_at.zip(step.session.ended().map(|ended| ended.at));
    had_warning
        && times.is_some_and(|(interrupted_at, ended_at)| ended_at < after(interrupted_at, TO_EXIT))
        && run.evidence().went_idle().is_none()
        && step.session.messages().iter().any(Message::is_in_turn)
}
