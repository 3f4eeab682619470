//! Every vendor in every mode that it has, and how its process is known.

#[derive(Clone, Copy)]
pub struct Actor {
    /// Of its session and of its directory.
    pub name: &'static str,
    /// For `run`. Its shell is allowed, and it leaves every retry to dogwatch that it can be told to.
    pub launch: &'static [&'static str],
    pub is_headless: bool,
}

const CLAUDE: &[&str] = &[
    "claude",
    // Only a subscription has usage limits.
    "--env=ANTHROPIC_API_KEY=",
    "--env=CLAUDE_CODE_OAUTH_TOKEN=made-up",
    "--env=CLAUDE_CODE_MAX_RETRIES=0",
    "--",
    "--allowedTools=Bash",
];
const CODEX: &[&str] = &[
    "codex",
    "--",
    "--sandbox=danger-full-access",
    "-c",
    "model_providers.mock.request_max_retries=0",
    "-c",
    "model_providers.mock.stream_max_retries=0",
];
const OPENCODE: &[&str] = &["opencode", r#"--env=OPENCODE_PERMISSION={"bash":"allow"}"#];

pub const CAST: [Actor; 7] = [
    Actor { name: "claude-terminal", launch: CLAUDE, is_headless: false },
    Actor { name: "codex-headless", launch: CODEX, is_headless: true },
    Actor { name: "opencode-terminal", launch: OPENCODE, is_headless: false },
    Actor { name: "claude-headless", launch: CLAUDE, is_headless: true },
    Actor { name: "codex-terminal", launch: CODEX, is_headless: false },
    Actor { name: "opencode-headless", launch: OPENCODE, is_headless: true },
    Actor { name: "gemini-headless", launch: &["gemini", "--", "--yolo"], is_headless: true },
];

/// A plain program with `auto off`. The power cut leaves it down, so a person must be told of its message.
pub const STRANDED: &str = "stranded";

/// Whether this is a process that talks to the model, and not its launcher.
pub fn is_agent(program: &str, arguments: &[String], environment: &[String]) -> bool {
    let has = |start: &str| arguments.iter().any(|argument| argument.starts_with(start));
    match program {
        "claude" => has("--session-id") || has("--resume"),
        "codex" => has("app-server"),
        "node" => {
            has("--acp") && environment.iter().any(|entry| entry.starts_with("GEMINI_CLI_NO_RELAUNCH="))
        }
        _ => program.starts_with("opencode") && has("serve"),
    }
}
