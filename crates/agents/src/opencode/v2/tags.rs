//! What each call to the server is for.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::opencode::calls;
use crate::relay::Out;

const MOST_MESSAGES: usize = 200;

pub type Response<'a> = calls::Response<'a, Tag>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tag {
    /// See [`calls::STREAM`].
    Stream,
    Abort,
    /// To the request with this id.
    Answer(String),
    /// Whether the server is still there, after it has ended a turn as it would at its shutdown.
    Alive,
    /// For the size of the model's context.
    Models,
    /// For the slash command with this id.
    Command(String, CommandStep),
    #[serde(untagged)]
    Opening(Opening),
    #[serde(untagged)]
    CatchingUp(CatchingUp),
    #[serde(untagged)]
    Delivery(Delivery),
}

/// In the order of the calls.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Opening {
    Info,
    Agents,
    DefaultModel,
    Mcp,
    /// Of version 1's conversations.
    Migration,
    Session,
    Fork,
    /// Of the agent or the model that a flag names.
    Switch,
    /// Prompts that an earlier run left in the inbox.
    Leftovers,
    /// The last message from before this run.
    Baseline,
}

/// In the order of the calls.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CatchingUp {
    Active,
    Inbox,
    Messages,
    Permissions,
    Forms,
    Shells,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// Whether it has our prompt already.
    Lookup,
    /// What became of a prompt that it has.
    Recall,
    Prompt,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandStep {
    Commands,
    Skills,
    Run,
    Compact,
    /// The agent and the model, which a new conversation keeps.
    Settings,
    New,
}

/// They come newest first.
pub fn get_messages(tag: impl Serialize, session: &str, most: Option<usize>, out: &mut Out) {
    let path = calls::path(&["session", session, "message"]);
    let path = format!("{path}?limit={}", most.unwrap_or(MOST_MESSAGES));
    out.send(json!({ "tag": tag, "method": "GET", "path": path }));
}

/// `query` is a name and its value.
pub fn call_with(tag: impl Serialize, method: &str, segments: &[&str], query: [&str; 2], out: &mut Out) {
    let path = format!("{}?{}", calls::path(segments), query.map(calls::escaped).join("="));
    out.send(json!({ "tag": tag, "method": method, "path": path }));
}
