//! All that is remembered about a session. The store keeps this form, so new fields need defaults.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::status::words;
use crate::{
    Action, Ask, Cause, ConversationId, Evidence, Message, MessageStatus, Mode, ProcessId, PromptBox, Reason,
    RequestId, RunNumber, Sender, SessionId, State, Status, Task, TurnEnd, Usage, WriteId,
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

/// One launch. All evidence lives here, so a new run starts with none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub number: RunNumber,
    /// Whether it continues the session's conversation.
    pub resumes: bool,
    pub automatic: bool,
    /// The launch grace counts from here: the launch, or the end of a dialog before the check-in.
    pub grace_from: Timestamp,
    pub holder: Option<ProcessId>,
    pub agent: Option<ProcessId>,
    pub checked_in: Option<Timestamp>,
    /// A probe after the check-in found it alone in its conversation.
    pub vetted: bool,
    pub evidence: Evidence,
    /// The agent has been at work since its history last ended a turn.
    pub unsaved_work: bool,
    /// Since when it has worked on after its turn completed, without going idle.
    pub working_past_turn: Option<Timestamp>,
    pub prompt_box: PromptBox,
    pub request: Option<Request>,
    pub control: Option<Control>,
    /// We interrupted this turn, so a prompt that it hands back is ours to clear.
    pub interrupted: bool,
    /// The last turn's failure, while it stands in the way of the next.
    pub obstacle: Option<Obstacle>,
    /// Since when the history has held a prompt that this run's agent knows nothing of.
    pub stranger_seen: Option<Timestamp>,
    pub leaving: bool,
    pub suspended: bool,
    pub doubt: Option<Doubt>,
    pub phase: Phase,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub ask: Ask,
    pub since: Timestamp,
    pub answered_at: Option<Timestamp>,
    /// An earlier request for the same thing, whose answer changed nothing.
    pub repeats: Option<RequestId>,
}

/// A write other than a prompt, until the holder has taken it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Control {
    pub write: WriteId,
    pub action: Action,
    pub offered: bool,
    pub declined_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obstacle {
    pub cause: Cause,
    pub until: Option<Timestamp>,
}

/// A reason not to trust what the run's sources last said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub cause: Cause,
    pub since: Timestamp,
    pub probed_at: Timestamp,
    pub progress: u64,
    pub progressed_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Live,
    /// dogwatch is ending it.
    Ending {
        cause: Cause,
        /// When the last try failed, if no other is under way.
        failed_at: Option<Timestamp>,
    },
    Over(Aftermath),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aftermath {
    pub cause: Cause,
    pub at: Timestamp,
    pub stage: Stage,
    /// Why the conversation may not be free.
    pub doubt: Option<Cause>,
    /// Another process has had the conversation, so it is no longer ours to resume unasked.
    pub taken_over: bool,
}

/// The way from the end of one run to the start of the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Clearing,
    Inspecting,
    /// Clearing or inspecting didn't settle it, and will be tried again.
    Stuck {
        tried_at: Timestamp,
    },
    /// For the backoff to pass, or for a guard to lift.
    Waiting {
        guard: Option<Guard>,
    },
    Resting,
    Failed(Cause),
}

words! {
    /// Why a dead session is left as it is.
    Guard {
        AutoOff = "auto_off",
        DryRun = "dry_run",
        ExcludedDirectory = "excluded_directory",
        OutsideWindow = "outside_window",
        OpenElsewhere = "open_elsewhere",
        RetryCap = "retry_cap",
    }
}

impl Guard {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::AutoOff => "automatic resumes are off",
            Self::DryRun => "it would be, but recovery.resume is dry-run",
            Self::ExcludedDirectory => "its directory is in recovery.exclude",
            Self::OutsideWindow => "it died longer ago than recovery.window",
            Self::OpenElsewhere => "another process has opened the conversation",
            Self::RetryCap => "recovery.max_attempts is used up",
        }
    }
}

impl Run {
    pub(crate) fn new(number: RunNumber, now: Timestamp) -> Self {
        Self {
            number,
            resumes: false,
            automatic: false,
            grace_from: now,
            holder: None,
            agent: None,
            checked_in: None,
            vetted: false,
            evidence: Evidence::none(now),
            unsaved_work: false,
            working_past_turn: None,
            prompt_box: PromptBox::Unseen,
            request: None,
            control: None,
            interrupted: false,
            obstacle: None,
            stranger_seen: None,
            leaving: false,
            suspended: false,
            doubt: None,
            phase: Phase::Live,
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over(_))
    }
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
