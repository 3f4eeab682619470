//! Messages and asks for other hosts. Each stays in the outbox until its host has said what came of it.

use super::Operation;
use super::messages::{check_key, check_text, repeated};
use super::rejection::Rejection;
use super::replies::{CollectReply, deliver_reply};
use super::transaction::{Change, Halt, Transaction};
use crate::fleet::{
    EnvelopeKind, LONGEST_ADDRESS, MOST_OPEN_REMOTE_MESSAGES, Receipt, RemoteMessage, RemoteMessageKind,
    Transmission,
};
use crate::model::{Message, MessageId, Relayed, Sender, SessionId};

/// As JSON, and so that an envelope with all its other fields fits a hub's usual limit.
const LARGEST_FOR_HUB: usize = 1000 << 10;

/// What is known of the host that a message is for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipient {
    /// Names its database. It is empty until the host has been heard.
    pub instance: String,
    /// Why it can't be reached, if it can't.
    pub trouble: String,
    /// Why the two hosts can't work together.
    pub mismatch: Option<String>,
    /// What a host of the fleet has said that it accepts, while it is there to say so.
    pub accepts: Option<Vec<RemoteMessageKind>>,
    /// The size of the text as JSON, if it has to pass the hub.
    pub size_on_hub: Option<usize>,
}

impl Recipient {
    /// Rejects what the host is known to turn away. Whether it takes the rest is for it to say.
    fn check(&self, host: &str, kind: RemoteMessageKind) -> Result<(), Rejection> {
        let host = host.to_owned();
        if let Some(why) = self.mismatch.clone() {
            Err(Rejection::Incompatible { host, why })
        } else if self.instance.is_empty() {
            Err(Rejection::NeverHeard { host, why: self.trouble.clone() })
        } else if self.accepts.as_ref().is_some_and(|accepted| !accepted.contains(&kind)) {
            Err(Rejection::NotAccepted { host, kind })
        } else if self.size_on_hub.is_some_and(|size| size > LARGEST_FOR_HUB) {
            Err(Rejection::TooLargeForHub { limit: LARGEST_FOR_HUB })
        } else {
            Ok(())
        }
    }
}

/// Puts a message to a session of another host in the outbox.
pub struct SendRemote {
    pub sender: Sender,
    /// The session's name.
    pub to: String,
    /// Its id, if the sender gave that.
    pub to_id: Option<String>,
    pub host: String,
    pub recipient: Recipient,
    pub text: String,
    pub key: Option<String>,
    /// The id that it gets, unless its key makes it a repeat.
    pub unused_id: MessageId,
}

impl Operation for SendRemote {
    type Output = MessageId;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<MessageId, Halt> {
        let (text, key, sender) = (self.text.clone(), self.key.clone(), self.sender.clone());
        let new = NewRemoteMessage {
            kind: RemoteMessageKind::Send,
            id: &self.unused_id,
            to: &self.to,
            to_id: self.to_id.clone(),
            host: &self.host,
            recipient: &Ok(self.recipient.clone()),
            relayed: Relayed { text, key, sender, chain: Vec::new(), remote_origin: None },
            reply_to: None,
        };
        Ok(new.add_to_outbox(transaction)?)
    }
}

pub(super) struct NewRemoteMessage<'a> {
    pub kind: RemoteMessageKind,
    pub id: &'a MessageId,
    pub to: &'a str,
    pub to_id: Option<String>,
    pub host: &'a str,
    pub recipient: &'a Result<Recipient, Rejection>,
    pub relayed: Relayed,
    pub reply_to: Option<SessionId>,
}

