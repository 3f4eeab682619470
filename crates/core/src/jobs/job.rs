//! All that is remembered about a job.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{Commit, JobId, SettingsId, TaskId};
use super::status::{CheckResult, JobFlag, JobReason, JobState, JobStatus};
use super::task::{CheckEnd, OpenTask, Snapshot};
use crate::model::{Caps, MessageId, Mutation, SessionId, Usage, broken};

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
    /// The file that it was imported from.
    pub file: Option<String>,
    /// What a person has asked for since, oldest first.
    pub revisions: Vec<String>,
    /// Of those that had one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) revision_keys: Vec<String>,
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
    /// Where `job retry` takes up a job that was cancelled after its agent had finished.
    pub(crate) resumes_at: Option<JobStage>,
    pub is_held: bool,
    /// It was chosen to run alone, since its check fails on the batch's base.
    pub fixes_base: bool,
    /// When a person last asked for work on it. A stop time from before that doesn't bind it.
    pub asked_at: Timestamp,
    pub task: Option<OpenTask>,
    pub(crate) tasks_opened: u64,

    pub worktree: Option<PathBuf>,
    /// A collection has failed, perhaps since somebody deleted the worktree. It is made again before the next.
    pub(crate) may_lack_worktree: bool,
    pub session: Option<JobSession>,
    pub reviewer: Option<JobSession>,
    /// What each of its sessions has used. An entry outlives its session.
    pub used: BTreeMap<SessionId, Usage>,
    /// What its agent's next prompt is to say.
    pub feedback: Option<String>,
    /// How often the work has gone back to the agent.
    pub rounds: u32,
    /// Those of them that dogwatch began since a person last did.
    pub automatic_rounds: u32,

    /// What it is to build on.
    pub start: Option<JobStart>,
    /// The start that its branch was made at, or last had merged into it.
    pub built_on: Option<Commit>,
    /// The start that `snapshot` was measured from.
    pub(crate) measured_from: Option<Commit>,
    /// The last commit that was claimed to be done.
    pub snapshot: Option<Snapshot>,
    /// Its agent or a person may have changed the work since that commit.
    pub(crate) has_new_work: bool,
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
    /// In the mode that it will run in.
    pub counts_tokens: bool,
    pub reports_cost: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobSession {
    pub id: SessionId,
    pub name: String,
    /// The agent or profile that it was started with.
    pub agent: String,
    /// The last message that the job sent it.
    pub prompt: MessageId,
    /// It hasn't been put to sleep since. That is done once, so that a person can wake it.
    pub(crate) is_due_to_sleep: bool,
}

/// The batch's base, merged with the commits of a job's prerequisites.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobStart {
    pub commit: Commit,
    pub base: Commit,
    pub holds: Vec<Commit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobStage {
    /// Its agent is to get the work, for the first time or again.
    Queued,
    /// It has a slot, and its worktree is being made or brought up to date.
    Preparing {
        has_worktree: bool,
    },
    Running,
    /// Its work is to be committed on top of its prerequisites' code.
    Collecting,
    Checking,
    /// The reviewer's copy is to be made, and the reviewer started.
    AwaitingReview {
        copy: Option<PathBuf>,
    },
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
    /// Its status is worked out before it is committed.
    pub(crate) fn new(
        id: JobId,
        name: String,
        text: &str,
        options: JobOptions,
        by: String,
        now: Timestamp,
    ) -> Self {
        let status = JobStatus {
            state: JobState::Waiting,
            reason: None,
            detail: String::new(),
            since: now,
            is_active: false,
        };
        Self {
            id,
            name,
            text: text.into(),
            label: None,
            file: None,
            revisions: Vec::new(),
            source: None,
            added_by: by,
            added_at: now,
            options,
            after: Vec::new(),
            met: Vec::new(),
            status,
            stage: JobStage::Queued,
            resumes_at: None,
            is_held: false,
            fixes_base: false,
            asked_at: now,
            task: None,
            tasks_opened: 0,
            worktree: None,
            may_lack_worktree: false,
            session: None,
            reviewer: None,
            used: BTreeMap::new(),
            feedback: None,
            rounds: 0,
            automatic_rounds: 0,
            start: None,
            built_on: None,
            measured_from: None,
            snapshot: None,
            has_new_work: false,
            check: None,
            failed_trees: Vec::new(),
            revision_keys: Vec::new(),
            review: None,
            merged: None,
            pull_request: None,
            is_pruned: false,
        }
    }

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

    /// What its own changes are measured from.
    pub fn base_commit(&self) -> Option<&Commit> {
        self.measured_from.as_ref().or(self.built_on.as_ref())
    }

    /// The session whose condition is the job's just now.
    pub fn session_at_work(&self) -> Option<&JobSession> {
        match self.stage {
            JobStage::Running => self.session.as_ref(),
            JobStage::Reviewing { .. } => self.reviewer.as_ref(),
            _ => None,
        }
    }

    /// An agent added it.
    pub fn is_proposal(&self) -> bool {
        self.added_by.starts_with("session:") || self.added_by.starts_with("team:")
    }

    /// Its dependants can build on it.
    pub fn is_finished(&self) -> bool {
        matches!(self.stage, JobStage::Ready | JobStage::Accepted)
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.stage, JobStage::Accepted | JobStage::Cancelled)
    }

    /// It waits for a slot or a person, or is over, and it has no task and no agent.
    pub(crate) fn is_at_rest(&self) -> bool {
        use JobStage::{Accepted, Cancelled, Queued, Ready, Stuck};
        matches!(self.stage, Queued | Ready | Stuck { .. } | Accepted | Cancelled)
            && self.task.is_none()
            && !self.session.iter().chain(&self.reviewer).any(|session| session.is_due_to_sleep)
            && !self.is_stale()
    }

    /// The batch's branch holds it, and is right to.
    pub fn is_member(&self) -> bool {
        self.is_finished() && self.merged.is_some() && self.merged.as_ref() == self.commit()
    }

    /// The batch's branch holds a commit of it that it should not.
    pub(crate) fn is_stale(&self) -> bool {
        self.merged.is_some() && !self.is_member() && !broken(Mutation::SkipRebuild)
    }

    /// Whether its own check has passed on its very commit.
    pub fn has_passed(&self) -> bool {
        self.check.as_ref().is_some_and(|record| {
            record.end.is_pass()
                && (Some(&record.commit) == self.commit() || broken(Mutation::KeepOlderPass))
                && Some(&record.command) == self.options.check.as_ref()
        })
    }

    pub fn prerequisites(&self) -> impl Iterator<Item = JobId> + '_ {
        self.after.iter().chain(&self.met).copied()
    }

    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        let sessions = if broken(Mutation::ForgetSpending) { 1 } else { usize::MAX };
        self.used.values().rev().take(sessions).for_each(|usage| total += *usage);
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
