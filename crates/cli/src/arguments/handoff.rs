//! The arguments of `handoff`. Their comments are the help text.

use clap::Args;

use super::Format;
use super::launch::Caps;
use super::values::{Name, variable};

#[derive(Args)]
pub struct Handoff {
    /// The session [default: the one in this directory]
    pub name: Option<Name>,
    /// The agent or profile that goes on with the work
    #[arg(long, value_name = "AGENT")]
    pub to: String,
    /// Your own words, which end the brief, or - for standard input
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub message: Option<String>,
    /// Print the name and return, without attaching
    #[arg(short, long)]
    pub detach: bool,
    /// Run the new agent without its terminal interface [default: as the session was started]
    #[arg(long)]
    pub headless: bool,
    /// Let the new agent edit, test and commit without asking [default: as the session was started]
    #[arg(long)]
    pub unattended: bool,
    /// Add an environment variable for the new agent
    #[arg(long, value_name = "K=V", value_parser = variable)]
    pub env: Vec<(String, String)>,
    #[command(flatten)]
    pub caps: Caps,
    /// Print what would be launched and the brief, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub format: Format,
    /// The new agent's own arguments. If they only choose a model for the same agent, its others stay
    #[arg(last = true)]
    pub args: Vec<String>,
}
