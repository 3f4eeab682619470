//! All that is remembered about a session.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::adoption::SessionAdoption;
use super::delivery::SessionDelivery;
use super::family::Family;
use super::handoff::SessionHandoff;
use super::history::SessionHistory;
use super::lane::Lane;
use super::lifecycle::SessionLifecycle;
use super::limits::SessionLimits;
use super::ownership::SessionOwnership;
use super::recovery::SessionRecovery;
use super::run::Run;
use super::wedge::SessionWedge;
use super::work::SessionWork;
use super::workspace::SessionWorkspace;
use crate::jobs::JobId;
use crate::model::{Caps, Cause, Health, Mode, RunNumber, SessionId, State, Status};

/// One conversation with one agent at a time, in one directory. It outlives its processes.
///
/// The public fields say what it is and where it stands. The others each belong to the folder of their name.
#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub id: SessionId,
    pub name: String,
    pub created_at: Timestamp,
    pub spec: Spec,
    pub options: SessionOptions,
    /// The machine that its processes are on.
    pub host: Option<String>,
    /// A name for whatever it shares its limits with. It holds no secret.
    pub account: Option<String>,
    pub status: Status,
    pub run: Run,
    pub lane: Option<Lane>,
    pub family: Family,
    pub(super) degradation: Option<Degradation>,
    pub(super) lifecycle: SessionLifecycle,
    pub(super) delivery: SessionDelivery,
    pub(super) limits: SessionLimits,
    pub(super) work: SessionWork,
    pub(super) wedge: SessionWedge,
    pub(super) workspace: SessionWorkspace,
    pub(super) history: SessionHistory,
    pub(super) handoff: SessionHandoff,
    pub(super) recovery: SessionRecovery,
    pub(super) adoption: SessionAdoption,
    pub(super) ownership: SessionOwnership,
}

/// Why a session isn't healthy. The first reason stays.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Degradation {
    pub cause: Cause,
    pub since: Option<Timestamp>,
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
    /// The job that it does or reviews.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<JobId>,
    /// The profile that its agent was started from, whose `fallback` applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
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
            options: SessionOptions::default(),
            host: None,
            account: None,
            status: Status { state: State::Starting, reason: None, since: now, until: None, overdue: false },
            run: Run::new(RunNumber::FIRST, now),
            lane: None,
            family: Family::default(),
            degradation: None,
            lifecycle: SessionLifecycle::new(),
            delivery: SessionDelivery::default(),
            limits: SessionLimits::default(),
            work: SessionWork::new(),
            wedge: SessionWedge::default(),
            workspace: SessionWorkspace::default(),
            history: SessionHistory::new(),
            handoff: SessionHandoff::default(),
            recovery: SessionRecovery::default(),
            adoption: SessionAdoption::default(),
            ownership: SessionOwnership::default(),
        }
    }

    pub fn fork_name(&self) -> String {
        format!("{}-fork", self.name.replace("->", "-to-"))
    }

    pub fn can_take_replies(&self) -> bool {
        !self.is_only_watched() && !self.has_no_reachable_terminal() && !self.run.capabilities.is_plain
    }

    pub fn health(&self) -> Health {
        if self.degradation.is_some() { Health::Degraded } else { Health::Ok }
    }

    pub fn degraded(&self) -> Option<&Cause> {
        self.degradation.as_ref().map(|it| &it.cause)
    }

    pub fn degraded_at(&self) -> Option<Timestamp> {
        self.degradation.as_ref()?.since
    }
}
