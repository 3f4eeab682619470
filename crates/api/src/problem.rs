//! Refusals and failures.

use dogwatch_core::Advice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::enums::Code;
use crate::suggestions::AdvicePart;

/// Part of the error of a request that couldn't be saved, and so of a daemon's `store_error`.
pub const NOTHING_DONE: &str = ", so nothing was done";

/// The body of every response that isn't a success.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub code: Code,
    pub error: String,
    /// That sentence as text and actions, if it suggests any.
    #[serde(default, rename = "error_parts", skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<AdvicePart>,
}

impl Problem {
    pub fn new(code: Code, error: impl ToString) -> Self {
        Self { code, error: error.to_string(), parts: Vec::new() }
    }

    pub fn with_advice(code: Code, advice: Advice) -> Self {
        let (error, parts) = (advice.to_string(), AdvicePart::list(advice));
        let has_action = parts.iter().any(|part| matches!(part, AdvicePart::Action(_)));
        Self { code, error, parts: if has_action { parts } else { Vec::new() } }
    }

    pub fn is(&self, code: Code) -> bool {
        self.code == code
    }
}
