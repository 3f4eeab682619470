//! All that is remembered about a session. The store keeps this form, so new fields need defaults.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Allowance, Backlog, Caps, Cause, ConversationId, EndedRun, Escalation, Family, Health, Lane, Limit,
    Marking, Message, MessageId, MessageStatus, Mode, Origin, Pane, Phase, Prompting, Reason, Removal,
    Request, Run, RunNumber, Sender, SessionId, Stage, Stall, State, Status, Tracking, TurnEnd, Unpriced,
    Usage, WorkStatus,
};

/// One conversation with one agent in one directory. It outlives its processes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    pub name: String,
    pub created_at: Timestamp,
    pub spec: Spec,
    #[serde(default)]
    pub origin: Origin,
    /// Where a person ran it, for as long as it runs there or might return.
    #[serde(default)]
    pub pane: Option<Pane>,
    /// It was found too late for its flags and environment to be read.
    #[serde(default)]
    pub lacks_settings: bool,
    #[serde(default)]
    #[serde(rename = "orders")]
    pub options: SessionOptions,
    #[serde(default)]
    pub lane: Option<Lane>,
    #[serde(default, skip_serializing_if = "Family::is_empty")]
    pub family: Family,
    /// The machine that its processes are on.
    #[serde(default)]
    pub host: Option<String>,
    /// A name for whatever it shares its limits with. It holds no secret.
    #[serde(default)]
    pub account: Option<String>,
    /// As the agent last named it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub conversation: Option<ConversationId>,
    /// The conversation that its own is to begin as a copy of.
    #[serde(default)]
    pub forks: Option<ConversationId>,
    /// The conversation has been seen to hold a prompt, so it must never start again empty.
    pub has_history: bool,
    pub turn: Turn,
    pub status: Status,
    /// `None` is healthy. The first reason stays.
    pub degraded: Option<Cause>,
    /// Of the last time that it turned so.
    #[serde(default)]
    pub degraded_at: Option<Timestamp>,
    pub task: WorkStatus,
    #[serde(default)]
    pub marking: Option<Marking>,
    pub usage: Usage,
    #[serde(default)]
    pub unpriced: Unpriced,
    /// What `usage` lacks so far.
    #[serde(default)]
    pub backlog: Backlog,
    /// The start of the model's newest text.
    #[serde(default)]
    pub last_reply: Option<String>,
    pub goal: Goal,
    /// Whether dogwatch may act on it unasked.
    pub auto: bool,
    /// Automatic resumes since a run was last stable.
    pub attempts: u32,
    /// Its automatic resumes of about the last tick.
    #[serde(default)]
    pub resumed_at: Vec<Timestamp>,
    #[serde(default)]
    #[serde(rename = "rung")]
    pub escalation: Option<Escalation>,
    #[serde(default)]
    pub prompting: Prompting,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stall: Option<Stall>,
    #[serde(default)]
    pub limit: Option<Limit>,
    /// When the provider last showed that a limit was over.
    #[serde(default)]
    pub served_at: Option<Timestamp>,
    #[serde(default)]
    pub allowance: Allowance,
    #[serde(default, skip_serializing_if = "Tracking::is_empty")]
    pub tracking: Tracking,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removal: Option<Removal>,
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

/// How the person who started it wants it looked after.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionOptions {
    /// The higher goes first, after a limit or a reboot.
    pub priority: i32,
    pub until_done: bool,
    pub stop_at: Option<Timestamp>,
    pub caps: Caps,
    /// Whether its agent gets dogwatch's MCP server. `None` leaves that to the usual rule.
    pub mcp: Option<bool>,
    /// Config keys and their values, for this session alone.
    pub settings: BTreeMap<String, String>,
    /// Its agent may control all other sessions.
    pub is_orchestrator: bool,
    /// The sessions whose limits bind it. The last is the one whose agent started it.
    pub ancestors: Vec<SessionId>,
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
    /// None, until a message or a person wakes it.
    Sleep,
    /// Another, which takes up where a sleep left off.
    Wake,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    pub messages: u64,
    pub requests: u64,
    pub writes: u64,
}

impl Session {
    /// A session whose first run is about to be launched. Give it [`crate::Input::Created`], or
    /// [`crate::Input::Found`] if that run exists already.
    pub fn new(id: SessionId, name: String, spec: Spec, now: Timestamp) -> Self {
        Self {
            id,
            name,
            created_at: now,
            spec,
            origin: Origin::Started,
            pane: None,
            lacks_settings: false,
            options: SessionOptions::default(),
            lane: None,
            family: Family::default(),
            host: None,
            account: None,
            model: None,
            conversation: None,
            forks: None,
            has_history: false,
            turn: Turn::None,
            status: Status { state: State::Starting, reason: None, since: now, until: None, overdue: false },
            degraded: None,
            degraded_at: None,
            task: WorkStatus::InProgress,
            marking: None,
            usage: Usage::default(),
            unpriced: Unpriced::default(),
            backlog: Backlog::new(),
            last_reply: None,
            goal: Goal::Recover,
            auto: true,
            attempts: 0,
            resumed_at: Vec::new(),
            escalation: None,
            prompting: Prompting::default(),
            stall: None,
            limit: None,
            served_at: None,
            allowance: Allowance::default(),
            tracking: Tracking::default(),
            removal: None,
            run: Run::new(RunNumber::FIRST, now),
            counters: Counters::default(),
            messages: Vec::new(),
        }
    }

