//! A thread's rollouts as a person would read them.

use dogwatch_core::TurnEnd;
use serde_json::Value;

use super::rollout::{self, Line};
use super::{changes, limits};
use crate::common::json::text;
use crate::log::{Format, Record};
use crate::records::{jsonl, jsonl_search};
use crate::{LogEntry, Speaker};

/// How a result starts when the call was never carried out, so that no item tells of it.
const REFUSALS: &[&str] = &[
    "aborted",
    "apply_patch verification failed",
    "exec_command failed",
    "failed to parse function arguments",
    "patch rejected",
    "unsupported call",
    "write_stdin failed",
];

pub const FORMAT: Format = Format {
    entries_of: entries,
    conversation_entered: |_| None,
    speech_keys: &["text", "message"],
    metadata_keys: &[
        "type",
        "timestamp",
        "id",
        "call_id",
        "thread_id",
        "turn_id",
        "cwd",
        "encrypted_content",
    ],
    speech_types: &["UserMessage", "AgentMessage", "user_message", "agent_message"],
    tool_types: &["function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output"],
    silent_types: &[
        "message",
        "reasoning",
        "compacted",
        "session_meta",
        "turn_context",
        "token_count",
        "CommandExecution",
        "FileChange",
        "Reasoning",
        "agent_reasoning",
        "exec_command_end",
    ],
};

fn entries(record: Record<'_>) -> Vec<LogEntry> {
    let at = jsonl::written_at(&record.value);
    let entry = match rollout::classify(&record.value) {
        Line::Prompt { text, .. } => Speaker::User.says(text),
        Line::Reply(text) => Speaker::Agent.says(text),
        Line::Call { id, tool, input } => {
            let arguments: Value = serde_json::from_str(input).unwrap_or_default();
            let subject = arguments["cmd"].as_str().unwrap_or(input);
            LogEntry { call: Some(id.to_owned()), ..Speaker::Tool.says(format!("{tool}: {subject}")) }
        }
        Line::Result { id, text } => result(id, &text, &record),
        Line::Aborted => Speaker::Note.says("interrupted"),
        Line::Failed(error) => match limits::failure(error, at.unwrap_or_default(), None) {
            TurnEnd::Failed { detail, .. } => Speaker::Note.says(detail),
            TurnEnd::Completed | TurnEnd::Interrupted => return Vec::new(),
        },
        Line::TurnStarted
        | Line::Input(_)
        | Line::Thought
        | Line::Model(_)
        | Line::Used(_)
        | Line::RateLimits(_)
        | Line::Completed
        | Line::Other => return Vec::new(),
    };
    vec![LogEntry { at, ..entry }]
}

fn result(call: &str, whole: &str, record: &Record<'_>) -> LogEntry {
    // A command's output comes after a few lines of Codex's own bookkeeping.
    let parts = whole.split_once("\nOutput:\n").filter(|_| whole.starts_with("Chunk ID:"));
    let (header, output) = parts.map_or(("", whole), |(header, output)| (header, output.trim_end()));
    let code = header.lines().find_map(|line| line.strip_prefix("Process exited with code "));
    let item = outcome(call, record).unwrap_or_default();
    let failed = matches!(text(&item["status"]), "failed" | "declined")
        || item["success"] == false
        || code.is_some_and(|code| code != "0")
        || REFUSALS.iter().any(|start| whole.starts_with(start));
    let patch = changes::of_rollout(&item["changes"]);
    LogEntry { call: Some(call.to_owned()), failed, patch, ..Speaker::ToolResult.says(output) }
}

/// The record between a call and its result that says how it went, and what it changed.
fn outcome(call: &str, result: &Record<'_>) -> Option<Value> {
    let call = Some(call).filter(|call| !call.is_empty())?;
    jsonl_search::last(result.file, result.offset, &[call], |record| {
        let event = &record["payload"];
        match (text(&event["type"]), rollout::classify(record)) {
            ("item_completed", _) if event["item"]["id"] == call => Some(event["item"].clone()),
            // The form of an older Codex.
            ("patch_apply_end", _) if event["call_id"] == call => Some(event.clone()),
            (_, Line::Call { id, .. }) if id == call => Some(Value::Null),
            _ => None,
        }
    })
}
