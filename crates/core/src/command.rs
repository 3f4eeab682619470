//! What a person or another session can ask for, and why it may be refused.

use crate::{
    Answer, Cap, Caps, ConversationId, MessageId, MessageStatus, RemoteOrigin, RequestId, Sender, SessionId,
    State, WorkStatus, WorktreeOrder,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Send {
        text: String,
        key: Option<String>,
        sender: Sender,
    },
    /// For a lane. With `reply_to`, nobody waits, and that session is to get the reply.
    Ask {
        ask: Relayed,
        reply_to: Option<SessionId>,
    },
    /// A message from another host.
    Relay(Relayed),
    /// For the session that asked. It waits in the queue even while nothing can be typed there.
    Reply(Relayed),
    /// Changes who is to get the reply to an ask as a message.
    RouteReply(MessageId, Option<SessionId>),
    /// The conversation that an unstarted lane is to go on with, or a sentence that names several.
    TakeOver(Result<Option<ConversationId>, String>),
    /// Puts a lane to sleep whatever it is doing, and cancels the messages that it has.
    Cut,
    /// A lane's next process will have other arguments.
    Outdate,
    Unsend(MessageId),
    Answer {
        request: Option<RequestId>,
        answer: Answer,
    },
    Interrupt,
    Stop,
    Resume,
    Restart,
    Sleep,
    /// Does nothing to a session that isn't asleep.
    Wake,
    Mark {
        task: WorkStatus,
        note: Option<String>,
        by: Sender,
    },
    /// Its environment has been replaced, and with it perhaps its account.
    Account(Option<String>),
    Caps(Caps),
    Orchestrator(bool),
    Adopt,
    Release,
    Rename(String),
    Auto(bool),
    /// Forgets a session that has no process. Work in its worktree may still call that off.
    Remove(WorktreeOrder),
}

/// What a command would do to the agent, which decides whether a watched session takes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CommandKind {
    Sends,
    /// Other than a message.
    Types,
    Ends,
    Starts,
    Adopts,
    /// Nothing, while it is only watched.
    Records,
}

impl Command {
    pub(crate) fn kind(&self) -> CommandKind {
        match self {
            Self::Send { .. } | Self::Ask { .. } | Self::Relay(_) => CommandKind::Sends,
            Self::Answer { .. } | Self::Interrupt => CommandKind::Types,
            Self::Stop | Self::Sleep | Self::Cut => CommandKind::Ends,
            Self::Resume | Self::Restart => CommandKind::Starts,
            Self::Adopt => CommandKind::Adopts,
            Self::Reply(_)
            | Self::RouteReply(..)
            | Self::TakeOver(_)
            | Self::Outdate
            | Self::Unsend(_)
            | Self::Wake
            | Self::Mark { .. }
            | Self::Account(_)
            | Self::Caps(_)
            | Self::Orchestrator(_)
            | Self::Release
            | Self::Remove(_)
            | Self::Rename(_)
            | Self::Auto(_) => CommandKind::Records,
        }
    }
}

/// A message between teams, or between hosts.
#[derive(Clone, Debug, PartialEq)]
pub struct Relayed {
    pub text: String,
    pub key: Option<String>,
    pub sender: Sender,
    pub chain: Vec<String>,
    pub remote_origin: Option<RemoteOrigin>,
}

/// Each reads as the rest of a sentence that starts with the session's name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "already has {0} open messages, which is the limit; wait, or withdraw some with `dogwatch unsend`"
    )]
    QueueFull(usize),
    #[error("has had the {0} asks that pool.asks_per_minute allows; wait, or put more in each")]
    AskedTooOften(u32),
    #[error("is a lane, and is named for its teams")]
    IsLane,
    #[error("has no queued message {0}")]
    NotQueued(MessageId),
    #[error("can't give back message {0}, which is already {1}; `dogwatch interrupt` ends its turn")]
    AlreadyOut(MessageId, MessageStatus),
    #[error("is {0}, and has no request that can be answered here; `dogwatch inbox` lists what waits")]
    NothingAsked(State),
    #[error("is now waiting on request {pending}, not {given}; read it with `dogwatch inbox` first")]
    OtherRequest { given: RequestId, pending: RequestId },
    #[error("already has an answer to request {0} on its way")]
    AlreadyAnswered(RequestId),
    #[error("can't take that answer: {0}")]
    UnfitAnswer(String),
    #[error("can't be reached just now; `dogwatch why` says more")]
    OutOfReach,
    #[error("is {0}, and only an idle or limited session can sleep")]
    NotIdle(State),
    #[error("was found, and is only watched until `dogwatch adopt`")]
    OnlyWatched,
    #[error("was started by dogwatch, and only a found session is adopted or released")]
    NotFound,
    #[error("is run by {0}, and is left to it; `dogwatch fork` gives you a copy")]
    ManagedElsewhere(&'static str),
    #[error(
        "ended before its flags and environment were seen; `dogwatch resume --refresh-env` uses this shell's"
    )]
    SettingsUnknown,
    #[error("is open in a process that dogwatch didn't start, and is only watched until that ends")]
    Visited,
    #[error(
        "shares the agent's own daemon with other conversations, and can't be ended alone; `dogwatch interrupt` ends its turn, and `dogwatch release` leaves it to that daemon"
    )]
    Shared,
    #[error("has no process whose flags and environment can be read")]
    Untied,
    #[error("is in no tmux pane, so nothing can be typed into it; `dogwatch restart` moves it into a holder")]
    NoPane,
    #[error("is held: {0}; give {flag} a higher value, or `none`", flag = .1.flag())]
    OverCap(String, Cap),
    /// Unlike the others, a whole sentence.
    #[error(transparent)]
    Denied(#[from] crate::Denial),
    #[error("can't sleep while {0}")]
    WouldLose(&'static str),
    #[error("is running; stop it first, or add --force")]
    Running,
    #[error("is running, and would only be found again")]
    WouldBeFoundAgain,
    #[error("is being removed")]
    BeingRemoved,
    #[error("has its directory in a worktree that is being removed; try again once that is over")]
    WorktreeBeingRemoved,
}

impl Refusal {
    /// The same command will be taken after a while.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::QueueFull(_) | Self::AskedTooOften(_) | Self::BeingRemoved | Self::WorktreeBeingRemoved
        )
    }
}
