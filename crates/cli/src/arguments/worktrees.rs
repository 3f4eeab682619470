//! The arguments that make and remove worktrees.

use std::time::Duration;

use clap::Args;
use dogwatch_config::parse_duration;

use super::{Format, Many, Name, Place};

#[derive(Args)]
pub struct Isolation {
    /// Give the session its own git worktree, on this branch [default: a new one]
    #[arg(long, value_name = "BRANCH")]
    pub worktree: Option<Option<String>>,
    #[arg(long, hide = true, overrides_with = "worktree", conflicts_with_all = ["base", "issue"])]
    pub no_worktree: bool,
    /// Start the worktree's new branch from this branch, tag or commit [default: the remote's default branch,
    /// or yours of that name if it is ahead]
    #[arg(long, value_name = "REF")]
    pub base: Option<Name>,
    /// Work on this issue in a worktree, with its text as the first message
    #[arg(long, value_name = "N", value_parser = issue)]
    pub issue: Option<u64>,
}

#[derive(Args)]
pub struct Remove {
    #[command(flatten)]
    pub sessions: Many,
    /// Stop the session first, and save any work in its worktree under a git ref
    #[arg(short, long)]
    pub force: bool,
    /// Leave the worktree as it is
    #[arg(long)]
    pub keep_worktree: bool,
    /// Say what would be removed, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Prune {
    /// Prune every repository that a session, a job or the config names, as well as this one
    #[arg(short, long)]
    pub all: bool,
    /// Delete the work that `rm` saved under refs/dogwatch/ once it is this old, such as 30d [default: history.keep]
    #[arg(long, value_name = "AGE", value_parser = age)]
    pub older_than: Option<Duration>,
    /// Say what would be deleted, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub format: Format,
}

/// `3m` is minutes, and whoever meant months must not lose saved work for it.
fn age(text: &str) -> Result<Duration, String> {
    match text.trim().strip_suffix(['m', 'M']).filter(|count| count.trim().parse::<f64>().is_ok()) {
        Some(count) => Err(format!("write {}min for minutes, or days for months, such as 90d", count.trim())),
        None => parse_duration(text),
    }
}

fn issue(text: &str) -> Result<u64, String> {
    let number = text.trim().trim_start_matches('#').parse().ok().filter(|&number| number > 0);
    number.ok_or_else(|| "give the issue's number, such as 42".to_owned())
}
