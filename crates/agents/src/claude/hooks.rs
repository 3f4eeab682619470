//! Our hooks, which run beside the user's. They only listen: they print nothing and block nothing.

use std::path::{Path, PathBuf};
use std::{fs, io};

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
/// Holds the daemon's pid while somebody follows the reply.
const FOLLOWED_FILE: &str = "followed";

pub fn plugin(context: &LaunchContext<'_>) -> io::Result<Vec<(PathBuf, String)>> {
    let command =
        shlex::try_join(context.hook_command.iter().map(String::as_str)).map_err(io::Error::other)?;
    // The tag tells this agent's calls from those of agents that it starts.
    let command = format!("{command} \"$CLAUDE_PID\"");
    let handler =
        |command: String| json!([{"hooks": [{"type": "command", "command": command, "timeout": 5}]}]);
    let hooks: Value = EVENTS.iter().map(|&event| (event, handler(for_event(event, &command)))).collect();
    let manifest = json!({"name": "dogwatch", "description": "Tells dogwatch what this session is doing", "hooks": format!("./{DISPLAY_FILE}")});
    let display = json!({"hooks": {DISPLAY_EVENT: handler(while_followed(&command, context.folder)?)}});
    Ok(vec![
        (context.folder.join(".claude-plugin/plugin.json"), manifest.to_string()),
        (context.folder.join("hooks/hooks.json"), json!({"hooks": hooks}).to_string()),
        (context.folder.join(DISPLAY_FILE), display.to_string()),
    ])
}

/// Otherwise the shell starts no program, and only reads to the end. The file of a daemon that has died doesn't count,
/// since nothing would read the spool.
fn while_followed(command: &str, folder: &Path) -> io::Result<String> {
    let file = folder.join(FOLLOWED_FILE).to_string_lossy().into_owned();
    let file = shlex::try_quote(&file).map_err(io::Error::other)?;
    let is_followed = format!("{{ read -r daemon <{file} && kill -0 \"$daemon\"; }} 2>/dev/null");
    Ok(format!("if {is_followed}; then {command}; else while read -r line; do :; done; fi"))
}

/// Switches the hook that tells of the reply on or off.
pub fn set_followed(folder: &Path, is_followed: bool) -> io::Result<()> {
    match is_followed {
        true => fs::write(folder.join(FOLLOWED_FILE), format!("{}\n", std::process::id())),
        false => fs::remove_file(folder.join(FOLLOWED_FILE)),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reply_is_passed_on_only_while_a_live_daemon_follows_it() {
        let folder = tempfile::Builder::new().prefix("it's here").tempdir().unwrap();
        let (folder, hook) = (folder.path(), while_followed("cat", folder.path()).unwrap());
        let passed_on = || {
            let mut shell = std::process::Command::new("sh");
            let output = shell.args(["-c", &format!("echo batch | {{ {hook}; }}")]).output().unwrap();
            assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
            String::from_utf8(output.stdout).unwrap()
        };
        assert_eq!(passed_on(), "");
        set_followed(folder, true).unwrap();
        assert_eq!(passed_on(), "batch\n");
        set_followed(folder, false).unwrap();
        assert_eq!(passed_on(), "");
        fs::write(folder.join(FOLLOWED_FILE), format!("{}\n", i32::MAX)).unwrap();
        assert_eq!(passed_on(), "");
    }
}
