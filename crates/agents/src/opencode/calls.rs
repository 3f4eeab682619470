//! HTTP as frames. A call is `{tag, method, path, body}`, and comes back as `{tag, status, body}`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::common::json::{clipped, text};
use crate::relay::Out;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');
/// The tag of the frame that comes unasked whenever the event stream is opened.
pub const STREAM: &str = "stream";
const LONGEST_COMPLAINT: usize = 1000;

/// What to do with an event stream that has just been opened.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StreamAction {
    Read,
    Reopen,
}

pub struct Response<'a, Tag> {
    pub tag: Tag,
    /// 0 if there was no response.
    pub status: u64,
    pub body: &'a Value,
}

impl<'a, Tag: Deserialize<'a>> Response<'a, Tag> {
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
    pub fn error_text(&self) -> String {
        let message = self.body["data"]["message"].as_str().unwrap_or(text(&self.body["message"]));
        let words = match (self.body, message) {
            (Value::Null, _) => format!("HTTP status {}", self.status),
            (Value::String(words), _) => words.clone(),
            (body, "") => body.to_string(),
            (_, words) => words.to_owned(),
        };
        clipped(&words, LONGEST_COMPLAINT)
    }
}

pub fn path(segments: &[&str]) -> String {
    segments.iter().map(|segment| format!("/{}", escaped(segment))).collect()
}

pub fn escaped(word: &str) -> String {
    utf8_percent_encode(word, ESCAPED).to_string()
}

pub fn get(tag: impl Serialize, segments: &[&str], out: &mut Out) {
    out.send(json!({ "tag": tag, "method": "GET", "path": path(segments) }));
}

pub fn post(tag: impl Serialize, segments: &[&str], body: Value, out: &mut Out) {
    out.send(json!({ "tag": tag, "method": "POST", "path": path(segments), "body": body }));
}

/// For a call that may be answered only after its turn. An interrupt or an answer must not wait behind it.
pub fn post_slow(tag: impl Serialize, segments: &[&str], body: Value, out: &mut Out) {
    out.send(json!({ "tag": tag, "method": "POST", "path": path(segments), "body": body, "is_slow": true }));
}

/// OpenCode's id for a message of ours. All conversations share one table, so it differs between them too.
pub fn message_id(session: &str, ours: &str) -> String {
    let name = format!("{session} {ours}");
    format!("msg_{}", uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, name.as_bytes()).simple())
}

pub fn flow(flow: StreamAction, out: &mut Out) {
    out.send(json!({ "flow": flow }));
}

pub fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
