//! What each call to the server is for.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::opencode::calls::{self, path};
use crate::relay::Out;

const MOST_MESSAGES: usize = 50;

pub type Response<'a> = calls::Response<'a, Tag>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tag {
    /// Comes unasked whenever the event stream is opened. Its events are held back until a
    /// [`calls::StreamAction`] is sent.
    Stream,
    Agents,
    Session,
    Fork,
    /// The last messages from before this run.
    Baseline,
    Status,
    Permissions,
    Questions,
    Messages,
    /// Whether it has our prompt already.
    Lookup,
    /// What became of a prompt that it has.
    Recall,
    Prompt,
    /// To the request with this id.
    Answer(String),
    Abort,
    /// For the size of the model's context.
    Providers,
    /// For the slash command with this id.
    Command(String, CommandStep),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandStep {
    List,
    Run,
    Compact,
    New,
}

pub fn get_newest_messages(tag: Tag, session: &str, out: &mut Out) {
    // Two, since the very last may be a summary, which has an agent of its own.
    let limit = if tag == Tag::Baseline { 2 } else { MOST_MESSAGES };
    let path = format!("{}?limit={limit}", path(&["session", session, "message"]));
    out.send(json!({ "tag": tag, "method": "GET", "path": path }));
}
