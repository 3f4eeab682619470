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
    /// Remove a team from config.toml. Its lanes and their conversations stay
    #[command(alias = "remove")]
    Rm { name: Name },
    /// Add the teams of an iris-mcp config.yaml, and list what can't be carried over
    Import {
        /// The file to import [default: the one in $IRIS_CONFIG_PATH, $IRIS_HOME or ~/.iris]
        file: Option<PathBuf>,
        /// Say what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Args)]
pub struct NewTeam {
    pub name: Name,
    /// The team's directory [default: the current one]
    pub directory: Option<PathBuf>,
    /// Another way to give the directory
    #[arg(long, alias = "cwd", value_name = "DIR", conflicts_with = "directory")]
    pub path: Option<PathBuf>,
    /// claude, codex, opencode, gemini, copilot, qwen, kimi, acp or a profile [default: claude]
    #[arg(long)]
    pub agent: Option<String>,
    /// What other agents are told about the team
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub description: Option<String>,
    /// How permission requests are answered. `ask` puts them in your inbox [default: ask]
    #[arg(long, value_parser = ["ask", "deny", "allow"], ignore_case = true)]
    pub permissions: Option<String>,
    /// Let the team's agent control all other sessions
    #[arg(long)]
    pub orchestrator: bool,
    /// Put an idle lane to sleep after this long, or never [default: pool.idle_timeout]
    #[arg(long, value_name = "DURATION")]
    pub idle_timeout: Option<String>,
    /// Have the first lane take over the directory's only conversation, or the one with this id
    #[arg(long = "continue", value_name = "ID", require_equals = true)]
    pub continues: Option<Option<String>>,
    /// The agent's own arguments. For acp, the program comes first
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
    /// Your own key for the message, so that repeating the command asks only once
    #[arg(long, value_name = "KEY")]
    pub id: Option<String>,
    /// Print the text so far after this long, and exit with 124. The agent keeps working
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Print the message's id and return. Inside a session, the reply comes as a message
    #[arg(long, conflicts_with = "timeout")]
    pub no_wait: bool,
}

#[derive(Args)]
pub struct Pool {
    /// Print the pool again at each change
    #[arg(short, long)]
    pub follow: bool,
    /// Also print the pool this often, even without a change
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub interval: Option<Duration>,
    #[command(flatten)]
    pub format: Format,
}
