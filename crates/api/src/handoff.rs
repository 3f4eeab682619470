//! Giving a session another agent.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::DateTime;
use crate::{Caps, LaunchPlan, Session};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewHandoff {
    /// An agent or a profile.
    pub to: String,
    /// The new agent's arguments. If they only choose a model for the same agent, its others stay.
    pub args: Vec<String>,
    /// The person's own words, which end the brief. At most 16 KiB.
    pub message: Option<String>,
    /// The new agent's environment, under the variables that the session has pinned. If it is empty, the session's.
    pub env: BTreeMap<String, String>,
    /// More variables to pin.
    pub set_env: BTreeMap<String, String>,
    /// A session that was started with one of these keeps it anyway.
    pub headless: bool,
    pub unattended: bool,
    /// A change to the session's caps, for one that the new agent can't be held to.
    #[serde(flatten)]
    pub caps: Caps,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HandedOff {
    #[serde(flatten)]
    pub session: Session,
    pub notices: Vec<String>,
}

/// What `handoff --dry-run` shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HandoffPlan {
    pub launch: LaunchPlan,
    /// As it would be now. `None` if there is nothing to tell.
    pub brief: Option<String>,
    pub notices: Vec<String>,
}

/// An agent that a session had before a handoff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EarlierAgent {
    pub agent: String,
    pub model: Option<String>,
    /// It stays in that agent's own records.
    pub conversation: Option<String>,
    #[schemars(with = "DateTime")]
    pub until: Timestamp,
    /// Otherwise a person asked for the handoff.
    pub by_fallback: bool,
}
