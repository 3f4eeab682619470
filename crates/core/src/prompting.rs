//! dogwatch's own prompts. They wait in the ledger like any message, and are judged until they go out.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::limit::MOST_REFUSALS;
use crate::step::Step;
use crate::{
    Act, Event, Goal, Guard, Message, MessageStatus, Phase, Sender, Session, Turn, TurnEnd, WorkStatus,
    wording,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prompting {
    /// Since a turn last succeeded.
    pub continues: u32,
    pub nudges: u32,
    /// The last completed turn has had its nudge, or has been denied one.
    pub nudged: bool,
    /// What the open turn's newest reply ends by marking the task as.
    pub mark_in_reply: Option<WorkStatus>,
    /// The last turn's prompt, if it was one that we delivered and the agent has dropped it.
    pub withdrawn: Option<Arc<str>>,
    pub withdrawn_used_tools: bool,
    /// When the error came that the queued prompt is backing off from.
    pub pause_from: Option<Timestamp>,
    /// Why the queued prompt waits, and lets other messages by.
    pub held: Option<Guard>,
    pub unfinished: Option<Unfinished>,
}

/// The work has come to a stop that no automatic prompt will end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfinished {
    pub detail: String,
    pub since: Timestamp,
}

impl Session {
    /// Queued, or sent and not yet saved.
    pub(crate) fn own_prompt(&self) -> Option<&Message> {
        let waits =
            |message: &&Message| matches!(message.status, MessageStatus::Queued | MessageStatus::Sent);
        self.messages.iter().filter(waits).find(|message| message.sender.is_dogwatch())
    }

    pub fn unfinished(&self) -> Option<Unfinished> {
        let obstacle =
            self.hold().filter(|_| self.next_message().is_some_and(|next| next.sender.is_dogwatch()));
        let blocked = obstacle.map(|obstacle| Unfinished {
            detail: format!("it is due a prompt, but {obstacle}"),
            since: self.status.since,
        });
        let is_history = self.is_only_watched() && self.run.is_over();
        self.prompting.unfinished.clone().or(blocked).filter(|_| !is_history)
    }

    pub(crate) fn has_cut_turn(&self) -> bool {
        let is_to_be_taken_up = self.own_prompt().is_some_and(|prompt| prompt.sender != Sender::Nudge);
        matches!(self.turn, Turn::Open { .. }) || (is_to_be_taken_up && !self.is_held_by_limit())
    }
}

