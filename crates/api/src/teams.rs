//! Teams, their lanes and the pool.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::enums::{HealthStatus, Permissions, Reason, State};
use crate::schema::DateTime;
use crate::{Message, Session};

/// The name of a caller that is not a team.
pub const USER: &str = "user";

/// A team as it is configured, without its arguments, which can hold keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Team {
    pub name: String,
    pub path: PathBuf,
    pub agent: String,
    pub description: String,
    pub permissions: Permissions,
    pub idle_timeout: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pair {
    pub from: String,
    pub to: String,
}

/// Who a request says that it is from.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Claim {
    /// A team. Inside a session it can only be that session's own.
    pub from: Option<String>,
    /// The caller is an agent, even if it is in no session and names no team.
    pub by_agent: bool,
}

/// Who the daemon takes a request to be from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Caller {
    /// A team, `user`, or `session:NAME` for a session in no team's directory.
    pub from: String,
    /// The id of the session that it is inside.
    pub session: Option<String>,
    pub is_lane: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewAsk {
    pub text: String,
    pub key: Option<String>,
    /// 0 returns at once. Without it, the request waits for the reply.
    pub timeout_ms: Option<u64>,
    #[serde(flatten)]
    pub claim: Claim,
    /// The environment of a new lane, unless the caller is a session whose own is known.
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Collection {
    /// As for an ask.
    pub timeout_ms: Option<u64>,
}

/// An ask as it stands. Until its turn is over, `reply` is the text so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Exchange {
    pub message: Message,
    /// `None` only for a lane on another host that has not been heard of.
    pub lane: Option<Session>,
    /// The caller's session will get the reply as a message.
    pub will_be_delivered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LaneControl {
    Wake,
    Sleep,
    Interrupt,
    Reboot,
    Remove,
    Fork,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LaneOrder {
    #[serde(flatten)]
    pub claim: Claim,
    /// Puts a busy lane to sleep too, and cancels its asks.
    pub force: bool,
    /// As for an ask.
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pool {
    /// How many lanes have a process.
    pub processes: usize,
    pub max_processes: u32,
    pub lanes: Vec<Lane>,
    /// No daemon is keeping this up to date.
    pub stale: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lane {
    /// `from->to`, which is its session's name too.
    pub name: String,
    #[serde(flatten)]
    pub pair: Pair,
    pub pid: Option<u32>,
    pub state: State,
    pub reason: Option<Reason>,
    #[schemars(with = "DateTime")]
    pub since: Timestamp,
    pub health: HealthStatus,
    pub health_detail: Option<String>,
    pub conversation: Option<String>,
    pub queued: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HealthQuery {
    /// Repeats the pool this often, besides at each change.
    pub interval_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewNotification {
    pub text: String,
    #[serde(flatten)]
    pub claim: Claim,
}
