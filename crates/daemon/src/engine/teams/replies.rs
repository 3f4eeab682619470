//! Replies that nobody waits for, on their way back to the session that asked.

use dogwatch_core::{
    Command, Input, Message, MessageId, MessageStatus, Relayed, Sender, SessionId, relayed_reply,
};

use super::asks::Ticket;
use crate::engine::Engine;
use crate::problem::Problem;

impl Engine {
    /// The ask as it stands when its caller stops waiting, and whether the reply will follow as a message.
    pub fn stop_waiting(&mut self, ticket: Ticket) -> Result<(Message, bool), Problem> {
        let (lane, id) = (&ticket.lane, &ticket.message);
        self.refresh(lane)?;
        let caller = self.taker_of_replies(ticket.waiter.caller.as_ref());
        if caller.is_some() && self.session(lane)?.is_still_on(id) && self.target(lane, id).is_none() {
            self.apply(lane, Input::Command(Command::RouteReply(id.clone(), caller.clone())))?;
        }
        let mut message = self.ask_with_id(id)?;
        if let Some(caller) = caller.as_ref().filter(|_| ticket.waiter.fetches && !message.is_on_its_way()) {
            self.call_off_delivery(lane, id, caller)?;
        }
        if message.is_in_flight() {
            message.reply = self.unsaved_text(lane).map(Into::into).or(message.reply);
        }
        let Some(caller) = caller else { return Ok((message, false)) };
        let is_handed_back = !ticket.waiter.fetches
            && self.store.read().message_with_key(&caller, &key_of_reply(id))?.is_some();
        Ok((message, is_handed_back || self.target(lane, id) == Some(caller)))
    }

    pub fn call_off_delivery(
        &mut self,
        lane: &SessionId,
        id: &MessageId,
        caller: &SessionId,
    ) -> Result<(), Problem> {
        if self.target(lane, id).as_ref() == Some(caller) {
            self.command(lane, Command::RouteReply(id.clone(), None))?;
        }
        self.withdraw_reply(id, caller)
    }

    pub fn taker_of_replies(&self, caller: Option<&SessionId>) -> Option<SessionId> {
        caller.filter(|id| self.session(id).is_ok_and(|it| it.can_take_replies())).cloned()
    }

    pub fn withdraw_reply(&mut self, id: &MessageId, caller: &SessionId) -> Result<(), Problem> {
        self.refresh(caller)?;
        match self.store.read().message_with_key(caller, &key_of_reply(id))? {
            Some(reply) if reply.status == MessageStatus::Queued => {
                self.command(caller, Command::Unsend(reply.id))
            }
            _ => Ok(()),
        }
    }

    /// Safe to repeat, since the reply has a key. If it fails, the core asks again.
    pub fn hand_back(&mut self, lane: &SessionId, id: &MessageId) -> Result<(), Problem> {
        let Some(caller) = self.target(lane, id) else { return Ok(()) };
        let team = self.session(lane)?.lane.as_ref().map(|lane| lane.pair.to.clone()).unwrap_or_default();
        if let Some((_, mut ask)) = self.store.read().message(id)? {
            if ask.is_on_its_way() {
                (ask.status, ask.detail) =
                    (MessageStatus::Cancelled, Some("the lane was removed".to_owned()));
            }
            self.deliver_reply(&caller, team, ask)?;
        }
        self.command(lane, Command::RouteReply(id.clone(), None))
    }

    /// Fails only if it is worth another try.
    pub fn deliver_reply(
        &mut self,
        caller: &SessionId,
        team: String,
        mut ask: Message,
    ) -> Result<(), Problem> {
        let (key, text) = (key_of_reply(&ask.id), relayed_reply(&team, &ask));
        if self.store.read().message_with_key(caller, &key)?.is_some() {
            return Ok(());
        }
        // The caller goes on with the work that made it ask.
        ask.chain.pop();
        let reply = Relayed {
            text,
            key: Some(key),
            sender: Sender::Team(team),
            chain: ask.chain,
            remote_origin: None,
        };
        match self.command(caller, Command::Reply(reply)) {
            Err(passing @ (Problem::Unavailable(_) | Problem::Busy(_))) => return Err(passing),
            Err(refusal) => self.notice(format!("the reply to {} was not delivered: {refusal}", ask.id)),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Before a lane is removed.
    pub fn return_pending_replies(&mut self, lane: &SessionId) -> Result<(), Problem> {
        let owed = self.session(lane)?.lane.iter().flat_map(|lane| lane.owed.keys().cloned());
        owed.collect::<Vec<_>>().iter().try_for_each(|id| self.hand_back(lane, id))
    }

    fn target(&self, lane: &SessionId, id: &MessageId) -> Option<SessionId> {
        self.session(lane).ok()?.lane.as_ref()?.owed.get(id).cloned()
    }

    fn ask_with_id(&self, id: &MessageId) -> Result<Message, Problem> {
        Ok(self.store.read().message(id)?.ok_or_else(Problem::removed)?.1)
    }
}

pub fn key_of_reply(ask: &MessageId) -> String {
    format!("reply-to-{ask}")
}
