//! dogwatch's own prompts. They wait in the queue like any message, and are judged until they go out.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::state::Prompting;
use super::wording;
use crate::model::{
    Act, Event, Goal, Guard, Message, MessageStatus, Mutation, Phase, Sender, Turn, TurnEnd, broken,
};
use crate::session::limits::MOST_REFUSALS;
use crate::session::{Session, Step, delivery, limits};

/// The work has come to a stop that no automatic prompt will end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfinished {
    pub detail: String,
    pub since: Timestamp,
}

impl Session {
    pub fn unfinished(&self) -> Option<Unfinished> {
        let obstacle =
            self.hold().filter(|_| self.next_message().is_some_and(|next| next.sender.is_dogwatch()));
        let blocked = obstacle.map(|obstacle| Unfinished {
            detail: format!("it is due a prompt, but {obstacle}"),
            since: self.status.since,
        });
        let is_history = self.is_only_watched() && self.run.is_over();
        self.work.prompting.unfinished.clone().or(blocked).filter(|_| !is_history)
    }

    pub(crate) fn has_cut_turn(&self) -> bool {
        let is_to_be_taken_up = self.own_prompt().is_some_and(|prompt| prompt.sender != Sender::Nudge);
        matches!(*self.turn(), Turn::Open { .. }) || (is_to_be_taken_up && !self.is_held_by_limit())
    }
}

/// For a turn that ended before its work did. The next turn answers its messages.
pub(crate) fn continue_turn(step: &mut Step, text: String) {
    step.session.delivery.carry_over_others_messages();
    if step.session.own_prompt().is_none() {
        enqueue_continuation(step, text);
    }
}

pub(super) fn enqueue_continuation(step: &mut Step, text: String) {
    // With the prompt gone from the conversation, there would be nothing to continue.
    let dropped = step.session.work.prompting.withdrawn.clone();
    let text = dropped.as_ref().map_or(text, |prompt| prompt.text.to_string());
    let continuation = delivery::enqueue(step, text, None, Sender::Continuation);
    if let Some(prompt) = dropped {
        (continuation.attachments, continuation.has_used_tools) = (prompt.attachments, prompt.has_used_tools);
    }
}

/// A person has dealt with whatever stopped the work, and asks for it to go on.
pub(crate) fn take_up_unfinished_work(step: &mut Step) {
    let (obstacle, unfinished) =
        (step.session.run.work.obstacle.take(), step.session.work.prompting.unfinished.take());
    if obstacle.is_none() && unfinished.is_none() {
        return;
    }
    if *step.session.turn() != Turn::Over(TurnEnd::Completed) && step.session.own_prompt().is_none() {
        enqueue_continuation(step, wording::after_repair());
    }
    step.session.work.prompting = Prompting::default();
}

/// With no prompt of ours to come, a cut turn will never be answered.
pub(crate) fn abandon_carried_messages(step: &mut Step) {
    if step.session.own_prompt().is_some() || step.session.awaits_brief() {
        return;
    }
    let why = match step.session.turn() {
        Turn::Over(TurnEnd::Failed { detail, .. }) => detail.clone(),
        _ => "its turn was cut and not taken up again".to_owned(),
    };
    let carried = |message: &Message| message.status == MessageStatus::Received && message.carried_over;
    delivery::move_messages(step, carried, MessageStatus::Failed, Some(&why));
}

/// A refused prompt costs nothing, so one that tries whether a limit is over isn't counted.
pub(crate) fn count_own_prompt(step: &mut Step, sender: &Sender, is_again: bool) {
    delivery::take_up_carried_messages(step);
    if *sender == Sender::Nudge {
        step.session.work.prompting.nudges += u32::from(!is_again);
    } else if step.session.limit().is_none() {
        step.session.work.prompting.continues += 1;
    }
}

/// A power cut can take a prompt out of the history after the model has had it, so it uses up the budget.
pub(crate) fn count_prompt_lost_with_host(step: &mut Step) {
    let sent = step.session.own_prompt().filter(|prompt| prompt.status == MessageStatus::Sent);
    if sent.is_some_and(|prompt| prompt.sender != Sender::Nudge) && step.session.limit().is_none() {
        step.session.work.prompting.continues += 1;
    }
}

pub(crate) fn review_own_prompt(step: &mut Step) {
    let queued = step.session.own_prompt().filter(|prompt| prompt.status == MessageStatus::Queued);
    let Some(sender) = queued.map(|prompt| prompt.sender.clone()) else {
        return (step.session.work.prompting.held, step.session.work.prompting.pause_from) = (None, None);
    };
    // Until there is an agent to get it, a person may yet be the one who brings that about.
    if step.session.run.phase != Phase::Live && step.session.goal() != Goal::Sleep {
        return;
    }
    // It is kept for an adoption, which may well be meant to get it sent.
    if step.session.is_only_watched() {
        return step.session.work.prompting.held = Some(Guard::NotAdopted);
    }
    let is_asked_for = sender == Sender::Reorientation && !step.session.run.automatic;
    if let Some(guard) = permanent_guard(step, &sender, is_asked_for) {
        delivery::withdraw_own_prompt(step, guard.sentence(Act::Prompt));
        leave_unprompted(step, guard);
        return review_own_prompt(step);
    }
    let held = match step.session.auto() || broken(Mutation::PromptWithAutoOff) {
        _ if is_asked_for => None,
        false => Some(Guard::AutoOff),
        true => limits::is_in_reserve(step).then_some(Guard::Reserve),
    };
    if let Some(reason) = held.filter(|_| held != step.session.work.prompting.held) {
        step.log(Event::Skipped { act: Act::Prompt, reason });
    }
    step.session.work.prompting.held = held;
    let pause = step.policy.pause_after(step.session.work.prompting.continues + 1);
    if step.session.work.prompting.pause_from.is_some_and(|from| step.elapsed(from, pause)) {
        step.session.work.prompting.pause_from = None;
    }
}

/// The guards that time won't lift.
fn permanent_guard(step: &Step, sender: &Sender, is_asked_for: bool) -> Option<Guard> {
    let session = &step.session;
    let is_counted = *sender != Sender::Nudge && !is_asked_for && session.limit().is_none();
    let spent = Guard::first([
        (Guard::Parked, session.is_parked()),
        (Guard::ContinueCap, is_counted && session.work.prompting.continues >= step.policy.max_continues),
        (Guard::RetryCap, session.limit().is_some_and(|limit| limit.refusals >= MOST_REFUSALS)),
    ]);
    spent.or(step.policy.prompt.guard())
}

pub(super) fn leave_unprompted(step: &mut Step, guard: Guard) {
    step.log(Event::Skipped { act: Act::Prompt, reason: guard });
    let stop = match step.session.turn() {
        _ if guard == Guard::Parked => return,
        Turn::Over(TurnEnd::Failed { detail, .. }) => format!("its turn failed ({detail})"),
        Turn::Over(TurnEnd::Completed) => "it has not marked its task as done".to_owned(),
        Turn::Over(TurnEnd::Interrupted) | Turn::Open { .. } | Turn::None => "its turn was cut".to_owned(),
    };
    leave_unfinished(step, format!("{stop}, and it is not prompted: {}", guard.sentence(Act::Prompt)));
}

pub(crate) fn leave_unfinished(step: &mut Step, detail: String) {
    step.session.work.prompting.unfinished = Some(Unfinished { detail, since: step.now });
}
