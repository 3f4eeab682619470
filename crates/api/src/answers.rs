//! The questions of a request, and their answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Session;
use crate::enums::FreeText;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Question {
    pub text: String,
    pub header: Option<String>,
    /// An answer names them by number, from 1.
    pub options: Vec<Choice>,
    /// Several options can be chosen.
    pub multiple: bool,
    pub own: FreeText,
    /// It can be left unanswered.
    pub optional: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Choice {
    pub label: String,
    pub description: Option<String>,
}

/// The position of a request among an agent's questions, when it asks them one at a time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    pub number: usize,
    pub of: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewAnswer {
    /// `allow`, `deny`, an option's number or label, or own text, with a line for each question. It is ignored
    /// if there are `picks`.
    pub answer: String,
    pub request: Option<String>,
    /// `allow` and `deny` are text too, such as an option's label.
    pub is_text: bool,
    /// One for each of the request's `questions`.
    pub picks: Option<Vec<Pick>>,
    /// Refuses the request, even if one of its options is called "deny".
    pub decline: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pick {
    /// Their numbers, from 1.
    pub options: Vec<usize>,
    /// Own text, which is never taken for an option.
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answered {
    #[serde(flatten)]
    pub session: Session,
    /// What the agent was told, such as `allow` or `option 2 "staging"`.
    #[serde(default)]
    pub sent: Option<String>,
}
