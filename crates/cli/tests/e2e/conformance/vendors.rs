//! How each agent is started. Nothing else differs between them.

pub struct Vendor {
    pub agent: &'static str,
    /// Flags of `run`.
    pub flags: &'static [&'static str],
    /// The agent's own. With these and the flags, a shell command asks first and a failure is soon final.
    pub args: &'static [&'static str],
    /// Written into the working directory.
    pub files: &'static [(&'static str, &'static str)],
}

pub const CLAUDE_IN_A_TERMINAL: Vendor = Vendor {
    agent: "claude",
    flags: &[
        "--env=ANTHROPIC_API_KEY=",
        "--env=CLAUDE_CODE_OAUTH_TOKEN=made-up",
        "--env=CLAUDE_CODE_MAX_RETRIES=0",
    ],
    args: &[],
    files: &[],
};

pub const CLAUDE_HEADLESS: Vendor = Vendor {
    flags: &[
        "--headless",
        "--env=ANTHROPIC_API_KEY=",
        "--env=CLAUDE_CODE_OAUTH_TOKEN=made-up",
        "--env=CLAUDE_CODE_MAX_RETRIES=0",
    ],
    ..CLAUDE_IN_A_TERMINAL
};

pub const CODEX: Vendor = Vendor {
    agent: "codex",
    flags: &[],
    args: &[
        "-c",
        "model_providers.mock.request_max_retries=0",
        "-c",
        "model_providers.mock.stream_max_retries=0",
    ],
    files: &[],
};

pub const OPENCODE: Vendor = Vendor { agent: "opencode", flags: &[], args: &[], files: &[] };

pub const GEMINI: Vendor = Vendor {
    agent: "gemini",
    flags: &[],
    args: &[],
    files: &[(".gemini/settings.json", r#"{"general": {"maxAttempts": 1}}"#)],
};
