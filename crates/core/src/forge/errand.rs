//! A reaction's message, from the queue until it reaches the agent.

use serde::{Deserialize, Serialize};

use crate::step::Step;
use crate::{Guard, Message, MessageId, MessageStatus, Reaction, Session, Task};

/// A message that has not yet reached the agent, and can be taken back if it goes out of date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Errand {
    pub message: MessageId,
    pub reaction: Reaction,
    pub keys: Vec<String>,
}

impl Errand {
    fn is_untried(&self, messages: &[Message]) -> bool {
        messages.iter().filter(|message| message.id == self.message).any(|message| {
            message.status == MessageStatus::Queued && message.delivery.is_none() && !message.withdrawn
        })
    }
}

impl Session {
    pub(super) fn may_take_back(&self, key: &String) -> bool {
        self.tracking.errands.iter().any(|it| it.keys.contains(key) && it.is_untried(&self.messages))
    }
}

impl Step<'_> {
    /// An agent that calls its work done or ready still hears that it isn't. A person's word stands.
    pub(super) fn bar_to_errand(&mut self, reaction: Reaction) -> Option<Guard> {
        let session = &self.session;
        let is_persons = session.marking.as_ref().is_some_and(|marking| marking.by_person);
        let is_parked = session.task == Task::Blocked || (is_persons && session.task != Task::InProgress);
        let standing = Guard::first([
            (Guard::Stopped, session.is_left_down()),
            (Guard::AutoOff, !session.auto),
            (Guard::Parked, is_parked),
        ]);
        let switch = self.policy.reactions.switch(reaction).guard().or(self.policy.prompt.guard());
        switch.or(standing).or_else(|| self.is_in_reserve().then_some(Guard::Reserve))
    }

    /// Messages are judged until they go out, like dogwatch's other prompts.
    pub(crate) fn review_errands(&mut self) {
        let messages = &self.session.messages;
        let is_underway = |id: &MessageId| {
            let waits = |status| matches!(status, MessageStatus::Queued | MessageStatus::Sent);
            messages.iter().any(|message| message.id == *id && waits(message.status))
        };
        self.session.tracking.errands.retain(|errand| is_underway(&errand.message));
        let waiting: Vec<Reaction> = self.session.tracking.errands.iter().map(|it| it.reaction).collect();
        for reaction in waiting {
            if let Some(guard) = self.bar_to_errand(reaction) {
                self.withdraw_errands(|errand| errand.reaction == reaction, guard.against_reaction());
            }
        }
    }

    /// One that the agent never had is as if it had never been, and costs nothing.
    pub(super) fn withdraw_errands(&mut self, which: impl Fn(&Errand) -> bool, why: &str) {
        let (messages, tracking) = (&self.session.messages, &mut self.session.tracking);
        let can_go = |errand: &mut Errand| which(errand) && errand.is_untried(messages);
        for Errand { message: id, reaction, keys } in Vec::from_iter(tracking.errands.extract_if(.., can_go))
        {
            let tracking = &mut self.session.tracking;
            tracking.told.retain(|key| !keys.contains(key));
            tracking.spent.entry(reaction).and_modify(|spent| *spent = spent.saturating_sub(1));
            tracking.knows_conflict &= reaction != Reaction::Conflicts;
            self.move_messages(|message| message.id == id, MessageStatus::Cancelled, Some(why));
        }
    }
}
