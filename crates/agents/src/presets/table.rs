//! The agents that need no more than a row.

use super::Preset;
use super::copilot::Copilot;
use super::kimi::Kimi;
use super::permissions::{OF_COPILOT, OF_QWEN};
use super::qwen::Qwen;
use crate::acp::Quirks;
use crate::acp::arguments::*;
use crate::common::shell::as_rules;

pub static COPILOT: &Preset = &Preset {
    name: "copilot",
    package: "@github/copilot",
    tested_version: "1.0.102",
    acp_argument: "--acp",
    arguments: Arguments::Flags {
        refused: &[
            (&["-p", "--prompt", "-i", "--interactive"], A_PROMPT),
            (&["-r", "--resume", "--continue", "--session-id", "--connect"], A_CONVERSATION),
            (&["--acp", "--output-format"], A_PROTOCOL),
            (&["--worktree"], A_WORKTREE),
            (&["-C"], "dogwatch sets the directory; use its --cwd"),
        ],
        switches: &[
            "--allow-all",
            "--allow-all-tools",
            "--allow-all-paths",
            "--yolo",
            "--autopilot",
            "--plan",
        ],
        lists: &[
            "--allow-tool",
            "--deny-tool",
            "--allow-url",
            "--deny-url",
            "--available-tools",
            "--excluded-tools",
            "--secret-env-vars",
        ],
    },
    session_variables: &["COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"],
    permissions: Some(OF_COPILOT),
    quirks: Quirks {
        command_rule: |commands| as_rules("shell", commands),
        edit_rule: Some(|path| format!("write({path})")),
        notice_marks: &["Info: Request failed", "Info: Operation cancelled by user"],
        replays_before_reply: true,
        ..Quirks::NONE
    },
    adapter: || Box::<Copilot>::default(),
};

pub static QWEN: &Preset = &Preset {
    name: "qwen",
    package: "@qwen-code/qwen-code",
    tested_version: "0.24.4",
    acp_argument: "--acp",
    arguments: Arguments::Flags {
        refused: &[
            (&["-p", "--prompt", "-i", "--prompt-interactive", "--input-file"], A_PROMPT),
            (&["-r", "--resume", "-c", "--continue", "--session-id", "--fork-session"], A_CONVERSATION),
            (
                &["--acp", "--no-acp", "--experimental-acp", "-o", "--output-format", "--input-format"],
                A_PROTOCOL,
            ),
            (&["--worktree"], A_WORKTREE),
            (&["-l", "--list-extensions"], NO_SESSION),
        ],
        switches: &["-d", "--debug", "-y", "--yolo", "-s", "--sandbox", "--bare", "--safe-mode"],
        lists: &["--allowed-tools", "--core-tools", "--exclude-tools", "--allowed-mcp-server-names"],
    },
    session_variables: &[
        "QWEN_CODE",
        "QWEN_CODE_AGENT_ID",
        "QWEN_CODE_LAUNCHER_PID",
        "QWEN_CODE_NO_RELAUNCH",
        "QWEN_CODE_PROJECT_DIR",
        "QWEN_CODE_PROMPT_ID",
        "QWEN_CODE_SESSION_ID",
    ],
    permissions: Some(OF_QWEN),
    quirks: Quirks {
        command_rule: |commands| as_rules("Bash", commands),
        edit_rule: Some(|path| format!("Edit(/{path})")),
        ..Quirks::NONE
    },
    adapter: || Box::<Qwen>::default(),
};

pub static KIMI: &Preset = &Preset {
    name: "kimi",
    package: "@moonshot-ai/kimi-code",
    tested_version: "2.1.0",
    acp_argument: "acp",
    arguments: Arguments::Refused(
        "`kimi acp` ignores the flags of its terminal; put the setting in its config.toml, or pass a variable with --env",
    ),
    session_variables: &[],
    permissions: None,
    quirks: Quirks::NONE,
    adapter: || Box::<Kimi>::default(),
};
