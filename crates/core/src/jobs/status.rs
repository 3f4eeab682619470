//! The words in which a job's condition is told.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::words;

words! {
    /// The most pressing first.
    JobState {
        NeedsYou = "needs_you",
        Ready = "ready",
        Running = "running",
        Checking = "checking",
        Reviewing = "reviewing",
        Waiting = "waiting",
        Held = "held",
        Accepted = "accepted",
        Cancelled = "cancelled",
    }
}

words! {
    /// Why a job waits, or needs a person.
    JobReason {
        After = "after",
        Slot = "slot",
        Limit = "limit",
        Time = "time",
        Budget = "budget",
        BaseFailing = "base_failing",
        CheckFailed = "check_failed",
        Conflict = "conflict",
        NoChanges = "no_changes",
        /// The reviewer still objects.
        Objection = "objection",
        NoVerdict = "no_verdict",
        /// The agent says that only a person can take it further.
        Blocked = "blocked",
        Permission = "permission",
        Question = "question",
        /// Its session needs a person for another reason, or was stopped or removed.
        Session = "session",
        LaunchFailed = "launch_failed",
        /// git, the project's set-up or the running of a check failed.
        TaskFailed = "task_failed",
    }
}

words! {
    /// Why a job's evidence is weak.
    JobFlag {
        Unchecked = "unchecked",
        NoChanges = "no_changes",
        TestsChanged = "tests_changed",
        CheckChanged = "check_changed",
    }
}

words! {
    CheckResult {
        /// No commit has been checked since the work last changed.
        Pending = "pending",
        Passed = "passed",
        Failed = "failed",
        TimedOut = "timed_out",
        Unchecked = "unchecked",
        NoChanges = "no_changes",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobStatus {
    pub state: JobState,
    pub reason: Option<JobReason>,
    /// One sentence. It may quote an agent.
    pub detail: String,
    /// When the state began.
    pub since: Timestamp,
    /// An agent, a task or a timer is on this very job. See [`super::Jobs::goes_on`] for one that waits for others.
    pub is_active: bool,
}

impl JobState {
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Accepted | Self::Cancelled)
    }
}

/// The detail of a job that waits for its batch's budget of tokens.
pub(crate) const OUT_OF_TOKENS: &str = "its batch has used up its tokens";
/// And of one that waits for `auto on`.
pub(crate) const AUTO_IS_OFF: &str = "automatic acts are off";
/// How that of one begins whose start can't be made.
pub(crate) const NO_START: &str = "its prerequisites conflict with each other or with its batch's base";
