//! All that is remembered about a session. The store keeps this form, so new fields need defaults.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Cause, ConversationId, Message, MessageStatus, Mode, Phase, Reason, Request, Run, RunNumber, Sender,
    SessionId, Stage, State, Status, Task, TurnEnd, Usage,
};

/// One conversation with one agent in one directory. It outlives its processes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    pub name: String,
    pub created_at: Timestamp,
    pub spec: Spec,
    pub conversation: Option<ConversationId>,
    /// The conversation has been seen to hold a prompt, so it must never start again empty.
    pub has_history: bool,
    pub turn: Turn,
    pub status: Status,
    /// `None` is healthy. The first reason stays.
    pub degraded: Option<Cause>,
    pub task: Task,
    pub usage: Usage,
    pub goal: Goal,
    /// Whether dogwatch may act on it unasked.
    pub auto: bool,
    /// Automatic resumes since a run was last stable.
    pub attempts: u32,
    pub run: Run,
    pub counters: Counters,
    /// The open messages, oldest first. The store keeps them apart.
    #[serde(skip)]
    pub messages: Vec<Message>,
}

/// The launch settings that views may show. Arguments and environment can hold keys, and live in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub agent: String,
    pub mode: Mode,
    pub cwd: PathBuf,
}

/// The newest turn, by the agent's own history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    None,
    Open {
        in_tool: bool,
        /// When its newest step was read.
        moved_at: Timestamp,
        /// When that step was saved.
        saved_at: Timestamp,
    },
    Over(TurnEnd),
}

/// What is to follow the current run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// Another, if the guards allow.
    Recover,
    /// Another, because a person asked.
    Relaunch,
    Rest(Reason),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    pub messages: u64,
    pub requests: u64,
    pub writes: u64,
}

impl Session {
    /// A session whose first run is about to be launched. Give it [`crate::Input::Created`].
    pub fn new(id: SessionId, name: String, spec: Spec, now: Timestamp) -> Self {
        Self {
            id,
            name,
            created_at: now,
            spec,
            conversation: None,
            has_history: false,
            turn: Turn::None,
            status: Status { state: State::Starting, reason: None, since: now, until: None, overdue: false },
            degraded: None,
            task: Task::InProgress,
            usage: Usage::default(),
            goal: Goal::Recover,
            auto: true,
            attempts: 0,
            run: Run::new(RunNumber::FIRST, now),
            counters: Counters::default(),
            messages: Vec::new(),
        }
    }

    pub fn messages_with(&self, status: MessageStatus) -> impl DoubleEndedIterator<Item = &Message> {
        self.messages.iter().filter(move |message| message.status == status)
    }

    /// The message that a driver should look for in the agent's history.
    pub fn awaiting_receipt(&self) -> Option<&Message> {
        let sent = self.messages_with(MessageStatus::Sent).next();
        sent.or_else(|| self.messages_with(MessageStatus::Unconfirmed).rfind(|late| late.delivery.is_some()))
    }

    /// The newest message whose turn is not over.
    pub fn in_flight(&self) -> Option<&Message> {
        self.messages.iter().filter(|message| message.is_in_flight()).max_by_key(|message| message.number)
    }

    /// The request that a person can answer now.
    pub fn pending_request(&self) -> Option<&Request> {
        self.run
            .request
            .as_ref()
            .filter(|request| self.status.state == State::NeedsInput && request.answered_at.is_none())
    }

    /// The request whose answer the holder has taken, while the agent still shows it.
    pub fn answered_request(&self) -> Option<&Request> {
        self.run
            .request
            .as_ref()
            .filter(|request| request.answered_at.is_some() && self.run.control.is_none())
    }

    pub fn next_message(&self) -> Option<&Message> {
        self.messages_with(MessageStatus::Queued)
            .min_by_key(|next| (next.sender != Sender::Reorientation, next.number))
    }

    /// A message is in its turn, or is about to go out.
    pub fn has_work_coming(&self) -> bool {
        self.in_flight().is_some() || (self.next_message().is_some() && self.hold().is_none())
    }

    pub fn is_being_interrupted(&self) -> bool {
        (self.run.interrupted || self.turn == Turn::Over(TurnEnd::Interrupted))
            && matches!(self.status.state, State::Working | State::NeedsInput)
    }

    /// No process of its own is left or on its way.
    pub fn is_settled(&self) -> bool {
        match &self.run.phase {
            Phase::Live | Phase::Ending { .. } => false,
            Phase::Over(after) => !matches!(after.stage, Stage::Clearing | Stage::Inspecting),
        }
    }
}
