//! Why the coordinator turns a request down.

use std::path::PathBuf;

use crate::fleet::RemoteMessageKind;
use crate::jobs::JobRefusal;
use crate::model::{
    ActionKind, Advice, BadName, Denial, Goal, MessageId, MessageStatus, Owner, Reason, Refusal, State,
    advice,
};
use crate::session::Session;
use crate::teams::ChainError;

/// Each is a whole sentence.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("{name} {refusal}{advice}")]
    BySession { name: String, refusal: Refusal, advice: String },
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error("the session was removed")]
    Removed,
    #[error(transparent)]
    BadName(#[from] BadName),
    #[error("{}", self.advice())]
    NameTaken(String),
    #[error("that conversation is the session {0}; use that, or remove it first")]
    ConversationTaken(String),
    #[error("the time to stop at has passed")]
    StopTimePassed,

    #[error("the text is empty")]
    EmptyText,
    #[error(
        "a command is a slash and a name of up to {longest} bytes, such as /compact, and then any arguments; \
         other text, a shell's `!` too, can only be sent as a message"
    )]
    NotACommand { longest: usize },
    #[error("a command takes no attachments; name a file in its arguments, or send it in a message first")]
    CommandWithFiles,
    #[error("the text is over the limit of {} KiB; put it in a file and name that", .limit >> 10)]
    TextTooLong { limit: usize },
    #[error("the {field} is over the limit of {} KiB", .limit >> 10)]
    NoteTooLong { field: &'static str, limit: usize },
    #[error("a message's key must have 1 to {longest} bytes")]
    BadKey { longest: usize },
    #[error("the key {key:?} is message {message}, which has other text")]
    KeyReused { key: String, message: MessageId },
    #[error("there is no message {:?}; `dogwatch messages NAME` lists them", .0.0)]
    NoMessage(MessageId),
    #[error("message {0} is already {1}")]
    MessageClosed(MessageId, MessageStatus),

    #[error("message {0} is not one to a team")]
    NotAnAsk(MessageId),
    #[error("the chain {}->{to} {impasse}", .chain.join("->"))]
    Chain { chain: Vec<String>, to: String, impasse: ChainError },
    #[error("{}", self.advice())]
    TeamChanged { lane: String, agent: String, directory: PathBuf },
    #[error("{}", self.advice())]
    LaneDown { lane: String, state: State, detail: Option<String>, can_retry: bool },
    /// With a sentence that names them.
    #[error("{0}")]
    SeveralConversations(String),

    #[error("the name before @{host} must have 1 to {longest} bytes")]
    BadAddress { host: String, longest: usize },
    #[error("{limit} messages to {host} are open, which is the limit")]
    OutboxFull { host: String, limit: usize },
    #[error("{host} can't be written to: {why}")]
    Incompatible { host: String, why: String },
    #[error("{host} can't be reached: {why}")]
    NeverHeard { host: String, why: String },
    #[error("{host} doesn't accept \"{kind}\"; its config would need that in [fleet] accept")]
    NotAccepted { host: String, kind: RemoteMessageKind },
    #[error("as JSON the text is over the hub's limit of {} KiB", .limit >> 10)]
    TooLargeForHub { limit: usize },
    #[error("its sender is not a person, a team or a session")]
    BadSender,

    #[error(transparent)]
    Job(#[from] JobRefusal),

    /// The daemon met this while it looked something up.
    #[error("{1}")]
    Reported(RejectionKind, String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RejectionKind {
    Invalid,
    NotFound,
    Conflict,
    Forbidden,
    /// A conflict that passes by itself.
    Busy,
    /// The database or the disk failed.
    Unavailable,
    /// Nothing was sent to the other host.
    Unreachable,
}

impl Rejection {
    /// `way_around` says how to start the session's agent so that its vendor's daemon doesn't run it.
    pub fn by_session(session: &Session, refusal: Refusal, way_around: Option<&str>) -> Self {
        let wanted = match refusal {
            Refusal::Denied(denial) => return Self::Denied(denial),
            Refusal::Shared => Some("stopped and restarted"),
            Refusal::ManagedElsewhere(_) if session.run.is_owned_by(Owner::Vendor) => Some("adopted"),
            _ => None,
        };
        let advice = wanted
            .zip(way_around)
            .map(|(wanted, way)| format!(". For a session that can be {wanted}, {way}"));
        Self::BySession { name: session.name.clone(), refusal, advice: advice.unwrap_or_default() }
    }

    pub(super) fn lane_down(lane: &Session) -> Self {
        let state = if matches!(lane.goal(), Goal::Rest(_)) { State::Stopped } else { lane.status.state };
        let can_retry = state == State::Failed && lane.status.reason != Some(Reason::RetryCap);
        Self::LaneDown { lane: lane.name.clone(), state, detail: lane.detail(), can_retry }
    }

    /// The sentence, with any command that it suggests as data.
    pub fn advice(&self) -> Advice {
        match self {
            Self::NameTaken(name) => {
                advice![
                    format!("the name {name} is taken; choose another, or "),
                    ActionKind::Remove.on(name),
                    " first"
                ]
            }
            Self::TeamChanged { lane, agent, directory } => advice![
                format!("{lane} is a conversation with {agent} in {}", directory.display()),
                ", and its team has changed since; ",
                ActionKind::StopAndRemove.on(lane),
                " or session_reboot makes way for a new one",
            ],
            Self::LaneDown { lane, state, detail, can_retry } => advice![
                format!("{lane} is {state}"),
                detail.as_ref().map(|detail| format!(" ({detail})")),
                if *can_retry { "; team_wake tries again, as does " } else { "; a person can run " },
                ActionKind::Resume.on(lane),
            ],
            _ => self.to_string().into(),
        }
    }

    pub fn kind(&self) -> RejectionKind {
        match self {
            Self::BySession { refusal, .. } if refusal.is_transient() => RejectionKind::Busy,
            Self::BySession { .. }
            | Self::NameTaken(_)
            | Self::ConversationTaken(_)
            | Self::KeyReused { .. }
            | Self::MessageClosed(..)
            | Self::Chain { .. }
            | Self::TeamChanged { .. }
            | Self::LaneDown { .. }
            | Self::SeveralConversations(_)
            | Self::OutboxFull { .. }
            | Self::Incompatible { .. } => RejectionKind::Conflict,
            Self::BadName(_)
            | Self::StopTimePassed
            | Self::EmptyText
            | Self::NotACommand { .. }
            | Self::CommandWithFiles
            | Self::TextTooLong { .. }
            | Self::NoteTooLong { .. }
            | Self::BadKey { .. }
            | Self::NotAnAsk(_)
            | Self::BadAddress { .. }
            | Self::TooLargeForHub { .. }
            | Self::BadSender => RejectionKind::Invalid,
            Self::Denied(_) | Self::NotAccepted { .. } => RejectionKind::Forbidden,
            Self::Removed | Self::NoMessage(_) => RejectionKind::NotFound,
            Self::NeverHeard { .. } => RejectionKind::Unreachable,
            Self::Job(JobRefusal::NoJob(_)) => RejectionKind::NotFound,
            Self::Job(refusal) if refusal.is_about_input() => RejectionKind::Invalid,
            Self::Job(_) => RejectionKind::Conflict,
            Self::Reported(kind, _) => *kind,
        }
    }

    /// The same request may be taken after a while.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind(), RejectionKind::Busy | RejectionKind::Unavailable)
    }
}
