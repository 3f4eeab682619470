//! How a reply reaches its caller.
//!
//! A reply is stored with its ask: as a message of a lane on this host, or as a row of the outbox, which the other
//! host's receipts keep up to date. From there it goes one of two ways, and never both.
//!
//! - The caller waits for it or fetches it ([`CollectReply`]), and its request reads the stored ask.
//! - A caller inside a session doesn't wait, or gives up waiting ([`StopWaiting`]). Its session is then noted beside
//!   the ask as the *reply target*. Once the ask is over, [`DeliverReply`] queues the reply there as a message and
//!   clears the target, in one commit.
//!
//! A lane asks for that delivery with [`crate::Effect::HandBack`] until it is done. For an ask to another host it is
//! part of taking the last receipt, and for a lane that is removed it is part of the deletion.

use super::Operation;
use super::rejection::Rejection;
use super::traffic::check_traffic;
use super::transaction::{Change, Halt, Transaction};
use crate::fleet::RemoteMessage;
use crate::model::{
    Actor, Command, Message, MessageId, MessageStatus, Relayed, Sender, SessionId, relayed_reply,
};

/// An ask that a request has made or taken up.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenAsk {
    pub id: MessageId,
    /// `None` if it is on another host.
    pub lane: Option<SessionId>,
    /// The session that the request comes from.
    pub caller: Option<SessionId>,
    /// The request returns a reply that is there, so that one isn't delivered as well.
    pub fetches: bool,
}

/// Takes up an earlier ask.
pub struct CollectReply {
    pub id: MessageId,
    pub caller: Option<SessionId>,
    pub waits: bool,
}

impl Operation for CollectReply {
    type Output = OpenAsk;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<OpenAsk, Halt> {
        let Self { id, caller, waits } = self;
        let ask = StoredAsk::find(transaction, id)?;
        if let Some(lane) = ask.lane.as_ref().filter(|_| *waits && ask.message.is_on_its_way())
            && let Some(lane) = &transaction.session(lane)?.lane
        {
            check_traffic(transaction, caller.as_ref(), &ask.message.chain, &lane.pair)?;
        }
        if let Some(caller) = caller.as_ref().filter(|_| *waits || !ask.message.is_on_its_way()) {
            ask.cancel_delivery(transaction, caller)?;
        }
        Ok(OpenAsk { id: id.clone(), lane: ask.lane, caller: caller.clone(), fetches: true })
    }
}

/// A request returns before it has seen the reply.
pub struct StopWaiting(pub OpenAsk);

#[derive(Clone, Debug, PartialEq)]
pub struct AskState {
    pub message: Message,
    /// The reply will come, or has come, as a message to the caller's session.
    pub will_be_delivered: bool,
}

impl Operation for StopWaiting {
    type Output = AskState;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<AskState, Halt> {
        let OpenAsk { id, lane, caller, fetches } = &self.0;
        if let Some(lane) = lane {
            transaction.refreshed(lane)?;
        }
        let ask = StoredAsk::find(transaction, id)?;
        let will_be_delivered = match reply_taker(transaction, caller.as_ref()) {
            None => false,
            Some(caller) if ask.message.is_on_its_way() && ask.reply_target.is_none() => {
                ask.set_reply_target(transaction, Some(caller))?;
                true
            }
            Some(caller) if !ask.message.is_on_its_way() && *fetches => {
                ask.cancel_delivery(transaction, &caller)?;
                false
            }
            Some(caller) => {
                ask.reply_target.as_ref() == Some(&caller)
                    || (!fetches && transaction.message_with_key(&caller, &reply_key(id))?.is_some())
            }
        };
        Ok(AskState { message: ask.message, will_be_delivered })
    }
}

/// For an ask of this lane's. It is rejected only if another try may succeed.
pub struct DeliverReply {
    pub lane: SessionId,
    pub ask: MessageId,
}

impl Operation for DeliverReply {
    type Output = ();

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<(), Halt> {
        let Self { lane, ask } = self;
        match transaction.message(ask)? {
            Some(_) => deliver_reply(transaction, ask),
            None if transaction.session(lane).is_err() => Ok(()),
            // The ask has been pruned with age.
            None => transaction.command(&Actor::Dogwatch, lane, Command::RouteReply(ask.clone(), None)),
        }
    }
}

/// Does nothing unless the ask is over and has a reply target.
pub(super) fn deliver_reply(transaction: &mut Transaction<'_>, id: &MessageId) -> Result<(), Halt> {
    let ask = StoredAsk::find(transaction, id)?;
    let Some(caller) = ask.reply_target.as_ref().filter(|_| !ask.message.is_on_its_way()) else {
        return Ok(());
    };
    queue_reply(transaction, caller, &ask.team, &ask.message)?;
    match ask.lane {
        Some(_) => ask.set_reply_target(transaction, None),
        None => Ok(transaction.change_remote_message(id, RemoteMessage::note_reply_handed_back)?),
    }
}

