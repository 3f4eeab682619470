//! All that is remembered about a session.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::family::Family;
use super::lane::Lane;
use super::lifecycle::Goal;
use super::limits::{Allowance, Limit, Unpriced};
use super::ownership::Stall;
use super::run::Run;
use super::turn::Turn;
use super::wedge::Escalation;
use super::work::{Marking, Prompting};
use super::workspace::{Removal, Tracking};
use crate::model::{
    Backlog, Caps, Cause, ConversationId, Health, Message, Mode, Origin, Pane, RunNumber, SessionId, State,
    Status, Usage, WorkStatus,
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

    pub fn health(&self) -> Health {
        if self.degraded.is_some() { Health::Degraded } else { Health::Ok }
    }
}
