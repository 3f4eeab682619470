//! The arguments that pick sessions, to steer them or report on them. Their comments are the help text.

use std::time::Duration;

use clap::{Args, ValueEnum};

use super::Place;
use super::values::{Name, duration};

#[derive(Args)]
pub struct One {
    pub name: Name,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Many {
    #[arg(value_name = "NAME", required_unless_present = "all", conflicts_with = "all")]
    pub names: Vec<Name>,
    /// Every session on this host that this applies to
    #[arg(short, long)]
    pub all: bool,
}

#[derive(Args)]
pub struct Send {
    pub name: Name,
    /// The message, or - for standard input. Put -- before one that starts with a dash
    #[arg(value_name = "TEXT|-")]
    pub text: String,
    /// Your own key for it. Sending the same key again queues nothing new
    #[arg(long, value_name = "KEY")]
    pub id: Option<String>,
    /// Wait for the reply, and print that
    #[arg(short, long)]
    pub wait: bool,
    /// Stop waiting after this long, with exit code 124. The work goes on
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "wait")]
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Switch {
    Off,
    On,
}

#[derive(Args)]
pub struct Scope {
    /// Only this session
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Events {
    /// Only this session's
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    /// Only those of the last DURATION
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub since: Option<Duration>,
    /// Keep printing as they happen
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
