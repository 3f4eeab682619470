//! The conversation and its newest turn.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::TurnEnd;
use crate::session::Session;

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

impl Session {
    pub(crate) fn turn_is_open(&self) -> bool {
        matches!(self.turn, Turn::Open { .. })
    }
}
