//! Other hosts, and what passes between them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Team;
use crate::enums::{EnvelopeKind, HealthStatus, MessageStatus, Reach, Reason, RemoteMessageKind, Via};
use crate::schema::DateTime;

/// The version of the protocol between hosts, which must be equal on both. Adding a field or a value doesn't change it.
pub const HOSTS_PROTOCOL: u32 = 1;
/// Sends a request to another host, as `name@host` in its path does.
pub const HOST_HEADER: &str = "dogwatch-host";

/// A host's own entry is its heartbeat too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Host {
    pub name: String,
    pub via: Via,
    /// Its SSH destination, or for this host its hub.
    pub address: Option<String>,
    pub state: Reach,
    /// Why it can't be reached. For this host, why its hub can't.
    pub detail: Option<String>,
    /// When it was last heard from, by this host's clock.
    #[schemars(with = "Option<DateTime>")]
    pub seen_at: Option<Timestamp>,
    /// `degraded` while any of its sessions is, `ok`, or empty if it has never been heard.
    pub health: HealthStatus,
    /// The reason of its first degraded session.
    pub health_reason: Option<Reason>,
    pub health_detail: Option<String>,
    /// How many of its sessions have not ended.
    pub sessions: usize,
    pub teams: Vec<Team>,
    /// What it lets the fleet do.
    pub accept: Vec<RemoteMessageKind>,
    /// This host's messages that it has yet to acknowledge.
    pub outbox: usize,
    pub version: String,
    pub protocol: u32,
    /// Its release has jobs.
    pub supports_jobs: bool,
    /// Changes when its database is replaced.
    pub instance: String,
    /// When its daemon started, by its own clock.
    #[schemars(with = "Option<DateTime>")]
    pub started_at: Option<Timestamp>,
    pub heartbeat_ms: u64,
}

/// From the sender of a remote message to its recipient.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Envelope {
    pub protocol: u32,
    /// Only a `letter` has the fields from `errand` on.
    pub kind: EnvelopeKind,
    pub id: String,
    /// The sender's name, when the remote message was written.
    pub host: String,
    /// The recipient's `instance`, when the remote message was written.
    pub instance: String,
    #[serde(rename = "errand")]
    pub message_kind: RemoteMessageKind,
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
    /// The environment of a new lane.
    pub env: BTreeMap<String, String>,
}

/// Where a remote message stands at its recipient.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Receipt {
    pub id: String,
    pub status: MessageStatus,
    pub detail: Option<String>,
    pub reply: Option<String>,
    /// The recipient refused it, so it reached no session.
    pub is_refusal: bool,
    /// It is unconfirmed, but a person has dismissed it.
    pub is_dismissed: bool,
}
