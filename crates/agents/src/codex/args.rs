//! The user's arguments. `app-server` checks the flags of `codex` but ignores most, so they become settings.

use dogwatch_core::ConversationId;
use serde_json::json;

use super::home::thread_id;
use crate::McpServer;

pub const MODEL: &str = "model";
pub const EFFORT: &str = "model_reasoning_effort";
pub const PROVIDER: &str = "model_provider";
pub const SANDBOX: &str = "sandbox_mode";
pub const APPROVALS: &str = "approval_policy";
pub const REVIEWER: &str = "approvals_reviewer";
const SERVER: &str = "app-server";
const INLINE: &str = "--no-alt-screen";

const SHORT_FLAGS: &[(&str, &str)] = &[
    ("-a", "--ask-for-approval"),
    ("-c", "--config"),
    ("-C", "--cd"),
    ("-h", "--help"),
    ("-i", "--image"),
    ("-m", "--model"),
    ("-p", "--profile"),
    ("-s", "--sandbox"),
    ("-V", "--version"),
];

#[derive(Debug, Default, PartialEq)]
pub struct Args {
    /// From `resume ID`.
    pub resumes: Option<ConversationId>,
    pub more_folders: Vec<String>,
    /// As they were given, for Codex to judge.
    flags: Vec<String>,
    /// Keys and values of `-c`.
    settings: Vec<(String, String)>,
    /// What the other flags stand for. They outrank `-c`, as they do in `codex`.
    implied: Vec<(&'static str, String)>,
}

impl Args {
    pub fn parse(words: &[String]) -> Result<Self, String> {
        let (mut args, mut words) = (Self::default(), words.iter().peekable());
        let (mut wants_thread, mut is_understood) = (false, true);
        while let Some(word) = words.next() {
            match word.as_str() {
                "--" => return Err(not_a_flag(word)),
                flag if flag.starts_with('-') => {
                    let (name, attached) = split(flag);
                    if let Some(fix) = refusal(name) {
                        return Err(format!("{name} can't be used under dogwatch: {fix}"));
                    }
                    args.flags.push(word.clone());
                    let mut separate = None;
                    is_understood &= args.take(name, || {
                        separate = words.next_if(|next| attached.is_none() && !next.starts_with('-'));
                        attached.or(separate.map(String::as_str)).unwrap_or_default().to_owned()
                    });
                    args.flags.extend(separate.cloned());
                }
                "resume" if !wants_thread => wants_thread = true,
                id if wants_thread && args.resumes.is_none() => {
                    args.resumes = Some(thread_id(id).ok_or(NEEDS_ID)?)
                }
                // It may be the value of the unknown flag, of which Codex will complain.
                _ if !is_understood => args.flags.push(word.clone()),
                _ => return Err(not_a_flag(word)),
            }
        }
        if wants_thread && args.resumes.is_none() { Err(NEEDS_ID.to_owned()) } else { Ok(args) }
    }

    /// Reads back a program and what [`Self::for_server`] gave it.
    pub fn of_server(command: &[String]) -> Self {
        Self::before_server(command).unwrap_or_default()
    }

    fn before_server(command: &[String]) -> Result<Self, String> {
        let end = command.iter().rposition(|word| word == SERVER).unwrap_or_default();
        Self::parse(command.get(1..end).unwrap_or_default())
    }

    /// Takes in the flags that a wrapper has added, by the server's own `command`. They would be ignored too.
    pub fn add_wrappers(&mut self, command: &[String], is_new_thread: bool) -> Result<(), String> {
        let real = Self::before_server(command)?;
        // An older thread has its own model, which a person may have switched to.
        let counts = |(key, _): &(&str, String)| is_new_thread || *key != MODEL;
        self.implied.splice(0..0, real.implied.into_iter().filter(counts));
        self.more_folders = real.more_folders;
        Ok(())
    }

