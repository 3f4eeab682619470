//! What dashboards follow and draw.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::enums::{HealthStatus, Reason, SpanState};
use crate::schema::DateTime;
use crate::{Batch, Event, Host, InboxItem, Job, Session};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StreamQuery {
    /// The `seq` of the last update that the client got. Later events are sent first. `Last-Event-ID` does the same.
    pub after: Option<i64>,
}

/// One message of `/stream`. An empty one is a keep-alive.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Update {
    /// The `seq` of the newest event so far.
    pub seq: i64,
    /// By the daemon's clock.
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    /// `sessions` and `jobs` are all of them, and not only those that have changed.
    pub whole: bool,
    pub sessions: Vec<Session>,
    /// The ids of sessions that are gone.
    pub removed: Vec<String>,
    #[serde(default)]
    pub jobs: Vec<Job>,
    /// The names of jobs that are gone.
    #[serde(default)]
    pub removed_jobs: Vec<String>,
    /// Every open batch, if any has changed.
    #[serde(default)]
    pub batches: Option<Vec<Batch>>,
    /// The whole inbox, if it has changed.
    pub inbox: Option<Vec<InboxItem>>,
    /// This host's events only.
    pub events: Vec<Event>,
    /// Every host, this one first, if any has changed in more than its `seen_at`.
    pub hosts: Option<Vec<Host>>,
}

/// One session's states over a stretch of time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionTimeline {
    pub session: String,
    pub id: String,
    /// Each lasts until the next, and the last until now.
    pub spans: Vec<Span>,
    pub recoveries: Vec<crate::Activity>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    #[schemars(with = "DateTime")]
    pub from: Timestamp,
    pub state: SpanState,
    pub reason: Option<Reason>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    /// `ok`, since any other answer is an error.
    pub status: HealthStatus,
}
