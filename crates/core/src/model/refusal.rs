//! Why a command is refused.

use super::caps::Cap;
use super::ids::{MessageId, RequestId};
use super::message::MessageStatus;
use super::name::as_typed;
use super::status::State;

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
    Denied(#[from] Denial),
    #[error("can't sleep while {0}")]
    WouldLose(&'static str),
    #[error("can't be handed off: {0}")]
    NoHandoff(&'static str),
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

/// Why an agent may not. Each is a whole sentence.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Denial {
    #[error("only a person can {to}, and this call comes from inside the session {agent}")]
    PersonOnly { to: &'static str, agent: String },
    #[error("{0} can't restart itself, or control itself in another way; only a person can")]
    Itself(String),
    #[error(
        "only a person or an orchestrator can {to} {target}, since {agent} didn't start it; \
         see `dogwatch run --orchestrator`"
    )]
    NotItsOwn { to: &'static str, target: String, agent: String },
    #[error("{target} {why}; a person can run `dogwatch resume {}`", as_typed(.target))]
    LeftToPerson { target: String, why: &'static str },
    #[error("only a person can remove {0}, since its limits bind other work too")]
    WouldLiftLimits(String),
    #[error("only a person can remove {0}, since a person's message waits in its queue")]
    WouldDiscardMessage(String),
    #[error("{agent} can't start a session, since {why}")]
    CannotStart { agent: String, why: String },
    #[error(
        "a session that {agent} starts gets its own {what}, never others; only a person can choose them{}",
        if *.has_profile { ", or put them in a profile" } else { "" }
    )]
    NotItsOwnSettings { agent: String, what: &'static str, has_profile: bool },
    #[error(
        "a session that {0} starts runs in its own directory, in a worktree of its repository or in an empty folder; \
         only a person or an orchestrator can choose another, so ask a team for work there"
    )]
    NotItsDirectory(String),
    #[error(
        "only a person can give --unattended; without it, a session that {0} starts gets its own permissions"
    )]
    NotItsOwnPermissions(String),
}
