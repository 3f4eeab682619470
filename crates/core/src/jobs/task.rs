//! The work in git and the checks that jobs have the daemon do, and what comes of them.
//!
//! A task is stored with the job or batch that waits for it. After a crash it is run again, so each is safe to repeat.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::ids::{Commit, SettingsId, TaskId};

/// A task's list of files holds the first this many.
pub const MOST_FILES: usize = 100;
/// A result holds this many bytes from the end of a check's output, at most.
pub const LONGEST_LOG_TAIL: usize = 6 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenTask {
    pub id: TaskId,
    /// The main checkout.
    pub repository: PathBuf,
    /// Whose environment, umask and niceness it runs with.
    pub settings: SettingsId,
    pub task: Task,
}

/// Any of them can end in [`TaskResult::Failed`]. Branches are named without `refs/heads/`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Merges the commits into `onto`, which is a commit or a full ref, and moves no branch. It fast-forwards where it
    /// can, and leaves out a commit that the result holds already. Ends in `Combined` or `Conflicts`.
    ///
    /// It fails if `onto` lacks `base`, since the merge would then bring in commits that are no job's.
    Combine { onto: String, commits: Vec<Commit>, message: String, base: Option<Commit> },
    /// Makes a job's worktree, with the project's files and set-up. Ends in `Prepared`.
    ///
    /// The branch is made at `start`. If it exists at another commit it is somebody else's, unless `is_own`.
    Prepare { branch: String, start: Commit, is_own: bool },
    /// Makes a reviewer's worktree at the commit, with no branch, or resets the one of this name. Ends in `Prepared`.
    Copy { name: String, commit: Commit },
    /// Commits what was left in a job's worktree, and merges `start` if the branch lacks it. Ends in `Collected`, or in
    /// `Conflicts` while that merge has conflict markers, which stay in the files for the agent to resolve.
    ///
    /// The result descends from `previous` even if the agent has rewritten its history, since dependants hold that.
    /// `check` is only read, for the files that it names.
    Collect {
        worktree: PathBuf,
        branch: String,
        start: Commit,
        previous: Option<Commit>,
        message: String,
        check: Option<String>,
    },
    /// Runs each command on exactly this commit, at the top of a scratch worktree, until one fails. Ends in `Checked`.
    Check {
        commit: Commit,
        commands: Vec<String>,
        /// The commit is a merge for the batch's branch or the person's, and not one job's work or the base.
        #[serde(default)]
        is_of_merge: bool,
    },
    /// Moves a batch's branch by compare-and-swap, or makes it if it doesn't exist. Ends in `Moved`.
    Publish { branch: String, from: Option<Commit>, to: Commit },
    /// Fast-forwards the person's branch, and their working tree if it has that checked out. It fails if the branch has
    /// left `from`, or if an uncommitted change is in the way. Ends in `Moved`.
    Advance { branch: String, from: Commit, to: Commit },
    /// Pushes the commit as `branch`, and opens a pull request into `base` unless one is open. Ends in `Proposed`.
    Propose { branch: String, commit: Commit, base: String, title: String, body: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskResult {
    /// `onto` is the commit that was merged into.
    Combined {
        onto: Commit,
        commit: Commit,
    },
    Conflicts {
        files: Vec<String>,
    },
    Prepared {
        worktree: PathBuf,
    },
    Collected(Snapshot),
    /// `command` is the one that failed, or else the last.
    Checked {
        command: String,
        end: CheckEnd,
        log_tail: String,
    },
    Moved,
    Proposed {
        url: String,
    },
    /// It couldn't be done, which says nothing of the code. With a sentence that names the cause.
    Failed(String),
}

/// A job's commit, and how it differs from the commit that the job started from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub commit: Commit,
    /// The id of its tree.
    pub tree: String,
    pub diff: DiffStat,
    pub files: Vec<String>,
    /// The files in which existing tests were deleted or changed. Adding tests doesn't count.
    pub changed_tests: Vec<String>,
    /// The changed files that the check's command names.
    pub changed_check: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DiffStat {
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
}

/// A check that was killed from outside has no end. It is run again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckEnd {
    /// 128 more than the signal's number, if it crashed.
    Exited(i32),
    TimedOut,
}

impl CheckEnd {
    pub fn is_pass(self) -> bool {
        self == Self::Exited(0)
    }
}

/// Follows the command.
impl fmt::Display for CheckEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(0) => f.write_str("passed"),
            Self::Exited(code) => write!(f, "failed with exit code {code}"),
            Self::TimedOut => f.write_str("ran past jobs.check_timeout"),
        }
    }
}

impl OpenTask {
    pub fn is_check(&self) -> bool {
        matches!(self.task, Task::Check { .. })
    }
}