    pub fn for_server(&self, address: &str, mcp: Option<&McpServer>) -> Vec<String> {
        let implied = self.implied.iter().map(|(key, value)| format!("--config={key}={}", json!(value)));
        let listen = [SERVER.to_owned(), format!("--listen={address}")];
        self.flags.iter().cloned().chain(implied).chain(mcp.map(with_server)).chain(listen).collect()
    }

    /// All but `resume ID`.
    pub fn into_flags(self) -> Vec<String> {
        self.flags
    }

    /// Only what concerns its looks: it refuses permissions of its own for a thread on a server.
    pub fn for_interface(&self) -> impl Iterator<Item = String> {
        let looks = self.settings.iter().filter(|(key, _)| key.starts_with("tui."));
        let inline = self.flags.iter().filter(|flag| *flag == INLINE).cloned();
        looks.map(|(key, value)| format!("--config={key}={value}")).chain(inline)
    }

    /// The value that the arguments give to a key, if that is a string.
    pub fn setting(&self, key: &str) -> Option<String> {
        if let Some((_, value)) = self.implied.iter().rfind(|(name, _)| *name == key) {
            return Some(value.clone());
        }
        let (_, value) = self.settings.iter().rfind(|(name, _)| name == key)?;
        match value.parse::<toml::Value>() {
            Ok(parsed) => parsed.as_str().map(str::to_owned),
            Err(_) => Some(value.clone()),
        }
    }

    /// Whether the arguments give a value to this key, or to one inside it.
    pub fn sets(&self, key: &str) -> bool {
        self.implied.iter().any(|(name, _)| *name == key)
            || self.settings.iter().any(|(name, _)| name.split('.').next() == Some(key))
    }

    /// Whether the flag is known.
    fn take(&mut self, name: &str, value: impl FnOnce() -> String) -> bool {
        let mut imply = |settings: &[(&'static str, &str)]| {
            self.implied.extend(settings.iter().map(|&(key, value)| (key, value.to_owned())));
        };
        match name {
            "--model" => imply(&[(MODEL, &value())]),
            "--sandbox" => imply(&[(SANDBOX, &value())]),
            "--ask-for-approval" => imply(&[(APPROVALS, &value())]),
            "--search" => imply(&[("web_search", "live")]),
            "--approve-for-me" => {
                imply(&[(SANDBOX, "workspace-write"), (APPROVALS, "on-request"), (REVIEWER, "auto_review")])
            }
            "--dangerously-bypass-approvals-and-sandbox" | "--yolo" => {
                imply(&[(SANDBOX, "danger-full-access"), (APPROVALS, "never")])
            }
            "--config" => self.settings.extend(
                value().split_once('=').map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned())),
            ),
            "--add-dir" => self.more_folders.push(value()),
            "--enable" | "--disable" => drop(value()),
            "--strict-config" | "--no-daemon" | INLINE => {}
            _ => return false,
        }
        true
    }
}

fn with_server(McpServer { program, args, env }: &McpServer) -> String {
    /// Progress notifications don't extend it, and an ask has a timeout of its own.
    const A_WEEK: u32 = 7 * 24 * 3600;
    let server = json!({
        "command": program,
        "args": args,
        "env": env,
        "default_tools_approval_mode": "approve",
        "tool_timeout_sec": A_WEEK,
    });
    let table = toml::Value::try_from(server).map(|table| table.to_string()).unwrap_or_default();
    format!("--config=mcp_servers.{}={table}", McpServer::NAME)
}

