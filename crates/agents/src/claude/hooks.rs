//! Our hooks, which run beside the user's. They only listen: they print nothing and block nothing.

use std::io;
use std::path::PathBuf;

use dogwatch_core::{Activity, ConversationId, Fact, TurnEnd};
use serde_json::{Value, json};

use super::request::ToolRequest;
use super::{home, limits};
use crate::LaunchContext;

const EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "Stop",
    "StopFailure",
    "SessionEnd",
];

/// It has a file of its own, so that a release which refuses this newer event still loads the others.
const DISPLAY_EVENT: &str = "MessageDisplay";
const DISPLAY_FILE: &str = "hooks/display.json";

pub fn plugin(context: &LaunchContext<'_>) -> io::Result<Vec<(PathBuf, String)>> {
    let command =
        shlex::try_join(context.hook_command.iter().map(String::as_str)).map_err(io::Error::other)?;
    // The tag tells this agent's calls from those of agents that it starts.
    let command = format!("{command} \"$CLAUDE_PID\"");
    let handler = |event| {
        let hook = json!({"type": "command", "command": for_event(event, &command), "timeout": 5});
        json!([{"hooks": [hook]}])
    };
    let hooks: Value = EVENTS.iter().map(|&event| (event, handler(event))).collect();
    let manifest = json!({"name": "dogwatch", "description": "Tells dogwatch what this session is doing", "hooks": format!("./{DISPLAY_FILE}")});
    let display = json!({"hooks": {DISPLAY_EVENT: handler(DISPLAY_EVENT)}});
    Ok(vec![
        (context.folder.join(".claude-plugin/plugin.json"), manifest.to_string()),
        (context.folder.join("hooks/hooks.json"), json!({"hooks": hooks}).to_string()),
        (context.folder.join(DISPLAY_FILE), display.to_string()),
    ])
}

/// The call after a tool holds all of that tool's output, and only its name is of use.
fn for_event(event: &str, command: &str) -> String {
    match event {
        // It reads to the end, so that Claude's write doesn't fail.
        "PostToolUse" => format!("cat >/dev/null; echo '{}' | {command}", json!({"hook_event_name": event})),
        _ => command.to_owned(),
    }
}

#[derive(Default)]
pub struct Call {
    pub activity: Option<Activity>,
    pub conversation: Option<ConversationId>,
    pub prompt: Option<String>,
    pub request: Option<ToolRequest>,
    pub calls_tool: bool,
    pub leaving: bool,
    /// How it says that its turn ended.
    pub end: Option<Fact>,
    /// Whether it has set timers for prompts to itself, if the call tells.
    pub has_timers: Option<bool>,
    /// A batch of the reply that it is showing.
    pub displayed: Option<Value>,
}

pub fn parse(payload: &str) -> Call {
    let Some(call) = crate::common::json::parse(payload.as_bytes()) else { return Call::default() };
    let doing = |activity| Call { activity: Some(activity), ..Call::default() };
    match call["hook_event_name"].as_str().unwrap_or_default() {
        // Compaction can come in the middle of a turn.
        "SessionStart" if call["source"] == "compact" => Call::default(),
        "SessionStart" => Call {
            conversation: call["session_id"].as_str().and_then(home::conversation_id),
            ..doing(Activity::Idle)
        },
        "UserPromptSubmit" => {
            Call { prompt: call["prompt"].as_str().map(str::to_owned), ..doing(Activity::Working) }
        }
        // A subagent's call says nothing about our newest prompt.
        "PreToolUse" => Call { calls_tool: call["agent_id"].is_null(), ..doing(Activity::Working) },
        DISPLAY_EVENT => Call { displayed: Some(call), ..Call::default() },
        "PostToolUse" => doing(Activity::Working),
        "PermissionRequest" => {
            let request = ToolRequest::new(&call["tool_name"], &call["tool_input"], &call["cwd"]);
            Call {
                activity: Some(Activity::Waiting(request.need())),
                request: Some(request),
                ..Call::default()
            }
        }
        "Stop" | "StopFailure" => Call {
            end: Some(reported_end(&call)),
            has_timers: call["session_crons"].as_array().map(|timers| !timers.is_empty()),
            ..doing(Activity::Idle)
        },
        "SessionEnd" => Call {
            leaving: matches!(call["reason"].as_str(), Some("prompt_input_exit" | "logout")),
            ..Call::default()
        },
        _ => Call::default(),
    }
}

fn reported_end(call: &Value) -> Fact {
    let last_words = &call["last_assistant_message"];
    if call["hook_event_name"] == "Stop" {
        return Fact::ReportsEnd { end: TurnEnd::Completed, reply: last_words.as_str().map(str::to_owned) };
    }
    let end = limits::failure(&json!({"error": call["error"], "message": {"content": last_words}}));
    Fact::ReportsEnd { end, reply: None }
}
