//! What dogwatch reads from git repositories, and the worktrees that it makes and removes.
//!
//! Everything goes through the user's own `git`, with a repository's hooks switched off.

mod baseline;
mod branches;
mod changes;
mod checkout;
mod diff;
mod diff_stat;
mod isolated;
mod jobs;
mod leftovers;
mod made_branches;
mod own_commits;
mod program;
mod remotes;
mod session_diff;
mod squash;
mod status;
mod touched;
mod tree_draft;
mod worktree;

pub use changes::Changes;
pub use checkout::Checkout;
pub use diff::Diff;
pub use diff_stat::FileStat;
pub use jobs::{ChangedFile, Collected, Collection, Combined, JobTrees, ScratchKind, ScratchTree};
pub use leftovers::{MergedBranch, SavedRef};
pub use program::{Error, Git};
pub use remotes::{Location, Remote};
pub use session_diff::{DiffBase, DiffRequest, OwnChanges};
pub use worktree::{
    Base, BaseChoice, BranchName, Fetched, ImportMode, OnUnsavedWork, Placement, RemovalMode, RemovalOutcome,
    RemovalRequest, SavedContents, Snapshot, Start, Work, Worktree, WorktreeRequest, expire_rescued,
};
