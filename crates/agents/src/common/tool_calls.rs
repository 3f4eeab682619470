//! Fingerprints of tool calls, by which the core notices a loop.

use std::hash::Hasher;

use dogwatch_core::ToolCall;
use fnv::FnvHasher;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::common::json::clipped;

const LONGEST_SUBJECT: usize = 300;
const LONGEST_ID: usize = 256;
const MOST_OPEN: usize = 64;

/// A call that has no result yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    subject: String,
    hash: u64,
}

impl Call {
    /// `subject` names the tool. `input` holds all else that tells one call from another.
    pub fn new(subject: &str, input: &str) -> Self {
        let hash = hash(FnvHasher::default(), [subject, "\0", input]);
        Self { subject: clipped(subject, LONGEST_SUBJECT), hash }
    }

    /// A command's `description` is left out, since the model words it anew each time.
    pub fn of_json(subject: &str, input: &Value) -> Self {
        let mut input = input.clone();
        if let Some(fields) = input.as_object_mut().filter(|fields| fields.contains_key("command")) {
            fields.remove("description");
        }
        Self::new(subject, &input.to_string())
    }

    /// The caller leaves out the parts of a result that are new each time, such as ids and timings.
    pub fn returned<'a>(self, subagent: Option<&str>, result: impl IntoIterator<Item = &'a str>) -> ToolCall {
        ToolCall {
            subagent: subagent.map(str::to_owned),
            fingerprint: hash(FnvHasher::with_key(self.hash), result),
            subject: self.subject,
        }
    }
}

/// By their ids, for an agent that saves a result apart from its call. The newest come first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OpenCalls(Vec<(String, Call)>);

impl OpenCalls {
    pub fn begin(&mut self, id: &str, call: Call) {
        self.0.truncate(MOST_OPEN - 1);
        self.0.insert(0, (clipped(id, LONGEST_ID), call));
    }

    pub fn end(&mut self, id: &str) -> Option<Call> {
        let id = clipped(id, LONGEST_ID);
        let place = self.0.iter().position(|(open, _)| *open == id)?;
        Some(self.0.remove(place).1)
    }
}

/// The lines of a result, without the one that names the file in `folder` to which a long one was saved.
pub fn without_saved_copy<'a>(result: &'a str, folder: &'a str) -> impl Iterator<Item = &'a str> {
    result.split_inclusive('\n').filter(move |line| !(line.contains("saved to") && line.contains(folder)))
}

/// Unlike the standard library's hash, this one is the same in every release, so a count outlasts an upgrade.
fn hash<'a>(mut hasher: FnvHasher, parts: impl IntoIterator<Item = &'a str>) -> u64 {
    parts.into_iter().for_each(|part| hasher.write(part.as_bytes()));
    hasher.finish()
}
