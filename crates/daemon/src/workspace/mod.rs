//! Sessions' worktrees and pull requests.

pub mod removal;
pub mod worktrees;
