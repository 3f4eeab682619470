//! Going on with a session's work in another agent or model.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::ConversationId;
use super::latitude::Latitude;
use super::status::Mode;

/// The launch settings that a session's next run is to have. They have been checked, and wait in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handoff {
    /// Names that file. Each of a session's is higher than the last.
    pub number: u32,
    pub agent: String,
    pub mode: Mode,
    pub account: Option<String>,
    pub profile: Option<String>,
    /// With one, the conversation goes on, and only its model changes.
    pub model: Option<String>,
    /// The person's own words, which end the brief.
    pub note: Option<String>,
}

/// An agent that a session had before a handoff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierAgent {
    pub agent: String,
    pub model: Option<String>,
    pub conversation: Option<ConversationId>,
    /// The number of the handoff that began its conversation, or 0.
    pub handoff: u32,
    pub until: Timestamp,
    pub by_fallback: bool,
}

/// A profile's `fallback`.
#[derive(Clone, Debug, PartialEq)]
pub struct FallbackPolicy {
    pub after: Duration,
    /// In the order in which they are tried.
    pub ways: Vec<Fallback>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fallback {
    Model(String),
    /// An agent or a profile.
    Agent(String),
}

impl fmt::Display for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model(model) => write!(f, "the model {model}"),
            Self::Agent(agent) => f.write_str(agent),
        }
    }
}

/// The launch that a fallback would be, with the facts by which it is judged.
#[derive(Clone, Debug, PartialEq)]
pub struct FallbackOffer {
    pub handoff: Handoff,
    /// The session's own, named in the same way as that of `handoff`.
    pub account_now: Option<String>,
    /// Whose models the session uses, and whose it would. `None` if that isn't known.
    pub vendor_now: Option<String>,
    pub vendor: Option<String>,
    /// What the session surely may do, and the most that the new agent could.
    pub latitude_now: Option<Latitude>,
    pub latitude: Latitude,
}
