//! A message that failed with nobody to hear of it stays open until a person has.

use crate::model::{Goal, Message, MessageStatus, Sender};
use crate::session::{Session, Step};

impl Session {
    /// While the cause is itself in the inbox, they go with that.
    pub fn unanswered(&self) -> impl Iterator<Item = &Message> {
        let has_obstacle = self.run.obstacle().is_some() && !self.is_to_rest();
        let is_explained = self.prompting().unfinished.is_some() || has_obstacle;
        self.messages_with(MessageStatus::Failed).filter(move |failed| failed.is_unanswered && !is_explained)
    }

    /// For a message that is about to fail.
    pub(crate) fn would_fail_unheard(&self, message: &Message) -> bool {
        // An ask's failure is its reply.
        let has_listener = message.sender.is_dogwatch() || !message.chain.is_empty();
        // A mark that came since is the last word on it, but says nothing of a command that had no turn.
        let is_parked = self.is_parked()
            && (!message.is_command || message.status == MessageStatus::Received)
            && (message.sender == Sender::Person || self.marking().is_some_and(|mark| mark.by_person));
        !has_listener && !is_parked && !matches!(self.goal(), Goal::Rest(_))
    }
}

/// A person who has just dealt with the session has moved on from their own messages, but not from others'.
pub(crate) fn dismiss_failures(step: &mut Step) {
    for message in &mut step.session.delivery.messages {
        message.is_unanswered &=
            !matches!(message.sender, Sender::Person | Sender::Forge | Sender::Job | Sender::Handoff);
    }
}