    pub fn fork_name(&self) -> String {
        format!("{}-fork", self.name.replace("->", "-to-"))
    }

    pub fn can_take_replies(&self) -> bool {
        !self.is_only_watched() && !self.is_out_of_sight() && !self.run.is_plain
    }

    pub fn next_message_id(&self) -> MessageId {
        MessageId(format!("{}-{}", self.id.short(), self.counters.messages + 1))
    }

    pub fn messages_with(&self, status: MessageStatus) -> impl DoubleEndedIterator<Item = &Message> {
        self.messages.iter().filter(move |message| message.status == status)
    }

    /// Without dogwatch's own prompts.
    pub fn queued(&self) -> usize {
        self.messages_with(MessageStatus::Queued).filter(|next| !next.sender.is_dogwatch()).count()
    }

    pub fn health(&self) -> Health {
        if self.degraded.is_some() { Health::Degraded } else { Health::Ok }
    }

    /// The message that a driver should look for in the agent's history.
    pub fn awaiting_receipt(&self) -> Option<&Message> {
        let sent = self.messages_with(MessageStatus::Sent).next();
        sent.or_else(|| self.messages_with(MessageStatus::Unconfirmed).rfind(|late| late.delivery.is_some()))
    }

    pub(crate) fn has_ambiguous_message(&self) -> bool {
        self.messages_with(MessageStatus::Sent)
            .filter_map(|sent| sent.delivery.as_ref())
            .any(|tried| tried.ambiguous)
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

    /// A cut turn is taken up before anything else, and a nudge comes after everything.
    pub fn next_message(&self) -> Option<&Message> {
        let place = |message: &&Message| match message.sender {
            Sender::Reorientation | Sender::Continuation => (0, message.number),
            Sender::Person | Sender::Session(_) | Sender::Team(_) | Sender::Forge => (1, message.number),
            Sender::Nudge => (2, message.number),
        };
        let is_free = |message: &&Message| !message.sender.is_dogwatch() || self.prompting.held.is_none();
        self.messages_with(MessageStatus::Queued).filter(is_free).min_by_key(place)
    }

    /// The message that the agent may have handed back into its prompt box.
    pub fn returnable(&self) -> Option<&Message> {
        self.in_flight()
            .or_else(|| self.messages_with(MessageStatus::Queued).find(|message| message.withdrawn))
            .or(self.run.being_erased.as_deref())
    }

    /// A message is in its turn, or is about to go out.
    pub fn has_work_coming(&self) -> bool {
        let is_nudged_soon = self.is_due_a_nudge() && !self.run.has_background_work;
        self.in_flight().is_some()
            || is_nudged_soon
            || (self.next_message().is_some() && self.hold().is_none())
    }

    pub fn is_being_interrupted(&self) -> bool {
        let is_cut = self.run.interrupted || self.turn == Turn::Over(TurnEnd::Interrupted);
        (is_cut && matches!(self.status.state, State::Working | State::NeedsInput))
            || self.ignores_interrupt()
    }

    /// The turn that it was told to end goes on, whatever state that puts it in.
    pub fn ignores_interrupt(&self) -> bool {
        self.run.interrupted && self.run.phase == Phase::Live && self.run.is_in_a_turn()
    }

    /// No other run is to follow this one for now.
    pub fn is_to_rest(&self) -> bool {
        matches!(self.goal, Goal::Rest(_) | Goal::Sleep)
    }

    /// It has no process, and a message wouldn't bring one.
    pub fn is_left_down(&self) -> bool {
        let is_barred = |ended: &EndedRun| match ended.stage {
            Stage::Failed(_) => true,
            Stage::Waiting { guard } => guard.is_some() && !ended.admitted,
            Stage::Clearing
            | Stage::Inspecting
            | Stage::Stuck { .. }
            | Stage::AwaitingSlot
            | Stage::Resting => false,
        };
        matches!(self.goal, Goal::Rest(_))
            || matches!(&self.run.phase, Phase::Over(ended) if is_barred(ended))
    }

    /// No process of its own is left or on its way.
    pub fn is_settled(&self) -> bool {
        match &self.run.phase {
            Phase::Live | Phase::Ending { .. } => false,
            Phase::Over(after) => !matches!(after.stage, Stage::Clearing | Stage::Inspecting),
        }
    }
}
