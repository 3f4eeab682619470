//! A person's caps on tokens, cost and memory.

use serde::{Deserialize, Serialize};

use super::usage::Cost;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caps {
    /// In and out together, over all its runs.
    pub tokens: Option<u64>,
    pub cost: Option<Cost>,
    /// In bytes, for all the processes of a run.
    pub memory: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cap {
    Tokens,
    Cost,
    Memory,
}

impl Cap {
    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::Tokens => "--max-tokens",
            Self::Cost => "--max-cost",
            Self::Memory => "--max-memory",
        }
    }
}
