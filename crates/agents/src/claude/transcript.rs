//! What one record of a transcript is.

use std::io;
use std::ops::Range;
use std::path::Path;

use dogwatch_core::{Fault, TurnEnd};
use jiff::Timestamp;
use serde_json::Value;

use super::limits::failure;
use super::usage;
use crate::common::json;
use crate::records::{jsonl, jsonl_search};

const INTERRUPT_MARK: &str = "[Request interrupted by user";
/// What a person ran in Claude itself, which is saved as if they had said it.
const LOCAL_TAGS: &[&str] = &["<command-name>", "<command-message>", "<local-command-", "<bash-"];

pub enum Line<'a> {
    Prompt {
        text: String,
        uuids: Vec<&'a str>,
    },
    /// The harness waking the model, as when a background task or a limit ends.
    Wakeup,
    Model {
        id: &'a str,
        text: String,
        ends_turn: bool,
    },
    ToolResult,
    End(TurnEnd),
    /// What a resume puts at the end of a cut turn.
    Filler,
    /// Written after a turn, whichever way it ended.
    Epilogue,
    /// A person cancelled Claude's own continuation after a limit.
    CalledOff,
    Other,
}

pub fn classify(record: &Value) -> Line<'_> {
    let is = |flag: &str| record[flag] == true;
    if is("isSidechain") {
        return Line::Other;
    }
    match record["type"].as_str().unwrap_or_default() {
        "user" if record["origin"]["kind"] == "auto-continuation" => Line::Wakeup,
        "user" if is("isMeta") || is("isCompactSummary") => Line::Other,
        "user" => user(record),
        "assistant" if is("isApiErrorMessage") => Line::End(failure(record)),
        "assistant" if record["message"]["model"] == "<synthetic>" => Line::Filler,
        "assistant" => model(&record["message"]),
        "attachment" if let Some(end) = stop_by_hook(&record["attachment"]) => Line::End(end),
        "attachment" => absorbed_prompt(&record["attachment"]),
        "system" if record["subtype"] == "turn_duration" => Line::Epilogue,
        "system" if text_of(&record["content"]).starts_with("Automatic continue cancelled") => {
            Line::CalledOff
        }
        _ => Line::Other,
    }
}

fn user(record: &Value) -> Line<'_> {
    let content = &record["message"]["content"];
    let text = text_of(content);
    // A person can type the same words, but what is typed or sent says where it came from.
    let from_harness = matches!(record["promptSource"].as_str(), None | Some("system"));
    if blocks(content, "tool_result").next().is_some() {
        Line::ToolResult
    } else if from_harness && text.starts_with(INTERRUPT_MARK) {
        Line::End(TurnEnd::Interrupted)
    } else if from_harness && LOCAL_TAGS.iter().any(|tag| text.starts_with(tag)) {
        Line::Other
    } else if record["promptSource"] == "system" || (from_harness && text.starts_with("<task-notification>"))
    {
        Line::Wakeup
    } else {
        let merged = record["mergedSendUuids"].as_array().into_iter().flatten();
        Line::Prompt { text, uuids: merged.chain([&record["uuid"]]).filter_map(Value::as_str).collect() }
    }
}

/// In a subagent's transcript too.
pub fn is_interrupt(record: &Value) -> bool {
    record["type"] == "user" && matches!(user(record), Line::End(TurnEnd::Interrupted))
}

/// A `Stop` hook comes after the work is done, and any other cuts it short.
fn stop_by_hook(attachment: &Value) -> Option<TurnEnd> {
    const LONGEST_REASON: usize = 1000;
    let cuts_turn = attachment["type"] == "hook_stopped_continuation" && attachment["hookEvent"] != "Stop";
    cuts_turn.then(|| {
        let why = json::clipped(json::text(&attachment["message"]), LONGEST_REASON);
        TurnEnd::Failed { fault: Fault::Other, detail: format!("a hook stopped it: {why}"), until: None }
    })
}

/// A prompt that arrived during a tool call joins that turn.
fn absorbed_prompt(attachment: &Value) -> Line<'_> {
    if attachment["type"] != "queued_command" || attachment["commandMode"] == "task-notification" {
        return Line::Other;
    }
    Line::Prompt {
        text: text_of(&attachment["prompt"]),
        uuids: attachment["source_uuid"].as_str().into_iter().collect(),
    }
}

fn model(message: &Value) -> Line<'_> {
    let content = &message["content"];
    let calls_tool = blocks(content, "tool_use").next().is_some();
    // Each block is a record of its own, and all carry the stop reason of the whole message.
    let only_thinks =
        blocks(content, "thinking").next().is_some() && blocks(content, "text").next().is_none();
    let stops = matches!(message["stop_reason"].as_str(), Some("end_turn" | "stop_sequence" | "refusal"));
    Line::Model {
        id: message["id"].as_str().unwrap_or_default(),
        text: text_of(content),
        ends_turn: stops && !calls_tool && !only_thinks,
    }
}

pub fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}

pub fn text_of(content: &Value) -> String {
    let texts: Vec<&str> = blocks(content, "text").filter_map(|block| block["text"].as_str()).collect();
    content.as_str().map_or_else(|| texts.join("\n"), str::to_owned)
}

/// The permission mode that was last in force. A person can change it, and `--resume` doesn't restore it.
pub fn permission_mode(path: &Path) -> Option<String> {
    jsonl_search::last(path, u64::MAX, &["\"permissionMode\""], |record| {
        record["permissionMode"].as_str().filter(|_| record["isSidechain"] != true).map(str::to_owned)
    })
}

/// Claude saves its total when it exits in good order, and at no other time.
pub fn exited_cleanly(path: &Path) -> bool {
    let is_total = |record: &Value| match classify(record) {
        Line::Other | Line::Epilogue => usage::saved_total(record).map(|_| true),
        _ => Some(false),
    };
    jsonl_search::last(path, u64::MAX, &["\"type\""], is_total) == Some(true)
}

/// When a process last wrote to it before it exited in good order, if that was within these times.
pub fn left_within(path: &Path, times: Range<Timestamp>) -> Option<Timestamp> {
    let mut has_left = false;
    let last_write = jsonl_search::last(path, u64::MAX, &["\"type\""], |record| {
        has_left |= usage::saved_total(record).is_some();
        jsonl::written_at(record).filter(|at| has_left || *at < times.start)
    });
    last_write.filter(|at| times.contains(at))
}

/// Claude can't resume a transcript that holds only its own bookkeeping.
pub fn has_messages(path: &Path) -> io::Result<bool> {
    jsonl::any(path, 0, |record| record["type"] == "user" || record["type"] == "assistant")
}
