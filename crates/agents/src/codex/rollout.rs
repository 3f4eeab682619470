//! The records of a rollout, which is Codex's own file of a thread.

use std::io;
use std::path::{Path, PathBuf};

use dogwatch_core::Usage;
use serde_json::Value;

use super::model::Choice;
use crate::common::json::{clipped, list, text};
use crate::records::{jsonl, jsonl_search};

const LONGEST_TEXT: usize = 1 << 20;

pub enum Line<'a> {
    TurnStarted,
    /// Text for the model in the user's role: context, or a prompt just before its own record.
    Input(String),
    Prompt {
        client_id: Option<&'a str>,
        text: String,
    },
    Reply(String),
    Thought,
    Call {
        id: &'a str,
        tool: &'a str,
        input: &'a str,
    },
    Result {
        id: &'a str,
        text: String,
    },
    Model(String),
    Used(Usage),
    RateLimits(&'a Value),
    Completed,
    Failed(&'a Value),
    Aborted,
    Other,
}

/// What a rollout's first record says of its thread.
pub struct Meta {
    pub cwd: PathBuf,
    pub is_subagent: bool,
    /// Begun in Codex's own interface, rather than by a script or an editor.
    pub is_interactive: bool,
    /// A session that dogwatch started has begun it.
    pub is_ours: bool,
}

impl Meta {
    pub fn of(path: &Path) -> Option<Self> {
        jsonl_search::first(path, "session_meta", |record| {
            let meta = Some(&record["payload"]).filter(|_| record["type"] == "session_meta")?;
            Some(Self {
                cwd: meta["cwd"].as_str()?.into(),
                is_subagent: meta["source"].is_object()
                    || meta["thread_source"].as_str().is_some_and(|it| it != "user"),
                is_ours: meta["originator"] == "dogwatch",
                is_interactive: meta["source"] == "cli" || meta["originator"] == "codex-tui",
            })
        })
    }
}

pub fn classify(record: &Value) -> Line<'_> {
    if let Some(choice) = Choice::in_record(record) {
        return Line::Model(choice.model);
    }
    let payload = &record["payload"];
    match text(&record["type"]) {
        "event_msg" => event(payload),
        "response_item" => model_item(payload),
        "token_usage_record" => {
            let count = |name| payload["usage"][name].as_u64().unwrap_or(0);
            Line::Used(Usage::of_tokens(count("input_tokens"), count("output_tokens")))
        }
        _ => Line::Other,
    }
}

fn event(event: &Value) -> Line<'_> {
    let item = &event["item"];
    match (text(&event["type"]), text(&item["type"])) {
        ("task_started", _) => Line::TurnStarted,
        ("item_completed", "UserMessage") => {
            Line::Prompt { client_id: item["client_id"].as_str(), text: text_of(&item["content"]) }
        }
        ("item_completed", "AgentMessage") => Line::Reply(text_of(&item["content"])),
        ("item_completed", "Plan") => Line::Reply(text_of(&item["text"])),
        // Threads that an older Codex began go on in its form.
        ("user_message", _) => {
            Line::Prompt { client_id: event["client_id"].as_str(), text: text_of(&event["message"]) }
        }
        ("agent_message", _) => Line::Reply(text_of(&event["message"])),
        ("token_count", _) => Line::RateLimits(&event["rate_limits"]),
        ("task_complete", _) if event["error"].is_null() => Line::Completed,
        ("task_complete", _) => Line::Failed(&event["error"]),
        ("turn_aborted", _) => Line::Aborted,
        _ => Line::Other,
    }
}

fn model_item(item: &Value) -> Line<'_> {
    let id = text(&item["call_id"]);
    match text(&item["type"]) {
        "message" if item["role"] == "user" => Line::Input(text_of(&item["content"])),
        "reasoning" | "web_search_call" => Line::Thought,
        "function_call" => Line::Call { id, tool: text(&item["name"]), input: text(&item["arguments"]) },
        "custom_tool_call" => Line::Call { id, tool: text(&item["name"]), input: text(&item["input"]) },
        "function_call_output" | "custom_tool_call_output" => {
            Line::Result { id, text: text_of(&item["output"]) }
        }
        _ => Line::Other,
    }
}

/// Content is a string, or a list of parts.
fn text_of(content: &Value) -> String {
    let parts: Vec<&str> =
        list(content).iter().filter_map(|part| part["text"].as_str()).chain(content.as_str()).collect();
    clipped(&parts.join("\n"), LONGEST_TEXT)
}

/// A fork's history, and that of a thread that was taken back, begins in another file.
pub fn has_history(path: &Path) -> io::Result<bool> {
    jsonl::any(path, 0, |record| {
        record["payload"]["history_base"].is_object() || matches!(classify(record), Line::Prompt { .. })
    })
}

/// Codex records a thread's settings at each turn, and when a person changes one.
pub fn settings_in(record: &Value) -> Option<&Value> {
    let payload = &record["payload"];
    match (record["type"].as_str()?, payload["type"].as_str()) {
        ("event_msg", Some("thread_settings_applied")) => Some(&payload["thread_settings"]),
        ("turn_context", _) => Some(payload),
        _ => None,
    }
}
