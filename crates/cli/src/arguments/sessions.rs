//! The arguments that pick sessions, to steer them or report on them. Their comments are the help text.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::Place;
use super::values::{Name, duration};

#[derive(Args)]
pub struct One {
    /// The session [default: the one in this directory]
    pub name: Option<Name>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Many {
    /// The sessions [default: the one in this directory]
    #[arg(value_name = "NAME", conflicts_with = "all")]
    pub names: Vec<Name>,
    /// Apply to every suitable session on this host
    #[arg(short, long)]
    pub all: bool,
}

#[derive(Args)]
#[command(override_usage = "dogwatch send [OPTIONS] [NAME]... <TEXT|->")]
pub struct Send {
    /// The sessions [default: the one in this directory], and last the message, or - for standard input
    ///
    /// Quote a message of several words, and put -- before one that starts with a dash.
    #[arg(value_name = "NAME|TEXT", required_unless_present = "attach")]
    pub words: Vec<String>,
    /// Send this image or other file with the message. Repeat the flag for up to 10, of 20 MiB each
    #[arg(long, value_name = "FILE")]
    pub attach: Vec<PathBuf>,
    /// Run the text as the agent's own command or skill, such as /compact. --wait prints its output
    #[arg(long, conflicts_with = "attach")]
    pub command: bool,
    /// Your own key for the message, so that repeating the command sends it only once to each session
    #[arg(long, value_name = "KEY")]
    pub id: Option<String>,
    /// Wait for the reply, and print it
    #[arg(short, long)]
    pub wait: bool,
    /// Print the text so far after this long, and exit with 124. The agent keeps working
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "wait")]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Switch {
    Off,
    On,
}

#[derive(Args)]
pub struct Scope {
    /// Show only this session
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Events {
    /// Show only this session's events
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    /// How far back to look
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub since: Option<Duration>,
    /// Keep printing events as they happen
    #[arg(short, long)]
    pub follow: bool,
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}
