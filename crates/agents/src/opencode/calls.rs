//! HTTP as frames. A call is `{tag, method, path, body}`, and comes back as `{tag, status, body}`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::json::{clipped, text};
use crate::relay::Out;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');
const MOST_MESSAGES: usize = 50;
const LONGEST_COMPLAINT: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tag {
    /// Comes unasked whenever the event stream is opened. Its events are held back until a [`Flow`] is sent.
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
}

/// What to do with an event stream that has just been opened.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flow {
    Read,
    Reopen,
}

pub struct Response<'a> {
    pub tag: Tag,
    /// 0 if there was no response.
    pub status: u64,
    pub body: &'a Value,
}

impl<'a> Response<'a> {
    pub fn of(frame: &'a Value) -> Option<Self> {
        let tag = Tag::deserialize(&frame["tag"]).ok()?;
        Some(Self { tag, status: frame["status"].as_u64()?, body: &frame["body"] })
    }

    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn is_missing(&self) -> bool {
        self.status == 404
    }

    /// In OpenCode's words.
    pub fn complaint(&self) -> String {
        let words = match (self.body, text(&self.body["data"]["message"])) {
            (Value::Null, _) => format!("HTTP status {}", self.status),
            (Value::String(words), _) => words.clone(),
            (body, "") => body.to_string(),
            (_, words) => words.to_owned(),
        };
        clipped(&words, LONGEST_COMPLAINT)
    }
}

pub fn path(segments: &[&str]) -> String {
    segments.iter().map(|segment| format!("/{}", utf8_percent_encode(segment, ESCAPED))).collect()
}

pub fn get(tag: Tag, segments: &[&str], out: &mut Out) {
    out.send(json!({ "tag": tag, "method": "GET", "path": path(segments) }));
}

pub fn post(tag: Tag, segments: &[&str], body: Value, out: &mut Out) {
    out.send(json!({ "tag": tag, "method": "POST", "path": path(segments), "body": body }));
}

pub fn get_newest_messages(tag: Tag, session: &str, out: &mut Out) {
    // Two, since the very last may be a summary, which has an agent of its own.
    let limit = if tag == Tag::Baseline { 2 } else { MOST_MESSAGES };
    let path = format!("{}?limit={limit}", path(&["session", session, "message"]));
    out.send(json!({ "tag": tag, "method": "GET", "path": path }));
}

pub fn flow(flow: Flow, out: &mut Out) {
    out.send(json!({ "flow": flow }));
}
