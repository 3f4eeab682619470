//! A reaction's message, from the queue until it reaches the agent.

use serde::{Deserialize, Serialize};

use crate::model::{Guard, Message, MessageId, MessageStatus, Reaction, WorkStatus};

use crate::session::{Session, Step, delivery, limits};

/// A message that has not yet reached the agent, and can be taken back if it goes out of date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PendingReaction {
    pub message: MessageId,
    pub reaction: Reaction,
    pub keys: Vec<String>,
}

impl PendingReaction {
    fn is_untried(&self, messages: &[Message]) -> bool {
        messages.iter().filter(|message| message.id == self.message).any(|message| {
            message.status == MessageStatus::Queued && message.delivery.is_none() && !message.withdrawn
        })
    }
}

impl Session {
    pub(super) fn may_take_back(&self, key: &String) -> bool {
        self.workspace
            .tracking
            .pending_reactions
            .iter()
            .any(|it| it.keys.contains(key) && it.is_untried(self.messages()))
    }
}

/// An agent that calls its work done or ready still hears that it isn't. A person's word stands.
pub(super) fn guard_against_reaction(step: &mut Step, reaction: Reaction) -> Option<Guard> {
    let session = &step.session;
    let is_persons = session.marking().is_some_and(|marking| marking.by_person);
    let is_parked =
        session.task() == WorkStatus::Blocked || (is_persons && session.task() != WorkStatus::InProgress);
    let guard = Guard::first([
        (Guard::Stopped, session.is_left_down()),
        (Guard::AutoOff, !session.auto()),
        (Guard::Parked, is_parked),
    ]);
    let switch = step.policy.reactions.switch(reaction).guard().or(step.policy.prompt.guard());
    switch.or(guard).or_else(|| limits::is_in_reserve(step).then_some(Guard::Reserve))
}

/// Messages are judged until they go out, like dogwatch's other prompts.
pub(crate) fn review_pending_reactions(step: &mut Step) {
    let messages = step.session.delivery.messages();
    let is_underway = |id: &MessageId| {
        let waits = |status| matches!(status, MessageStatus::Queued | MessageStatus::Sent);
        messages.iter().any(|message| message.id == *id && waits(message.status))
    };
    step.session.workspace.tracking.pending_reactions.retain(|pending| is_underway(&pending.message));
    let waiting: Vec<Reaction> =
        step.session.workspace.tracking.pending_reactions.iter().map(|it| it.reaction).collect();
    for reaction in waiting {
        if let Some(guard) = guard_against_reaction(step, reaction) {
            withdraw_reactions(step, |pending| pending.reaction == reaction, guard.against_reaction());
        }
    }
}

/// One that the agent never had is as if it had never been, and costs nothing.
pub(super) fn withdraw_reactions(step: &mut Step, which: impl Fn(&PendingReaction) -> bool, why: &str) {
    let (messages, tracking) = (step.session.delivery.messages(), &mut step.session.workspace.tracking);
    let can_go = |pending: &mut PendingReaction| which(pending) && pending.is_untried(messages);
    for PendingReaction { message: id, reaction, keys } in
        Vec::from_iter(tracking.pending_reactions.extract_if(.., can_go))
    {
        let tracking = &mut step.session.workspace.tracking;
        tracking.told.retain(|key| !keys.contains(key));
        tracking.spent.entry(reaction).and_modify(|spent| *spent = spent.saturating_sub(1));
        tracking.knows_conflict &= reaction != Reaction::Conflicts;
        delivery::move_messages(step, |message| message.id == id, MessageStatus::Cancelled, Some(why));
    }
}
