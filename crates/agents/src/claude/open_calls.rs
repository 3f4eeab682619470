//! What a transcript knows of a request, for a process that has none of our hooks.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::request::ToolRequest;
use super::subagents;
use super::transcript::{self, Line, blocks};
use crate::records::{jsonl_folder, jsonl_search};

/// The transcript lags about 100 ms behind the frames. The core waits 2 s for a request's words.
const TO_BE_SAVED: SignedDuration = SignedDuration::from_millis(1500);
/// One that waits on a dialog writes no more, but is unlikely to be overtaken by more than these.
const NEWEST_SUBAGENTS: usize = 32;

/// The calls that a dialog could be about, those of subagents included.
pub fn for_dialog(transcript: &Path) -> Vec<ToolRequest> {
    let subagents = jsonl_folder::newest_files(&subagents::folder(transcript), NEWEST_SUBAGENTS);
    let mut calls = open_in(transcript);
    // Such a call stays open while its subagents ask.
    calls.retain(|call| subagents.is_empty() || !["Agent", "Task", "Workflow"].contains(&call.tool.as_str()));
    calls.extend(subagents.iter().flat_map(|path| open_in(path)));
    calls
}

fn open_in(transcript: &Path) -> Vec<ToolRequest> {
    let records = last_turn(transcript);
    let of_kind = |kind| records.iter().flat_map(move |record| blocks(&record["message"]["content"], kind));
    let is_open = |call: &&Value| of_kind("tool_result").all(|result| result["tool_use_id"] != call["id"]);
    let cwd = newest_cwd(&records);
    of_kind("tool_use").filter(is_open).map(|it| ToolRequest::new(&it["name"], &it["input"], cwd)).collect()
}

/// The search for where a headless agent's command will run, which its frame doesn't say.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DirectorySearch {
    call: String,
    subagent: Option<String>,
    /// The newest record that had been in a frame, which may be the result of a `cd`.
    after: Option<String>,
    pub until: Option<Timestamp>,
}

impl DirectorySearch {
    pub fn new(request: &Value, newest_record: Option<String>) -> Option<Self> {
        let subagent = request["agent_id"].as_str().map(str::to_owned);
        let after = newest_record.filter(|_| subagent.is_none());
        Some(Self { call: request["tool_use_id"].as_str()?.to_owned(), subagent, after, until: None })
    }

    /// `None` while it goes on, and `Some(None)` if it has failed.
    pub fn poll(&mut self, transcript: Option<&Path>, now: Timestamp) -> Option<Option<String>> {
        let until = *self.until.get_or_insert(now.checked_add(TO_BE_SAVED).unwrap_or(now));
        let found = transcript.and_then(|transcript| self.find(transcript));
        (found.is_some() || now >= until).then_some(found)
    }

    fn find(&self, transcript: &Path) -> Option<String> {
        let records = match &self.subagent {
            Some(id) if id.contains('/') => return None,
            Some(id) => last_turn(&subagents::folder(transcript).join(format!("agent-{id}.jsonl"))),
            None => last_turn(transcript),
        };
        let mut calls = records.iter().flat_map(|record| blocks(&record["message"]["content"], "tool_use"));
        let is_saved = calls.any(|call| call["id"] == self.call)
            && self.after.as_ref().is_none_or(|after| records.iter().any(|record| record["uuid"] == *after));
        newest_cwd(&records).as_str().filter(|_| is_saved).map(str::to_owned)
    }
}

fn last_turn(path: &Path) -> Vec<Value> {
    jsonl_search::last_turn(path, u64::MAX, |record| {
        record["type"] == "user" && matches!(transcript::classify(record), Line::Prompt { .. })
    })
}

fn newest_cwd(records: &[Value]) -> &Value {
    records.iter().rev().find_map(|record| record.get("cwd")).unwrap_or(&Value::Null)
}
