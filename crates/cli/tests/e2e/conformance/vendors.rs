//! How each agent is started, and what it can do. Nothing else differs between them.

pub struct Vendor {
    pub agent: &'static str,
    /// Flags of `run`.
    pub flags: &'static [&'static str],
    /// The agent's own. With these and the flags, a shell command asks first and a failure is soon final.
    pub args: &'static [&'static str],
    /// Written into the working directory.
    pub files: &'static [(&'static str, &'static str)],
    pub asks_questions: bool,
    pub tells_of_limits: bool,
    pub caps_tokens: bool,
    pub caps_cost: bool,
    pub forks: Forks,
    pub price: Price,
    pub context: Context,
}

/// What it says of its context.
pub enum Context {
    Unchecked,
    Tokens,
    WithWindow(u64),
}

/// When the copy is saved.
#[derive(PartialEq)]
pub enum Forks {
    Never,
    AtOnce,
    /// So a crash before then copies the source again, as it is by that time.
    AtItsFirstPrompt,
}

/// What it says that a reply of the mock model costs, in millionths of a dollar.
#[derive(Clone, Copy)]
pub enum Price {
    Untold,
    PerReply(u64),
    /// Only for the runs that end in good order.
    AtExit(u64),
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
    asks_questions: true,
    tells_of_limits: true,
    caps_tokens: true,
    caps_cost: false,
    forks: Forks::AtItsFirstPrompt,
    price: Price::AtExit(360),
    context: Context::Tokens,
};

pub const CLAUDE_HEADLESS: Vendor = Vendor {
    flags: &[
        "--headless",
        "--env=ANTHROPIC_API_KEY=",
        "--env=CLAUDE_CODE_OAUTH_TOKEN=made-up",
        "--env=CLAUDE_CODE_MAX_RETRIES=0",
    ],
    caps_cost: true,
    price: Price::PerReply(360),
    context: Context::WithWindow(1_000_000),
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
    asks_questions: true,
    tells_of_limits: true,
    caps_tokens: true,
    caps_cost: false,
    forks: Forks::AtOnce,
    price: Price::Untold,
    context: Context::WithWindow(258_400),
};

pub const OPENCODE: Vendor = Vendor {
    agent: "opencode",
    flags: &[],
    args: &[],
    files: &[],
    asks_questions: true,
    tells_of_limits: true,
    caps_tokens: true,
    caps_cost: true,
    forks: Forks::AtOnce,
    price: Price::PerReply(2400),
    context: Context::WithWindow(200_000),
};

pub const GEMINI: Vendor = Vendor {
    agent: "gemini",
    flags: &[],
    args: &[],
    files: &[(
        ".gemini/settings.json",
        r#"{"general": {"maxAttempts": 1}, "model": {"disableLoopDetection": true}}"#,
    )],
    asks_questions: false,
    tells_of_limits: true,
    caps_tokens: true,
    caps_cost: false,
    forks: Forks::Never,
    price: Price::Untold,
    context: Context::WithWindow(1_048_576),
};

pub const OPENCODE_BY_ACP: Vendor = Vendor {
    agent: "acp",
    flags: &[],
    args: &["opencode", "acp"],
    files: &[],
    asks_questions: false,
    // It sits a limit out, and the protocol has no word for that.
    tells_of_limits: false,
    caps_tokens: false,
    caps_cost: false,
    forks: Forks::Never,
    price: OPENCODE.price,
    context: OPENCODE.context,
};

pub const COPILOT: Vendor = Vendor {
    agent: "copilot",
    args: &[],
    price: Price::Untold,
    context: Context::Unchecked,
    ..OPENCODE_BY_ACP
};

// Left alone it starts in auto mode, whose classifier needs a real model.
pub const QWEN: Vendor = Vendor { agent: "qwen", args: &["--approval-mode=default"], ..COPILOT };

pub const KIMI: Vendor =
    Vendor { agent: "kimi", flags: &["--env=KIMI_LOOP_MAX_ATTEMPTS_PER_STEP=1"], ..COPILOT };
