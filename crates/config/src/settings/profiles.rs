//! `[profiles.NAME]`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The agent to start, such as "codex".
    pub agent: values::Agent,
    /// The agent's arguments, which come before any on the command line.
    #[serde(default)]
    pub args: Vec<String>,
    /// Whether the agent may control all other sessions.
    #[serde(default)]
    pub orchestrator: bool,
}