impl NewRemoteMessage<'_> {
    /// Returns its id, or that of an earlier one with the same key.
    pub fn add_to_outbox(self, transaction: &mut Transaction<'_>) -> Result<MessageId, Rejection> {
        let Self { kind, id, to, to_id, host, recipient, relayed, reply_to } = self;
        let (Relayed { text, key, sender, chain, .. }, view) = (relayed, transaction.view);
        check_text(&text)?;
        check_key(key.as_deref())?;
        if !(1..=LONGEST_ADDRESS).contains(&to.len()) {
            return Err(Rejection::BadAddress { host: host.to_owned(), longest: LONGEST_ADDRESS });
        }
        if let Some(key) = &key {
            let mut earlier = view.remote_messages_with_key(&format!("{to}@{host}"), key)?.into_iter();
            if let Some(same) = earlier.find(|it| it.message_kind == kind && it.message.sender == sender) {
                return repeated(same.message, &text, &[]);
            }
        }
        let recipient = recipient.as_ref().map_err(Clone::clone)?;
        recipient.check(host, kind)?;
        if view.outbox().filter(|open| open.host == host).count() >= MOST_OPEN_REMOTE_MESSAGES {
            return Err(Rejection::OutboxFull { host: host.to_owned(), limit: MOST_OPEN_REMOTE_MESSAGES });
        }
        let queued = Message::queued(id.clone(), view.next_remote_number()?, sender, text, transaction.now);
        let message = RemoteMessage {
            message: Message { key, chain, ..queued },
            message_kind: kind,
            to: to.to_owned(),
            to_id,
            host: host.to_owned(),
            instance: recipient.instance.clone(),
            written_on: view.host_name(),
            transmission: Transmission::Unsent,
            is_recalled: false,
            reply_to,
        };
        transaction.add(Change::Outgoing { event: Some(message.event()), message: message.into() });
        Ok(id.clone())
    }
}

/// Says what is to go out about a message, and records that it may then have left this host.
pub struct PrepareEnvelope(pub MessageId);

#[derive(Clone, Debug, PartialEq)]
pub struct OutgoingEnvelope {
    pub kind: EnvelopeKind,
    pub about: RemoteMessage,
    /// The message that the recipient must have had first.
    pub after: Option<MessageId>,
}

impl Operation for PrepareEnvelope {
    type Output = Option<OutgoingEnvelope>;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<Self::Output, Halt> {
        transaction.change_remote_message(&self.0, RemoteMessage::note_transmission)?;
        let about = transaction.remote_message(&self.0)?;
        let after = about.follows(transaction.view.outbox()).map(|earlier| earlier.message.id.clone());
        Ok(about.envelope().map(|kind| OutgoingEnvelope { kind, about, after }))
    }
}

/// A receipt that ends an ask also delivers its reply.
pub struct TakeReceipt {
    pub id: MessageId,
    pub receipt: Receipt,
}

impl Operation for TakeReceipt {
    type Output = ();

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<(), Halt> {
        let now = transaction.now;
        transaction.change_remote_message(&self.id, |it| it.take_receipt(self.receipt.clone(), now))?;
        // If the caller can't take the reply yet, the message is left due.
        transaction.keep_changes();
        deliver_reply(transaction, &self.id)
    }
}

/// For a message that [is due](RemoteMessage::is_due): gives it up if it is too old, and delivers its reply.
pub struct ReviewRemoteMessage(pub MessageId);

impl Operation for ReviewRemoteMessage {
    type Output = ();

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<(), Halt> {
        let now = transaction.now;
        transaction.change_remote_message(&self.0, |it| it.expire(now))?;
        transaction.keep_changes();
        deliver_reply(transaction, &self.0)
    }
}

/// The request is about to return the recipient's refusal as its error, so nobody need be told again.
pub struct NoteRefusalTold {
    pub id: MessageId,
    pub caller: Option<SessionId>,
}

impl Operation for NoteRefusalTold {
    type Output = ();

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<(), Halt> {
        CollectReply { id: self.id.clone(), caller: self.caller.clone(), waits: true }.decide(transaction)?;
        Ok(transaction.change_remote_message(&self.id, RemoteMessage::note_refusal_told)?)
    }
}

/// Gives up every open message to a host that is being removed.
pub struct AbandonHost(pub String);

impl Operation for AbandonHost {
    type Output = ();

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<(), Halt> {
        let (why, now) = (format!("{} was removed", self.0), transaction.now);
        for open in transaction.view.outbox().filter(|open| open.host == self.0) {
            transaction.change_remote_message(&open.message.id, |it| it.give_up(&why, now))?;
        }
        Ok(())
    }
}
