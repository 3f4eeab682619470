//! The arguments that start an agent. Their comments are the help text.

use std::path::PathBuf;

use clap::Args;
use dogwatch_config::amount;
use jiff::Timestamp;

use super::values::{Name, moment, variable};
use super::{Isolation, Many};

#[derive(Args)]
pub struct Launch {
    /// claude, codex, opencode, gemini, copilot, qwen, kimi, acp, command, or a profile from the config
    pub agent: String,
    /// The agent's directory [default: the current one]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Run the agent without its terminal interface
    #[arg(long)]
    pub headless: bool,
    #[arg(long, hide = true, overrides_with = "headless")]
    pub no_headless: bool,
    /// Add an environment variable for the agent
    #[arg(long, value_name = "K=V", value_parser = variable)]
    pub env: Vec<(String, String)>,
    /// Set a [watch], [recovery] or [reactions] key for this session, such as watch.wedge_after=1h
    #[arg(long, value_name = "KEY=VALUE", value_parser = variable)]
    pub set: Vec<(String, String)>,
    /// Do without these keys of the profile, such as message, stop_at or env.NAME
    #[arg(long, value_name = "KEY[,KEY...]", value_delimiter = ',')]
    pub unset: Vec<String>,
    /// The agent's own arguments. For acp and command, the program comes first
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Args)]
pub struct Smoke {
    #[command(flatten)]
    pub launch: Launch,
    /// Also run one real turn, which costs tokens
    #[arg(long)]
    pub turn: bool,
}

#[derive(Args)]
pub struct Opening {
    /// Print the name and return, without attaching
    #[arg(short, long)]
    pub detach: bool,
    /// The first message, or - for standard input
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub message: Option<String>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub launch: Launch,
    /// The session's name [default: the directory's]
    #[arg(short, long)]
    pub name: Option<String>,
    /// Start the session on this SSH host, by default in the home folder there
    #[arg(long, value_name = "HOST")]
    pub host: Option<Name>,
    #[command(flatten)]
    pub opening: Opening,
    #[arg(long, hide = true, overrides_with = "detach")]
    pub no_detach: bool,
    /// Send this image or other file with the first message. Repeat the flag for up to 10, of 20 MiB each
    #[arg(long, value_name = "FILE", conflicts_with_all = ["host", "issue"])]
    pub attach: Vec<PathBuf>,
    /// Run the first message as the agent's own command or skill, such as /review
    #[arg(long, conflicts_with_all = ["issue", "attach"])]
    pub command: bool,
    #[arg(long, hide = true, overrides_with = "command")]
    pub no_command: bool,
    #[command(flatten)]
    pub isolation: Isolation,
    /// Tell the agent to carry on whenever it stops, until it marks its task
    #[arg(long)]
    pub until_done: bool,
    #[arg(long, hide = true, overrides_with = "until_done")]
    pub no_until_done: bool,
    /// Let the agent edit, test and commit in its directory without asking, by its own narrowest settings
    #[arg(long)]
    pub unattended: bool,
    #[arg(long, hide = true, overrides_with = "unattended")]
    pub no_unattended: bool,
    /// With --unattended, also let the agent run this command
    #[arg(long, value_name = "COMMAND")]
    pub allow_command: Vec<String>,
    /// Let the agent control all other sessions, and not only those that it starts
    #[arg(long)]
    pub orchestrator: bool,
    #[arg(long, hide = true, overrides_with = "orchestrator")]
    pub no_orchestrator: bool,
    /// Give the agent dogwatch's MCP server [default: if there are teams, or with --until-done]
    #[arg(long, overrides_with = "no_mcp")]
    pub mcp: bool,
    /// Don't give the agent dogwatch's MCP server
    #[arg(long)]
    pub no_mcp: bool,
    /// Sessions with a higher priority go first after a limit or a reboot [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub priority: Option<i32>,
    /// Stop the session at a time such as 7am or "2027-01-31 07:00", or after a duration
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub stop_at: Option<Timestamp>,
    #[command(flatten)]
    pub caps: Caps,
    /// Print what would be launched, and start no session
    #[arg(long)]
    pub dry_run: bool,
}

/// A session that reaches one is held, and asks for a person.
#[derive(Args, Clone, Copy)]
pub struct Caps {
    /// Hold the session at this many input and output tokens, such as 2M or none
    #[arg(long, value_name = "N", value_parser = amount::tokens)]
    max_tokens: Option<u64>,
    /// Hold the session at this reported cost in US dollars, such as 5 or none
    #[arg(long, value_name = "USD", value_parser = amount::dollars)]
    max_cost: Option<f64>,
    /// Pause the agent and its tools at this much memory, such as 4G or none
    #[arg(long, value_name = "SIZE", value_parser = amount::bytes)]
    max_memory: Option<u64>,
}

impl From<Caps> for dogwatch_api::Caps {
    fn from(Caps { max_tokens, max_cost, max_memory }: Caps) -> Self {
        Self { max_tokens, max_cost_usd: max_cost, max_memory }
    }
}

#[derive(Args)]
pub struct Fork {
    /// The session [default: the one in this directory]
    pub session: Option<Name>,
    /// The new session's name [default: SESSION-fork]
    #[arg(short, long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub opening: Opening,
}

#[derive(Args)]
pub struct Relaunch {
    #[command(flatten)]
    pub sessions: Many,
    /// Give the agent this shell's environment, as after changing a key. What --env set stays
    #[arg(long)]
    pub refresh_env: bool,
    /// From now on, let the agent control all other sessions
    #[arg(long, overrides_with = "no_orchestrator")]
    pub orchestrator: bool,
    /// Let the agent control only the sessions that it starts
    #[arg(long)]
    pub no_orchestrator: bool,
    #[command(flatten)]
    pub caps: Caps,
}
