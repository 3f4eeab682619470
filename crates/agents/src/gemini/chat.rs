//! The records of a chat file, to which Gemini adds a prompt before it asks the model.

use std::io;
use std::path::Path;

use serde_json::Value;

use crate::records::jsonl;

pub enum Line<'a> {
    /// The user's, the model's or a tool's. One with a known id is an update.
    Message {
        id: &'a str,
    },
    /// Takes messages out of the conversation, as far as any are named.
    Removal {
        ids: Vec<&'a str>,
    },
    Metadata,
    Unknown,
}

pub fn classify(record: &Value) -> Line<'_> {
    if let Some(id) = record["$rewindTo"].as_str() {
        Line::Removal { ids: vec![id] }
    } else if record["$patch"].is_object() {
        let ids = record["$patch"]["removeIds"].as_array().into_iter().flatten();
        Line::Removal { ids: ids.filter_map(Value::as_str).collect() }
    } else if record["$set"].is_object() {
        Line::Metadata
    } else {
        record["id"].as_str().map_or(Line::Unknown, |id| Line::Message { id })
    }
}

/// A hook can add parts of its own to a prompt.
pub fn user_texts(record: &Value) -> impl Iterator<Item = &str> {
    let parts = record["content"].as_array().filter(|_| record["type"] == "user");
    parts.into_iter().flatten().filter_map(|part| part["text"].as_str())
}

pub fn has_prompt(path: &Path) -> io::Result<bool> {
    jsonl::any(path, 0, |record| user_texts(record).any(|text| !text.starts_with("<session_context>")))
}
