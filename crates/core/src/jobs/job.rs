//! All that is remembered about a job.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{Commit, JobId, SettingsId, TaskId};
use super::status::{CheckResult, JobFlag, JobReason, JobStatus};
use super::task::{CheckEnd, OpenTask, Snapshot};
use crate::model::{Caps, MessageId, SessionId, Usage};

/// Where the branches of jobs are.
pub const JOB_BRANCHES: &str = "dogwatch-jobs";

/// One piece of work on one repository. It is stored as it is, so a new field needs a serde default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    /// No other job has it, but for those that were pruned.
    pub name: String,
    pub text: Arc<str>,
    /// The name that it was given in an import. It differs from `name` if that was taken.
    pub label: Option<String>,
    /// The address of its issue, or `schedule:NAME`.
    pub source: Option<String>,
    /// As messages spell their senders.
    pub added_by: String,
    pub added_at: Timestamp,
    pub options: JobOptions,
    /// The prerequisites that it was given.
    pub after: Vec<JobId>,
    /// Those that it gained: by a conflict, a red merge, or a base that had to be fixed.
    pub met: Vec<JobId>,

    pub status: JobStatus,
    pub stage: JobStage,
    pub is_held: bool,
    /// When a person last asked for work on it. A stop time from before that doesn't bind it.
    pub asked_at: Timestamp,
    pub task: Option<OpenTask>,
    pub(crate) tasks_opened: u64,

    pub worktree: Option<PathBuf>,
    pub session: Option<JobSession>,
    pub reviewer: Option<JobSession>,
    /// What each of its sessions has used. An entry outlives its session.
    pub used: BTreeMap<SessionId, Usage>,
    /// What its agent has yet to be told. It is kept until the agent has saved it.
    pub feedback: Option<String>,
    /// How often the work has gone back to the agent.
    pub rounds: u32,
    /// Those of them that dogwatch began since a person last did.
    pub automatic_rounds: u32,

    /// What its own changes are measured from.
    pub start: Option<JobStart>,
    /// The last commit that was claimed to be done.
    pub snapshot: Option<Snapshot>,
    /// The last check of that commit, or of its merge with the batch if that failed.
    pub check: Option<CheckRecord>,
    /// Once for each failure, since a person last asked for work on it.
    pub(crate) failed_trees: Vec<String>,
    pub review: Option<ReviewRecord>,
    /// Its commit that the batch's branch holds.
    pub merged: Option<Commit>,
    pub pull_request: Option<String>,
    /// Its worktree, branch and sessions are gone. It is remembered so that an import doesn't add it again.
    pub is_pruned: bool,
}

/// How the person wants it done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobOptions {
    pub settings: SettingsId,
    /// In the order of preference. Never empty.
    pub agents: Vec<JobAgent>,
    pub reviewer: Option<JobAgent>,
    pub check: Option<String>,
    pub priority: i32,
    pub not_before: Option<Timestamp>,
    /// Tokens and cost count over all its sessions.
    pub caps: Caps,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobAgent {
    /// An agent or a profile.
    pub name: String,
    pub account: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobSession {
    pub id: SessionId,
    pub name: String,
    /// The agent or profile that it was started with.
    pub agent: String,
    /// The last message that the job sent it, until the agent has saved that. A reviewer's stays.
    pub prompt: Option<MessageId>,
    /// Some prompt with the job's text has reached it.
    pub is_briefed: bool,
}

/// The batch's base, merged with the commits of a job's prerequisites.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobStart {
    pub commit: Commit,
    pub holds: Vec<Commit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobStage {
    /// Its agent is to get the work, for the first time or again.
    Queued,
    /// It has a slot, and its worktree is being made or brought up to date.
    Preparing,
    Running,
    /// Its work is to be committed on top of its prerequisites' code.
    Collecting,
    Checking,
    /// The reviewer's copy is to be made, and the reviewer started.
    AwaitingReview,
    Reviewing {
        is_reminded: bool,
    },
    /// Its commit has passed, and is to go into the batch's branch.
    Merging,
    Ready,
    Accepted,
    /// Nothing more is done until a person acts.
    Stuck {
        reason: JobReason,
        detail: String,
        /// Where `job retry` takes it up.
        retry: Box<JobStage>,
    },
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRecord {
    pub command: String,
    pub commit: Commit,
    pub end: CheckEnd,
    pub log_tail: String,
    /// Names the file with the whole output.
    pub task: TaskId,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewRecord {
    pub agent: String,
    pub commit: Commit,
    pub is_approved: bool,
    pub text: String,
}

impl CheckRecord {
    pub fn result(&self) -> CheckResult {
        match self.end {
            CheckEnd::Exited(0) => CheckResult::Passed,
            CheckEnd::Exited(_) => CheckResult::Failed,
            CheckEnd::TimedOut => CheckResult::TimedOut,
        }
    }

    /// "`cargo test` failed with exit code 1"
    pub fn summary(&self) -> String {
        format!("`{}` {}", self.command, self.end)
    }
}

impl Job {
    pub fn branch(&self) -> String {
        format!("{JOB_BRANCHES}/{}", self.name)
    }

    /// The first line of its text, shortened.
    pub fn title(&self) -> &str {
        const LONGEST: usize = 72;
        let line = self.text.trim_start().lines().next().unwrap_or_default();
        line[..line.floor_char_boundary(LONGEST)].trim_end()
    }

    pub fn commit(&self) -> Option<&Commit> {
        self.snapshot.as_ref().map(|snapshot| &snapshot.commit)
    }

    pub fn prerequisites(&self) -> impl Iterator<Item = JobId> + '_ {
        self.after.iter().chain(&self.met).copied()
    }

    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        self.used.values().for_each(|usage| total += *usage);
        total
    }

    pub fn has_no_changes(&self) -> bool {
        self.snapshot.as_ref().is_some_and(|snapshot| snapshot.diff.files == 0)
    }

    pub fn check_result(&self) -> CheckResult {
        match &self.check {
            _ if self.has_no_changes() => CheckResult::NoChanges,
            Some(record) => record.result(),
            None if self.options.check.is_none() => CheckResult::Unchecked,
            None => CheckResult::Pending,
        }
    }

    pub fn flags(&self) -> Vec<JobFlag> {
        let Some(snapshot) = &self.snapshot else { return Vec::new() };
        let flags = [
            (JobFlag::Unchecked, self.options.check.is_none()),
            (JobFlag::NoChanges, self.has_no_changes()),
            (JobFlag::TestsChanged, !snapshot.changed_tests.is_empty()),
            (JobFlag::CheckChanged, !snapshot.changed_check.is_empty()),
        ];
        flags.into_iter().filter_map(|(flag, applies)| applies.then_some(flag)).collect()
    }
}