/// For a lane that is being deleted. Its callers hear that their open asks are cancelled.
pub(super) fn deliver_last_replies(transaction: &mut Transaction<'_>, id: &SessionId) -> Result<(), Halt> {
    let Some(lane) = transaction.session(id)?.lane.clone() else { return Ok(()) };
    for (ask, caller) in &lane.owed {
        let Some((_, mut ask)) = transaction.message(ask)? else { continue };
        if ask.is_on_its_way() {
            (ask.status, ask.detail) = (MessageStatus::Cancelled, Some("the lane was removed".to_owned()));
        }
        queue_reply(transaction, caller, &lane.pair.to, &ask)?;
    }
    Ok(())
}

/// The caller's session, if a reply could be given to it as a message.
pub(super) fn reply_taker(transaction: &Transaction<'_>, caller: Option<&SessionId>) -> Option<SessionId> {
    caller.filter(|id| transaction.session(id).is_ok_and(|session| session.can_take_replies())).cloned()
}

/// A caller that is gone, or refuses for good, loses the reply. The event log says so.
fn queue_reply(
    transaction: &mut Transaction<'_>,
    caller: &SessionId,
    team: &str,
    ask: &Message,
) -> Result<(), Halt> {
    let key = reply_key(&ask.id);
    // An earlier release queued the reply and cleared its target in two commits, and may have died in between.
    if transaction.message_with_key(caller, &key)?.is_some() {
        return Ok(());
    }
    // The caller goes on with the work that made it ask.
    let chain = ask.chain.split_last().map(|(_, earlier)| earlier.to_vec()).unwrap_or_default();
    let (text, sender) = (relayed_reply(team, ask), Sender::Team(team.to_owned()));
    let reply = Command::Reply(Relayed { text, key: Some(key), sender, chain, remote_origin: None });
    match transaction.command(&Actor::Dogwatch, caller, reply) {
        Err(Halt::Rejected(rejection)) if !rejection.is_transient() => {
            transaction
                .add(Change::Notice(format!("the reply to {} was not delivered: {rejection}", ask.id)));
            Ok(())
        }
        queued => queued,
    }
}

fn reply_key(ask: &MessageId) -> String {
    format!("reply-to-{ask}")
}

/// An ask, wherever it is stored.
struct StoredAsk {
    message: Message,
    /// `None` if it is in the outbox.
    lane: Option<SessionId>,
    /// With its host, if that is another.
    team: String,
    reply_target: Option<SessionId>,
}

impl StoredAsk {
    fn find(transaction: &Transaction<'_>, id: &MessageId) -> Result<Self, Rejection> {
        if id.is_remote() {
            let remote = transaction.remote_message(id)?;
            let team = remote.address();
            return Ok(Self { message: remote.message, lane: None, team, reply_target: remote.reply_to });
        }
        let (session, message) = transaction.message(id)?.ok_or_else(|| Rejection::NoMessage(id.clone()))?;
        let lane =
            transaction.session(&session)?.lane.as_ref().ok_or_else(|| Rejection::NotAnAsk(id.clone()))?;
        let (team, reply_target) = (lane.pair.to.clone(), lane.owed.get(id).cloned());
        Ok(Self { message, lane: Some(session), team, reply_target })
    }

    fn set_reply_target(
        &self,
        transaction: &mut Transaction<'_>,
        target: Option<SessionId>,
    ) -> Result<(), Halt> {
        let id = &self.message.id;
        match &self.lane {
            Some(lane) => {
                transaction.command(&Actor::Dogwatch, lane, Command::RouteReply(id.clone(), target))
            }
            None => Ok(transaction.change_remote_message(id, |remote| remote.reply_to = target)?),
        }
    }

    /// The caller gets the reply another way. One that is queued already is withdrawn, unless it has gone out.
    fn cancel_delivery(&self, transaction: &mut Transaction<'_>, caller: &SessionId) -> Result<(), Halt> {
        if self.reply_target.as_ref() == Some(caller) {
            self.set_reply_target(transaction, None)?;
        }
        let Some(reply) = transaction.message_with_key(caller, &reply_key(&self.message.id))? else {
            return Ok(());
        };
        transaction.refreshed(caller)?;
        match reply.status {
            MessageStatus::Queued => transaction.command(&Actor::Dogwatch, caller, Command::Unsend(reply.id)),
            _ => Ok(()),
        }
    }
}
