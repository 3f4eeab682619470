//! Finding text in conversations.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::enums::Speaker;
use crate::schema::DateTime;

/// In bytes.
pub const LONGEST_SEARCH: usize = 1000;
pub const USUAL_MATCHES: usize = 50;
pub const MOST_MATCHES: usize = 10_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SearchQuery {
    /// Literal text, of up to 1,000 bytes.
    pub text: String,
    #[serde(default)]
    pub case_sensitive: bool,
    /// Searches tools' calls and results, and not only prompts and replies.
    #[serde(default)]
    pub tools: bool,
    pub session: Option<String>,
    /// Leaves out the conversations that no session has. For an agent they always are.
    #[serde(default)]
    pub sessions_only: bool,
    #[schemars(with = "Option<DateTime>")]
    pub since: Option<Timestamp>,
    /// The most matches to give: 50 unless set, and up to 10,000.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SearchResults {
    /// The newest first, and one for each entry of a conversation.
    pub matches: Vec<SearchMatch>,
    /// Older matches were left out.
    pub more: bool,
    /// A sentence for each file that couldn't be searched, or not all of it.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SearchMatch {
    /// Null for a conversation that no session has.
    pub session: Option<String>,
    pub agent: String,
    pub conversation: String,
    pub cwd: Option<PathBuf>,
    #[schemars(with = "Option<DateTime>")]
    pub at: Option<Timestamp>,
    pub speaker: Speaker,
    /// The entry's first match, with some text on each side.
    pub snippet: String,
    /// Where the match starts and ends in the snippet, in bytes of UTF-8.
    pub range: [usize; 2],
}
