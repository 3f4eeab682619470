//! The arguments that make and remove worktrees.

use clap::Args;

use super::Many;

#[derive(Args)]
pub struct Isolation {
    /// Give the session its own git worktree, on this branch [default: a new one]
    #[arg(long, value_name = "BRANCH")]
    pub worktree: Option<Option<String>>,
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

fn issue(text: &str) -> Result<u64, String> {
    let number = text.trim().trim_start_matches('#').parse().ok().filter(|&number| number > 0);
    number.ok_or_else(|| "give the issue's number, such as 42".to_owned())
}
