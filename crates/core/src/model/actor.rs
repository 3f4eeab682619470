//! Whoever a command comes from.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ids::SessionId;
use super::message::Sender;

/// Whoever a command comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    Person,
    Agent(Agent),
    /// The daemon itself, as when it hands back a reply.
    Dogwatch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    /// `None` for an MCP client outside any session.
    pub session: Option<SessionId>,
    /// Its session's name, or else its team's.
    pub name: String,
    /// The callers whose lanes are its own.
    pub speaks_for: Vec<String>,
    pub is_orchestrator: bool,
}

impl Actor {
    pub fn is_agent(&self) -> bool {
        matches!(self, Self::Agent(_))
    }

    /// Whom its messages and marks are from.
    pub fn sender(&self) -> Sender {
        match self {
            Self::Person => Sender::Person,
            Self::Agent(Agent { session: Some(_), name, .. }) => Sender::Session(name.clone()),
            Self::Agent(Agent { session: None, name, .. }) => Sender::Team(name.clone()),
            Self::Dogwatch => Sender::Continuation,
        }
    }
}

/// As events spell it, and messages their senders.
impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sender().fmt(f)
    }
}
