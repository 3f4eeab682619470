//! A prompt on its way to a session.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::attached_file::{AttachedFile, with_file_names, without_file_lines};
use super::ids::{MessageId, WriteId};
use super::slash_command::CommandEffect;
use super::words::words;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    /// Its place among the session's messages, from 1.
    pub number: u64,
    /// The sender's own name for it, which makes sending it again harmless.
    pub key: Option<String>,
    pub sender: Sender,
    /// As the agent gets it, with a line for each attached file.
    pub text: Arc<str>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<AttachedFile>,
    /// The text is a command of the agent's own. It is written once at most.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_command: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command_effect: Option<CommandEffect>,
    pub status: MessageStatus,
    /// Why it has that status, where that isn't plain.
    pub detail: Option<String>,
    /// The model's newest text in its turn. Final once the message is answered.
    pub reply: Option<Arc<str>>,
    pub queued_at: Timestamp,
    pub changed_at: Timestamp,
    pub delivery: Option<Delivery>,
    /// Its turn was cut, and the turn of dogwatch's next prompt will answer it.
    pub carried_over: bool,
    /// A person has seen that it is unconfirmed.
    pub dismissed: bool,
    /// It has failed, and neither its sender nor a person has heard of that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unanswered: bool,
    /// The agent took it out of the conversation again, though its record of it remains.
    #[serde(default)]
    pub withdrawn: bool,
    /// A try at these words has called tools. Should they go out again, the agent has forgotten that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_used_tools: bool,
    /// The teams whose asks led to it, the first caller first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "postmark")]
    pub remote_origin: Option<RemoteOrigin>,
}

words! {
    MessageStatus {
        Queued = "queued",
        Sent = "sent",
        /// In the agent's own durable history.
        Received = "received",
        Answered = "answered",
        Failed = "failed",
        Cancelled = "cancelled",
        /// It may or may not have arrived. It is never sent again.
        Unconfirmed = "unconfirmed",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    Person,
    Session(String),
    /// An agent, in a team's name.
    Team(String),
    /// dogwatch, after the end of a run cut a turn.
    Reorientation,
    /// dogwatch, after a wedge, an error or a limit ended a turn.
    Continuation,
    /// dogwatch, to an agent that stopped before its task was done.
    Nudge,
    /// dogwatch, with news of a pull request. It waits its turn like a person's message.
    Forge,
    /// dogwatch, with a job's work. It waits its turn too.
    Job,
    /// dogwatch, with the brief of a handoff. It goes before all others, and is kept like a person's message.
    Handoff,
}

impl Sender {
    pub fn is_dogwatch(&self) -> bool {
        matches!(self, Self::Reorientation | Self::Continuation | Self::Nudge)
    }

    /// What a prompt of dogwatch's own is for.
    pub fn purpose(&self) -> Option<&'static str> {
        match self {
            Self::Reorientation => Some("dogwatch tells it that its turn was cut"),
            Self::Continuation => Some("dogwatch tells it to continue"),
            Self::Nudge => Some("dogwatch nudges it to go on or to mark its task"),
            Self::Person | Self::Session(_) | Self::Team(_) | Self::Forge | Self::Job | Self::Handoff => None,
        }
    }
}

/// As the API spells it.
impl std::fmt::Display for Sender {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Person => f.write_str("user"),
            Self::Session(name) => write!(f, "session:{name}"),
            Self::Team(name) => write!(f, "team:{name}"),
            Self::Forge => f.write_str("forge"),
            Self::Job => f.write_str("job"),
            Self::Handoff => f.write_str("handoff"),
            Self::Reorientation | Self::Continuation | Self::Nudge => f.write_str("dogwatch"),
        }
    }
}

/// One try at handing a message to one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredDelivery", into = "StoredDelivery")]
pub struct Delivery {
    pub write: WriteId,
    pub written_at: Option<Timestamp>,
    pub ambiguity: Option<Ambiguity>,
}

/// Why a message's absence from the history would not prove that it had no effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ambiguity {
    /// Part of the history can't be read. The agent wasn't seen to act on the message.
    Unreadable,
    MayHaveActed,
}

#[derive(Serialize, Deserialize)]
struct StoredDelivery {
    write: WriteId,
    written_at: Option<Timestamp>,
    ambiguous: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_only_unreadable: bool,
}

impl From<StoredDelivery> for Delivery {
    fn from(StoredDelivery { write, written_at, ambiguous, is_only_unreadable }: StoredDelivery) -> Self {
        let ambiguity = if is_only_unreadable { Ambiguity::Unreadable } else { Ambiguity::MayHaveActed };
        Self { write, written_at, ambiguity: ambiguous.then_some(ambiguity) }
    }
}

impl From<Delivery> for StoredDelivery {
    fn from(Delivery { write, written_at, ambiguity }: Delivery) -> Self {
        let is_only_unreadable = ambiguity == Some(Ambiguity::Unreadable);
        Self { write, written_at, ambiguous: ambiguity.is_some(), is_only_unreadable }
    }
}

impl Message {
    pub fn queued(id: MessageId, number: u64, sender: Sender, text: String, now: Timestamp) -> Self {
        Self {
            id,
            number,
            key: None,
            sender,
            text: text.into(),
            attachments: Vec::new(),
            is_command: false,
            command_effect: None,
            status: MessageStatus::Queued,
            detail: None,
            reply: None,
            queued_at: now,
            changed_at: now,
            delivery: None,
            carried_over: false,
            dismissed: false,
            is_unanswered: false,
            withdrawn: false,
            has_used_tools: false,
            chain: Vec::new(),
            remote_origin: None,
        }
    }

    /// As its sender wrote it.
    pub fn own_text(&self) -> &str {
        without_file_lines(&self.text, &self.attachments)
    }

    /// As its sender wrote it, with the names of its files.
    pub fn shown_text(&self) -> String {
        with_file_names(self.own_text(), &self.attachments)
    }

    /// Whether the core still has anything to do with it.
    pub fn is_open(&self) -> bool {
        self.is_on_its_way() || self.needs_person()
    }

    pub(crate) fn needs_person(&self) -> bool {
        self.is_unanswered || (self.status == MessageStatus::Unconfirmed && !self.dismissed)
    }

    /// Whether it can still be answered.
    pub fn is_on_its_way(&self) -> bool {
        matches!(self.status, MessageStatus::Queued | MessageStatus::Sent | MessageStatus::Received)
    }

    /// Saved by the agent, and waiting for the end of the open turn.
    pub fn is_in_turn(&self) -> bool {
        self.status == MessageStatus::Received && !self.carried_over
    }

    /// Written or being written, and its turn isn't over.
    pub fn is_in_flight(&self) -> bool {
        self.status == MessageStatus::Sent || self.is_in_turn()
    }
}

/// On a message that came as a remote message. It is committed with the message, so no remote message makes two.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RemoteOrigin {
    pub host: String,
    #[serde(rename = "letter")]
    pub remote: String,
    /// The hub is told nothing of one that came another way.
    pub is_by_hub: bool,
}
