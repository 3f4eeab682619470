//! Refusals and failures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// In the error of an act that couldn't be saved, and so in a daemon's `store_error`.
pub const NOTHING_DONE: &str = ", so nothing was done";

/// The body of every response that isn't a success.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// `invalid`, `not_found`, `conflict`, `forbidden` or `unavailable`. For another host also `unreachable`, if
    /// nothing was sent, and `cut`, if the request may have been carried out.
    pub code: String,
    pub error: String,
}

/// The codes that this release gives. On the wire they are text, so that a newer host's is passed on as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Invalid,
    NotFound,
    Conflict,
    Forbidden,
    Unauthorized,
    Unavailable,
    Unreachable,
    Cut,
}

impl Problem {
    pub fn new(code: Code, error: impl ToString) -> Self {
        Self { code: code.as_str().to_owned(), error: error.to_string() }
    }

    pub fn is(&self, code: Code) -> bool {
        self.code == code.as_str()
    }
}

impl Code {
    fn as_str(self) -> &'static str {
        match self {
            Self::Invalid => "invalid",
            Self::NotFound => "not_found",
            Self::Conflict => "conflict",
            Self::Forbidden => "forbidden",
            Self::Unauthorized => "unauthorized",
            Self::Unavailable => "unavailable",
            Self::Unreachable => "unreachable",
            Self::Cut => "cut",
        }
    }
}
