//! What a host does with an envelope from another.

use super::{EnvelopeKind, Receipt};
use crate::model::{Message, MessageId, MessageStatus};

/// What a host has on record about a remote message.
#[derive(Clone, Debug, PartialEq)]
pub enum Arrival {
    Taken(Box<Message>),
    /// Its message has gone with its session, or with age.
    Forgotten,
    Refused(String),
    Recalled,
}

/// How an envelope fits this host's records.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EnvelopeMatch {
    pub is_for_these_records: bool,
    /// The remote message before it, if any, has made way.
    pub is_in_turn: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EnvelopeAction {
    /// Queue its message, or else record why not.
    Take,
    /// Record its recall, so that a copy still on its way is never taken.
    RecordRecall,
    Withdraw(MessageId),
    Answer(Receipt),
    /// An earlier remote message is missing. Its sender repeats both.
    Ignore,
}

impl EnvelopeAction {
    pub fn of(kind: EnvelopeKind, arrival: Option<&Arrival>, fit: EnvelopeMatch) -> Self {
        let unknown = |why: &str| Self::Answer(Receipt::bare(MessageStatus::Unconfirmed, why, false));
        match (kind, arrival) {
            (EnvelopeKind::Recall, Some(Arrival::Taken(message)))
                if message.status == MessageStatus::Queued =>
            {
                Self::Withdraw(message.id.clone())
            }
            (_, Some(arrival)) => Self::Answer(arrival.receipt()),
            _ if !fit.is_for_these_records => {
                unknown("its host has lost its records since, or a name has passed to another machine")
            }
            (EnvelopeKind::Inquiry, None) => unknown("its host acknowledged it, and has no record of it now"),
            (EnvelopeKind::Recall, None) => Self::RecordRecall,
            (EnvelopeKind::Message, None) if fit.is_in_turn => Self::Take,
            (EnvelopeKind::Message, None) => Self::Ignore,
        }
    }
}

impl Arrival {
    /// Whether the remote messages before it have come too. A recall can overtake them.
    pub fn makes_way(&self) -> bool {
        *self != Self::Recalled
    }

    pub fn receipt(&self) -> Receipt {
        match self {
            Self::Taken(message) => Receipt {
                status: message.status,
                detail: message.detail.clone(),
                reply: message.reply.as_deref().map(str::to_owned),
                is_refusal: false,
                is_dismissed: message.dismissed,
            },
            Self::Forgotten => {
                let why = "it was queued, and its session or its record has since been removed";
                Receipt::bare(MessageStatus::Unconfirmed, why, false)
            }
            Self::Refused(why) => Receipt::bare(MessageStatus::Failed, why, true),
            Self::Recalled => Receipt::bare(MessageStatus::Cancelled, "withdrawn", true),
        }
    }
}

impl Receipt {
    fn bare(status: MessageStatus, detail: &str, is_refusal: bool) -> Self {
        Self { status, detail: Some(detail.to_owned()), reply: None, is_refusal, is_dismissed: false }
    }
}
