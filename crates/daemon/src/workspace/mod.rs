//! Sessions' worktrees and pull requests.

pub mod leftovers;
pub mod pulls;
pub mod removals;
pub mod worktrees;
