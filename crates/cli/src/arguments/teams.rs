//! The commands about teams. Their comments are the help text.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};

use super::{Format, Name, duration};

#[derive(Subcommand)]
pub enum TeamCommand {
    /// Add a team to config.toml
    Add(NewTeam),
    /// List the teams
    #[command(alias = "list")]
    Ls(Format),
    /// Take a team out of config.toml. Its lanes and their conversations stay
    #[command(alias = "remove")]
    Rm { name: Name },
    /// Add the teams of an iris-mcp config.yaml, and list what can't be carried over
    Import {
        /// [default: the one that iris-mcp would read]
        file: Option<PathBuf>,
        /// Say what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Args)]
pub struct NewTeam {
    pub name: Name,
    /// Where its agent works [default: here]
    pub directory: Option<PathBuf>,
    /// The same, as a flag
    #[arg(long, alias = "cwd", value_name = "DIR", conflicts_with = "directory")]
    pub path: Option<PathBuf>,
    /// claude, codex, opencode, gemini, copilot, qwen, kimi or acp [default: claude]
    #[arg(long)]
    pub agent: Option<String>,
    /// What other agents are told about it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub description: Option<String>,
    /// What becomes of its permission requests. `ask` puts them in the inbox [default: ask]
    #[arg(long, value_parser = ["ask", "deny", "allow"], ignore_case = true)]
    pub permissions: Option<String>,
    /// Let its lanes control all other sessions
    #[arg(long)]
    pub orchestrator: bool,
    /// Put its lanes to sleep after this long without an ask, or never [default: pool.idle_timeout]
    #[arg(long, value_name = "DURATION")]
    pub idle_timeout: Option<String>,
    /// Have its first lane take over the directory's only conversation, or the one with this id
    #[arg(long = "continue", value_name = "ID", require_equals = true)]
    pub continues: Option<Option<String>>,
    /// Passed to the agent. For acp, the program itself
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Args)]
pub struct Ask {
    pub team: Name,
    /// The message, or - for standard input. Put -- before one that starts with a dash
    #[arg(value_name = "TEXT|-")]
    pub text: String,
    /// The team that asks [default: user, or that of the session that this runs in]
    #[arg(long, value_name = "TEAM")]
    pub from: Option<String>,
    /// Your own key for it. Asking with the same key again gives the same reply
    #[arg(long, value_name = "KEY")]
    pub id: Option<String>,
    /// Stop waiting after this long, with exit code 124. The work goes on
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Print its id and return. Inside a session, the reply comes as a message
    #[arg(long, conflicts_with = "timeout")]
    pub no_wait: bool,
}

#[derive(Args)]
pub struct Pool {
    /// Print it again at each change
    #[arg(short, long)]
    pub follow: bool,
    /// And this often, whether or not it has changed
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub interval: Option<Duration>,
    #[command(flatten)]
    pub format: Format,
}
