//! The commands that show what agents have said and changed. Their comments are the help text.

use clap::Args;
use jiff::Timestamp;

use super::values::{Name, past_moment};
use super::{Format, Place};

#[derive(Args)]
pub struct Logs {
    /// The session [default: the one in this directory]
    pub name: Option<Name>,
    /// Keep printing as the conversation grows
    #[arg(short, long)]
    pub follow: bool,
    /// Start with the last N entries. Each prompt, reply, tool call and result is one
    #[arg(short = 'n', long, value_name = "N")]
    pub tail: Option<usize>,
    /// Start at this time, such as 10m, 09:30, yesterday or 2027-01-31
    #[arg(long, value_name = "TIME", value_parser = past_moment)]
    pub since: Option<Timestamp>,
    /// Print a line of JSON for each entry, with tools' results whole
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Diff {
    /// The session [default: the one in this directory]
    pub name: Option<Name>,
    /// List the changed files, with their numbers of lines
    #[arg(long)]
    pub stat: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Search {
    /// The exact text. Several words are one phrase. Put -- before text that starts with a dash
    #[arg(required = true)]
    pub text: Vec<String>,
    /// Search only this session, with its earlier conversations
    #[arg(long, value_name = "NAME")]
    pub session: Option<Name>,
    /// Search only from this time on, such as 2h, 09:30, yesterday or 2027-01-31
    #[arg(long, value_name = "TIME", value_parser = past_moment)]
    pub since: Option<Timestamp>,
    /// Also search tool calls and their output
    #[arg(short, long)]
    pub tools: bool,
    /// Tell upper case from lower
    #[arg(short = 's', long)]
    pub case_sensitive: bool,
    /// The most matches to print, up to 10000
    #[arg(short = 'n', long, value_name = "N", default_value_t = dogwatch_api::USUAL_MATCHES)]
    pub limit: usize,
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub format: Format,
}
