//! Ending an idle agent to save its memory, and bringing it back when it is wanted.

use super::goal::set_goal;
use crate::model::{Goal, MessageStatus, Phase, PromptBox, Reason, Refusal, State, Turn};
use crate::session::{Session, Step};

const UNSAVED: &str = "only its process remembers a turn that it couldn't save";

impl Session {
    /// What would be lost with its process.
    pub(crate) fn reason_to_stay_awake(&self) -> Option<Refusal> {
        let is_final =
            self.run.capabilities.is_plain || (self.run.capabilities.is_last && self.has_history());
        self.why_in_use()
            .or(is_final.then_some(Refusal::WouldLose("it has no conversation that could be resumed")))
            .or(self.run.has_unsaved_history().then_some(Refusal::WouldLose(UNSAVED)))
    }

    /// What its process is needed for just now.
    pub(crate) fn why_in_use(&self) -> Option<Refusal> {
        let (run, state) = (&self.run, self.status.state);
        let has_message =
            self.in_flight().is_some() || (self.next_message().is_some() && state != State::Limited);
        if run.phase != Phase::Live || !matches!(state, State::Idle | State::Limited) {
            Some(Refusal::NotIdle(state))
        } else if matches!(*self.turn(), Turn::Open { .. }) {
            Some(Refusal::WouldLose("its turn is open"))
        } else if has_message {
            Some(Refusal::WouldLose("a message is on its way to it"))
        } else if run.has_background_work() {
            Some(Refusal::WouldLose("it has work running in the background"))
        } else if run.is_suspended() || matches!(run.prompt_box(), PromptBox::Draft | PromptBox::Returned) {
            Some(Refusal::WouldLose("a person is using it, or has left text in its prompt box"))
        } else if run.typed_at().is_some() {
            Some(Refusal::WouldLose(
                "it may be about to begin on what was just typed; try again in a few seconds",
            ))
        } else if run.has_client() {
            Some(Refusal::WouldLose("a person is attached, and any text in its prompt box is out of sight"))
        } else {
            None
        }
    }

    pub(crate) fn may_sleep_unasked(&self) -> bool {
        let is_seen = self.run.prompt_box() == PromptBox::Clear;
        // One in a person's own terminal would vanish before their eyes.
        let is_ours_to_end = self.lifecycle.auto && self.run.external.is_none() && !self.is_only_watched();
        is_ours_to_end && is_seen && self.reason_to_stay_awake().is_none() && !self.is_due_a_nudge()
    }

    pub(crate) fn has_message_to_take(&self) -> bool {
        let is_next = self.next_message().is_some() && !self.is_held_by_limit();
        is_next || self.messages_with(MessageStatus::Sent).next().is_some()
    }
}

pub(crate) fn put_to_sleep(step: &mut Step) -> Result<(), Refusal> {
    if step.session.lifecycle.goal == Goal::Sleep {
        return Ok(());
    }
    // One that is down then wakes for an ask again.
    if !(step.session.is_lane_without_work() && step.session.is_settled()) {
        step.session.reason_to_stay_awake().map_or(Ok(()), Err)?;
    }
    set_goal(step, Goal::Sleep, Reason::Requested, "it was put to sleep on request");
    Ok(())
}

pub(crate) fn sleep_if_unused(step: &mut Step) {
    let Some(span) = step.policy.sleep_after else { return };
    if step.session.run.has_client() && step.session.run.phase == Phase::Live {
        // Nothing tells when the person leaves, so this only sets a time to look again.
        step.elapsed(step.now, span);
    } else if step.session.may_sleep_unasked() && step.elapsed(step.session.unused_since(), span) {
        let key = if step.session.lane.is_some() { "its idle_timeout" } else { "watch.sleep_after" };
        set_goal(step, Goal::Sleep, Reason::Unused, &format!("it had nothing to do for {key}"));
    }
}

pub(crate) fn wake(step: &mut Step) {
    if step.session.lifecycle.goal == Goal::Sleep && step.session.retirement().is_none() {
        set_goal(step, Goal::Wake, Reason::Requested, "it was woken");
    }
}

pub(crate) fn wake_for_message(step: &mut Step) {
    let session = &step.session;
    // It can have had a turn of its own while it was being put to sleep.
    let is_due_a_nudge =
        session.lifecycle.auto && session.status.reason == Some(Reason::Unused) && session.lacks_a_nudge();
    if session.is_settled() && (session.has_message_to_take() || is_due_a_nudge) {
        wake(step);
    }
}