/// The flags of a process that somebody else started, without its prompt or its choice of a thread.
pub fn lasting_flags(words: &[String]) -> Vec<String> {
    const TAKE_A_VALUE: &[&str] = &[
        "--add-dir",
        "--ask-for-approval",
        "--cd",
        "--config",
        "--disable",
        "--enable",
        "--local-provider",
        "--model",
        "--profile",
        "--sandbox",
    ];
    const FIRST_RUN_ONLY: &[&str] =
        &["--all", "--cd", "--image", "--include-non-interactive", "--last", "--worktree"];
    let (mut lasting, mut words) = (Vec::new(), words.iter().take_while(|word| *word != "--"));
    while let Some(word) = words.find(|word| word.starts_with('-')) {
        let (name, attached) = split(word);
        let value = if attached.is_none() && TAKE_A_VALUE.contains(&name) { words.next() } else { None };
        if !FIRST_RUN_ONLY.contains(&name) {
            lasting.extend([word].into_iter().chain(value).cloned());
        }
    }
    lasting
}

/// All that are given to a flag, which is named in its long form.
pub fn values<'a>(words: &'a [String], flag: &str) -> Vec<&'a str> {
    let value = |(at, word): (usize, &'a String)| {
        let (name, attached) = split(word);
        attached.or(words.get(at + 1).map(String::as_str)).filter(|_| name == flag)
    };
    words.iter().enumerate().filter_map(value).collect()
}

/// The words without those that set the model or its effort. `None` if nothing in them does, not even a profile.
pub fn without_model(words: &[String]) -> Option<Vec<String>> {
    let (mut rest, mut words, mut has_choice) = (Vec::new(), words.iter(), false);
    while let Some(word) = words.next() {
        let (name, attached) = split(word);
        let separate =
            if attached.is_none() && ["--model", "--config"].contains(&name) { words.next() } else { None };
        let setting = attached.or(separate.map(String::as_str)).filter(|_| name == "--config");
        let key = setting.and_then(|setting| setting.split_once('=')).map(|(key, _)| key.trim());
        let sets_it = name == "--model" || matches!(key, Some(MODEL | EFFORT));
        has_choice |= sets_it || name == "--profile" || matches!(key, Some(PROVIDER | "profile"));
        if !sets_it {
            rest.extend([word].into_iter().chain(separate).cloned());
        }
    }
    has_choice.then_some(rest)
}

const NEEDS_ID: &str =
    "`resume` needs the id of a thread here, as in `resume 019a…`; /status in Codex shows it";

fn not_a_flag(word: &str) -> String {
    format!(
        "{word:?} is a prompt or a command of codex, and would be repeated at every resume; pass a prompt with dogwatch's own -m, before the --"
    )
}

/// A flag's long name, and the value that is part of the same word.
fn split(flag: &str) -> (&str, Option<&str>) {
    let short = SHORT_FLAGS.iter().find_map(|&(short, long)| Some((long, flag.strip_prefix(short)?)));
    match (short, flag.split_once('=')) {
        (Some((name, "")), _) => (name, None),
        (Some((name, rest)), _) => (name, Some(rest.strip_prefix('=').unwrap_or(rest))),
        (None, Some((name, value))) => (name, Some(value)),
        (None, None) => (flag, None),
    }
}

fn refusal(flag: &str) -> Option<&'static str> {
    Some(match flag {
        "--profile" => {
            "Codex's server takes no profile; pass its settings with -c KEY=VALUE, or keep them in another CODEX_HOME"
        }
        "--oss" | "--local-provider" => {
            "Codex's server would ignore it; pass -c model_provider=ollama (or lmstudio) and --model"
        }
        "--dangerously-bypass-hook-trust" => {
            "Codex's server would ignore it; trust the hooks once, with /hooks"
        }
        "--cd" => "use dogwatch's own --cwd, before the --",
        "--worktree" => "make the worktree with git, and name it with dogwatch's own --cwd",
        "--image" => "it belongs to a first prompt; name the file in a message, or attach and paste it",
        "--remote" | "--remote-auth-token-env" | "--cloud" | "--env" => {
            "the session would run out of sight; leave it out"
        }
        "--last" | "--all" | "--include-non-interactive" => "name the thread, with `resume ID`",
        "--help" | "--version" => "it starts no session; run codex itself",
        _ => return None,
    })
}