impl Step<'_> {
    /// For a turn that ended before its work did. The next turn answers its messages.
    pub(crate) fn continue_turn(&mut self, text: String) {
        for message in self.session.messages.iter_mut().filter(|message| message.is_in_turn()) {
            message.carried_over = !message.sender.is_dogwatch();
        }
        if self.session.own_prompt().is_none() {
            self.enqueue_continuation(text);
        }
    }

    fn enqueue_continuation(&mut self, text: String) {
        let Prompting { withdrawn, withdrawn_used_tools, .. } = &self.session.prompting;
        // With the prompt gone from the conversation, there would be nothing to continue.
        let (text, has_used_tools) =
            withdrawn.as_deref().map_or((text, false), |prompt| (prompt.to_owned(), *withdrawn_used_tools));
        self.enqueue(text, None, Sender::Continuation).has_used_tools = has_used_tools;
    }

    /// A person has dealt with whatever stopped the work, and asks for it to go on.
    pub(crate) fn take_up_unfinished_work(&mut self) {
        let (obstacle, unfinished) =
            (self.session.run.obstacle.take(), self.session.prompting.unfinished.take());
        if obstacle.is_none() && unfinished.is_none() {
            return;
        }
        if self.session.turn != Turn::Over(TurnEnd::Completed) && self.session.own_prompt().is_none() {
            self.enqueue_continuation(wording::after_repair());
        }
        self.session.prompting = Prompting::default();
    }

    pub(crate) fn carry_messages_over(&mut self) {
        for message in self.session.messages.iter_mut().filter(|message| message.is_in_turn()) {
            message.carried_over = true;
        }
    }

    pub(crate) fn take_up_carried_messages(&mut self) {
        self.session.messages.iter_mut().for_each(|message| message.carried_over = false);
    }

    /// With no prompt of ours to come, a cut turn will never be answered.
    pub(crate) fn abandon_carried_messages(&mut self) {
        if self.session.own_prompt().is_some() {
            return;
        }
        let why = match &self.session.turn {
            Turn::Over(TurnEnd::Failed { detail, .. }) => detail.clone(),
            _ => "its turn was cut and not taken up again".to_owned(),
        };
        let carried = |message: &Message| message.status == MessageStatus::Received && message.carried_over;
        self.move_messages(carried, MessageStatus::Failed, Some(&why));
    }

    /// A refused prompt costs nothing, so one that tries whether a limit is over isn't counted.
    pub(crate) fn count_own_prompt(&mut self, sender: &Sender, is_again: bool) {
        self.take_up_carried_messages();
        if *sender == Sender::Nudge {
            self.session.prompting.nudges += u32::from(!is_again);
        } else if self.session.limit.is_none() {
            self.session.prompting.continues += 1;
        }
    }

    /// A power cut can take a prompt out of the history after the model has had it, so it uses up the budget.
    pub(crate) fn count_prompt_lost_with_host(&mut self) {
        let sent = self.session.own_prompt().filter(|prompt| prompt.status == MessageStatus::Sent);
        if sent.is_some_and(|prompt| prompt.sender != Sender::Nudge) && self.session.limit.is_none() {
            self.session.prompting.continues += 1;
        }
    }

    pub(crate) fn withdraw_own_prompt(&mut self, why: &str) {
        let queued =
            |message: &Message| message.sender.is_dogwatch() && message.status == MessageStatus::Queued;
        self.move_messages(queued, MessageStatus::Cancelled, Some(why));
    }

    pub(crate) fn review_own_prompt(&mut self) {
        let queued = self.session.own_prompt().filter(|prompt| prompt.status == MessageStatus::Queued);
        let Some(sender) = queued.map(|prompt| prompt.sender.clone()) else {
            return (self.session.prompting.held, self.session.prompting.pause_from) = (None, None);
        };
        // Until there is an agent to get it, a person may yet be the one who brings that about.
        if self.session.run.phase != Phase::Live && self.session.goal != Goal::Sleep {
            return;
        }
        // It is kept for an adoption, which may well be meant to get it sent.
        if self.session.is_only_watched() {
            return self.session.prompting.held = Some(Guard::NotAdopted);
        }
        let is_asked_for = sender == Sender::Reorientation && !self.session.run.automatic;
        if let Some(guard) = self.bar_to(&sender, is_asked_for) {
            self.withdraw_own_prompt(guard.sentence(Act::Prompt));
            self.leave_unprompted(guard);
            return self.review_own_prompt();
        }
        let held = match self.session.auto {
            _ if is_asked_for => None,
            false => Some(Guard::AutoOff),
            true => self.is_in_reserve().then_some(Guard::Reserve),
        };
        if let Some(reason) = held.filter(|_| held != self.session.prompting.held) {
            self.log(Event::Skipped { act: Act::Prompt, reason });
        }
        self.session.prompting.held = held;
        let pause = self.policy.pause_after(self.session.prompting.continues + 1);
        if self.session.prompting.pause_from.is_some_and(|from| self.elapsed(from, pause)) {
            self.session.prompting.pause_from = None;
        }
    }

    /// The guards that time won't lift.
    fn bar_to(&self, sender: &Sender, is_asked_for: bool) -> Option<Guard> {
        let session = &self.session;
        let is_counted = *sender != Sender::Nudge && !is_asked_for && session.limit.is_none();
        let spent = Guard::first([
            (Guard::Parked, session.is_parked()),
            (Guard::ContinueCap, is_counted && session.prompting.continues >= self.policy.max_continues),
            (Guard::RetryCap, session.limit.as_ref().is_some_and(|limit| limit.refusals >= MOST_REFUSALS)),
        ]);
        spent.or(self.policy.prompt.guard())
    }

    pub(crate) fn leave_unprompted(&mut self, guard: Guard) {
        self.log(Event::Skipped { act: Act::Prompt, reason: guard });
        let stop = match &self.session.turn {
            _ if guard == Guard::Parked => return,
            Turn::Over(TurnEnd::Failed { detail, .. }) => format!("its turn failed ({detail})"),
            Turn::Over(TurnEnd::Completed) => "it has not marked its task as done".to_owned(),
            Turn::Over(TurnEnd::Interrupted) | Turn::Open { .. } | Turn::None => {
                "its turn was cut".to_owned()
            }
        };
        self.leave_unfinished(format!("{stop}, and it is not prompted: {}", guard.sentence(Act::Prompt)));
    }

    pub(crate) fn leave_unfinished(&mut self, detail: String) {
        self.session.prompting.unfinished = Some(Unfinished { detail, since: self.now });
    }
}
