//! A session's conversation, a page at a time.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::enums::Speaker;
use crate::schema::DateTime;

/// The most that [`LogQuery::last`] can ask for.
pub const MOST_LOG_ENTRIES: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LogQuery {
    /// Goes on forwards from an earlier page.
    pub cursor: Option<String>,
    /// Returns only once the cursor has moved.
    pub wait: bool,
    /// Gives about this many of the newest entries, up to 1,000, unless `cursor` is in the present conversation.
    pub last: Option<usize>,
    /// With `last`, gives the entries before those of the page that had this as its `earlier`.
    pub before: Option<String>,
    /// Adds the reply that is being streamed. The cursor then also moves when that changes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogPage {
    pub entries: Vec<LogEntry>,
    /// Where the next page starts.
    pub cursor: String,
    /// On a page that `last` chose, the `before` for the entries that precede it. Null if there are none.
    #[serde(default)]
    pub earlier: Option<String>,
    /// The reply that is being streamed, until it is among the entries.
    #[serde(default)]
    pub partial: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogEntry {
    #[schemars(with = "Option<DateTime>")]
    pub at: Option<Timestamp>,
    pub speaker: Speaker,
    pub text: String,
    /// Pairs a `tool` with its `tool_result`. A second `tool` of the same call describes it better than the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// On a `tool_result` whose call failed or was denied.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// An edit as a unified diff, with a bare `@@` where line numbers are unknown. A result's replaces its call's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}
