//! Other hosts, and what passes between them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Team;
use crate::schema::DateTime;

/// Of all that hosts say to each other. Adding a field or a word doesn't change it, and only equals work together.
pub const HOSTS_PROTOCOL: u32 = 1;
/// Makes a request one for another host, as `name@host` in its path does.
pub const HOST_HEADER: &str = "dogwatch-host";

/// A host's own entry is its heartbeat too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Host {
    pub name: String,
    /// `local`, `ssh` or `fleet`.
    pub via: String,
    /// Its SSH destination, or for this host its hub.
    pub address: Option<String>,
    /// `reachable`, `connecting` or `unreachable`.
    pub state: String,
    /// Why it can't be reached. For this host, why its hub can't.
    pub detail: Option<String>,
    /// By this host's clock.
    #[schemars(with = "Option<DateTime>")]
    pub seen_at: Option<Timestamp>,
    /// `degraded` while any of its sessions is, `ok`, or empty if it has never been heard.
    pub health: String,
    /// That of the first such session.
    pub health_reason: Option<String>,
    pub health_detail: Option<String>,
    /// Those that have not ended.
    pub sessions: usize,
    pub teams: Vec<Team>,
    /// What it lets the fleet do: `send`, `ask`.
    pub accept: Vec<String>,
    /// This host's messages that it has yet to acknowledge.
    pub outbox: usize,
    pub version: String,
    pub protocol: u32,
    /// Changes when its database is replaced.
    pub instance: String,
    /// Of its daemon, by its own clock.
    #[schemars(with = "Option<DateTime>")]
    pub started_at: Option<Timestamp>,
    pub heartbeat_ms: u64,
}

/// From the sender of a remote message to its recipient.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Envelope {
    pub protocol: u32,
    /// `letter`, `inquiry` or `recall`. Only a remote message has the fields from `errand` on.
    pub kind: String,
    pub id: String,
    /// The sender's name, when the remote message was written.
    pub host: String,
    /// The recipient's, when the remote message was written.
    pub instance: String,
    /// `send` or `ask`.
    #[serde(rename = "errand")]
    pub message_kind: String,
    pub to: String,
    /// `user`, `session:NAME` or `team:NAME`.
    pub from: String,
    pub text: String,
    pub chain: Vec<String>,
    /// The remote message that must have come first.
    pub after: Option<String>,
}

/// An envelope that comes over SSH.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Delivery {
    #[serde(rename = "post")]
    pub envelope: Envelope,
    /// For a new lane.
    pub env: BTreeMap<String, String>,
}

/// Where a remote message stands at its recipient.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Receipt {
    pub id: String,
    pub status: String,
    pub detail: Option<String>,
    pub reply: Option<String>,
    /// It reached no session.
    pub is_refusal: bool,
    /// Nobody need look into it, though it is unconfirmed.
    pub is_dismissed: bool,
}
