//! What a person or another session can ask for.

use super::answer::Answer;
use super::attached_file::AttachedFile;
use super::caps::Caps;
use super::handoff::Handoff;
use super::ids::{ConversationId, MessageId, RequestId, SessionId};
use super::message::{RemoteOrigin, Sender};
use super::status::WorkStatus;
use super::worktree::WorktreeOrder;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Send {
        text: String,
        attachments: Vec<AttachedFile>,
        key: Option<String>,
        sender: Sender,
    },
    /// Queues a command of the agent's own, such as `/compact`.
    SendCommand {
        text: String,
        key: Option<String>,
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
    /// The same, and then removes it. `successor` is the session that is to take its place.
    Retire {
        successor: Option<SessionId>,
    },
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
    /// Ends its agent, and has another go on with the work.
    HandOff(Handoff),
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
            Self::Send { .. } | Self::SendCommand { .. } | Self::Ask { .. } | Self::Relay(_) => {
                CommandKind::Sends
            }
            Self::Answer { .. } | Self::Interrupt => CommandKind::Types,
            Self::Stop | Self::Sleep | Self::Cut | Self::Retire { .. } => CommandKind::Ends,
            Self::Resume | Self::Restart | Self::HandOff(_) => CommandKind::Starts,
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
