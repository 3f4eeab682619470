//! A message to another host, which the sender keeps until that host has said what came of it.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::explain::{Incident, IncidentDetail, IncidentKind};
use crate::model::{Event, Message, MessageStatus, Refusal, SessionId, after, words};

/// For any one host.
pub const MOST_OPEN_REMOTE_MESSAGES: usize = 1000;
/// How long a remote message is offered to a host that doesn't acknowledge it.
pub const REMOTE_MESSAGE_TTL: Duration = Duration::from_hours(7 * 24);

words! {
    /// What one host can ask of another.
    RemoteMessageKind {
        Send = "send",
        Ask = "ask",
    }
}

words! {
    /// What goes out about a remote message. Each is answered with a [`Receipt`], and is harmless to repeat.
    EnvelopeKind {
        Message = "letter",
        Inquiry = "inquiry",
        Recall = "recall",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transmission {
    /// It has certainly not left this host.
    #[serde(rename = "unposted")]
    Unsent,
    /// It may have. This is committed before the first try.
    #[serde(rename = "posted")]
    Sent,
    /// The recipient has committed it.
    Acknowledged,
    /// The recipient has committed that it never will.
    Refused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteMessage {
    /// Its `number` is its place among this host's remote messages.
    pub message: Message,
    #[serde(rename = "errand")]
    pub message_kind: RemoteMessageKind,
    /// A session or a team.
    pub to: String,
    /// The session's id, if the sender gave that. Its name could pass to another on the way.
    pub to_id: Option<String>,
    pub host: String,
    /// Names that host's records. Any others couldn't tell a repeat from a new remote message.
    pub instance: String,
    /// This host's name at the time, by which the recipient knows a repeat.
    pub written_on: String,
    #[serde(rename = "posting")]
    pub transmission: Transmission,
    pub is_recalled: bool,
    /// The session that is to get the reply as a message.
    pub reply_to: Option<SessionId>,
}

/// Where a remote message stands at its recipient.
#[derive(Clone, Debug, PartialEq)]
pub struct Receipt {
    pub status: MessageStatus,
    pub detail: Option<String>,
    pub reply: Option<String>,
    /// It reached no session.
    pub is_refusal: bool,
    /// Nobody need look into it, as with text for a program that never confirms any.
    pub is_dismissed: bool,
}

impl RemoteMessage {
    pub fn address(&self) -> String {
        format!("{}@{}", self.to, self.host)
    }

    /// Whether anything is left to do about it.
    pub fn is_open(&self) -> bool {
        self.message.is_on_its_way() || self.needs_person() || self.reply_to.is_some()
    }

    /// It has certainly reached no session, and nobody asked for that.
    pub fn is_undelivered(&self) -> bool {
        self.transmission == Transmission::Refused && self.message.status == MessageStatus::Failed
    }

    pub fn needs_person(&self) -> bool {
        (self.is_undelivered() || self.message.status == MessageStatus::Unconfirmed)
            && !self.message.dismissed
    }

    pub fn envelope(&self) -> Option<EnvelopeKind> {
        match self.transmission {
            _ if !self.message.is_on_its_way() => None,
            _ if self.is_recalled => Some(EnvelopeKind::Recall),
            Transmission::Unsent | Transmission::Sent => Some(EnvelopeKind::Message),
            Transmission::Acknowledged | Transmission::Refused => Some(EnvelopeKind::Inquiry),
        }
    }

    /// The remote message that the recipient must have had first, so that a lost one isn't overtaken.
    pub fn follows<'a>(&self, open: impl IntoIterator<Item = &'a Self>) -> Option<&'a Self> {
        let is_ahead = |other: &&Self| {
            (other.message_kind, &other.to, &other.host) == (self.message_kind, &self.to, &self.host)
                && other.message.number < self.message.number
                && other.envelope() == Some(EnvelopeKind::Message)
        };
        open.into_iter().filter(is_ahead).max_by_key(|other| other.message.number)
    }

    pub fn note_transmission(&mut self) {
        if self.transmission == Transmission::Unsent {
            self.transmission = Transmission::Sent;
        }
    }

    /// Receipts come late, twice and out of order.
    pub fn take_receipt(&mut self, receipt: Receipt, now: Timestamp) {
        use MessageStatus::*;
        let is_final = matches!(receipt.status, Answered | Failed | Cancelled);
        if !(self.message.is_on_its_way() || (self.message.status == Unconfirmed && is_final)) {
            return;
        }
        self.transmission =
            if receipt.is_refusal { Transmission::Refused } else { Transmission::Acknowledged };
        self.is_recalled &= receipt.status == Queued;
        self.message.dismissed |= receipt.is_dismissed && receipt.status == Unconfirmed;
        self.message.reply = receipt.reply.map(Into::into);
        self.move_to(receipt.status, receipt.detail, now);
    }

    /// Once it may have left, only the recipient can withdraw it.
    pub fn unsend(&mut self, now: Timestamp) -> Result<(), Refusal> {
        match (self.message.status, self.transmission) {
            _ if self.needs_person() => self.message.dismissed = true,
            (MessageStatus::Queued, Transmission::Unsent) => {
                self.move_to(MessageStatus::Cancelled, Some("withdrawn".to_owned()), now)
            }
            (MessageStatus::Queued, _) => self.is_recalled = true,
            (status, _) => return Err(Refusal::AlreadyOut(self.message.id.clone(), status)),
        }
        Ok(())
    }

    /// The session that asked has now been told of any refusal, and will say so if it matters.
    pub fn note_reply_handed_back(&mut self) {
        (self.reply_to, self.message.dismissed) = (None, self.transmission == Transmission::Refused);
    }

    /// Its sender has been told in person, so the inbox needn't, and its key is free for another try.
    pub fn note_refusal_told(&mut self) {
        (self.message.dismissed, self.message.key) = (true, None);
    }

    pub fn expires_at(&self) -> Option<Timestamp> {
        let is_unheard = matches!(self.transmission, Transmission::Unsent | Transmission::Sent);
        (is_unheard && self.message.is_on_its_way())
            .then(|| after(self.message.queued_at, REMOTE_MESSAGE_TTL))
    }

    /// It has a reply to deliver, or has gone unacknowledged for too long.
    pub fn is_due(&self, now: Timestamp) -> bool {
        (self.reply_to.is_some() && !self.message.is_on_its_way())
            || self.expires_at().is_some_and(|at| at <= now)
    }

    pub fn expire(&mut self, now: Timestamp) {
        if self.expires_at().is_some_and(|at| at <= now) {
            let days = REMOTE_MESSAGE_TTL.as_secs() / 86_400;
            self.give_up(&format!("{} didn't acknowledge it in {days} days", self.host), now);
        }
    }

    /// Only one that never left is known not to have arrived.
    pub fn give_up(&mut self, why: &str, now: Timestamp) {
        let status = match self.transmission {
            _ if !self.message.is_on_its_way() => return,
            Transmission::Unsent | Transmission::Refused => {
                self.transmission = Transmission::Refused;
                MessageStatus::Failed
            }
            Transmission::Sent | Transmission::Acknowledged => MessageStatus::Unconfirmed,
        };
        self.move_to(status, Some(why.to_owned()), now);
    }

    pub fn event(&self) -> Event {
        let Message { id, status, detail, .. } = self.message.clone();
        Event::RemoteMessage { id, to: self.address(), status, detail }
    }

    pub fn incident(&self) -> Option<Incident> {
        let headline = match self.message.status {
            MessageStatus::Failed => "didn't get a message",
            _ => "may have missed a message",
        };
        let detail = self.message.detail.clone().unwrap_or_default();
        let news = IncidentDetail::new(IncidentKind::Unconfirmed, headline, detail, self.message.changed_at);
        self.needs_person().then(|| Incident { key: self.message.id.0.clone(), news: Some(news) })
    }

    fn move_to(&mut self, status: MessageStatus, detail: Option<String>, now: Timestamp) {
        if std::mem::replace(&mut self.message.status, status) != status {
            self.message.changed_at = now;
        }
        self.message.detail = detail;
    }
}
