//! Refusals and failures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::enums::Code;

/// In the error of an act that couldn't be saved, and so in a daemon's `store_error`.
pub const NOTHING_DONE: &str = ", so nothing was done";

/// The body of every response that isn't a success.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub code: Code,
    pub error: String,
}

impl Problem {
    pub fn new(code: Code, error: impl ToString) -> Self {
        Self { code, error: error.to_string() }
    }

    pub fn is(&self, code: Code) -> bool {
        self.code == code
    }
}
