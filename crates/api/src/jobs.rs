//! What the routes of jobs take and return.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::open_enum::open_enum;
use crate::requests::Caps;
use crate::schema::DateTime;
use crate::suggestions::{NextStep, SuggestedAction};
use crate::views::Usage;

open_enum! {
    /// A job's state.
    JobState: dogwatch_core::JobState {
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

open_enum! {
    /// Why a job waits, or needs a person.
    JobReason: dogwatch_core::JobReason {
        After = "after",
        Slot = "slot",
        Limit = "limit",
        Time = "time",
        Budget = "budget",
        BaseFailing = "base_failing",
        CheckFailed = "check_failed",
        Conflict = "conflict",
        NoChanges = "no_changes",
        Objection = "objection",
        NoVerdict = "no_verdict",
        Blocked = "blocked",
        Permission = "permission",
        Question = "question",
        Session = "session",
        LaunchFailed = "launch_failed",
        TaskFailed = "task_failed",
    }
}

open_enum! {
    /// Why a job's evidence is weak.
    JobFlag: dogwatch_core::JobFlag {
        Unchecked = "unchecked",
        NoChanges = "no_changes",
        TestsChanged = "tests_changed",
        CheckChanged = "check_changed",
    }
}

open_enum! {
    /// What a job's check came to.
    CheckResult: dogwatch_core::CheckResult {
        Pending = "pending",
        Passed = "passed",
        Failed = "failed",
        TimedOut = "timed_out",
        Unchecked = "unchecked",
        NoChanges = "no_changes",
    }
}

impl JobState {
    pub fn is_closed(&self) -> bool {
        matches!(self, Self::Accepted | Self::Cancelled)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Job {
    /// On another host it ends in `@HOST`.
    pub name: String,
    pub batch: String,
    pub state: JobState,
    pub reason: Option<JobReason>,
    /// Why it is in that state, in a sentence.
    pub detail: String,
    #[schemars(with = "DateTime")]
    pub since: Timestamp,
    /// The first line of its text, shortened.
    pub title: String,
    /// Its prerequisites, with those that it gained by meeting them.
    pub after: Vec<String>,
    pub priority: i32,
    /// The agent or profile that has it, or else the first that may get it.
    pub agent: String,
    pub session: Option<String>,
    pub repository: PathBuf,
    pub branch: String,
    pub batch_branch: String,
    /// What its own changes are measured from: the batch's base, merged with its prerequisites.
    pub base_commit: Option<String>,
    pub commit: Option<String>,
    pub diff: Option<DiffStat>,
    /// How often the work has gone back to its agent.
    pub rounds: u32,
    pub check: JobCheck,
    pub flags: Vec<JobFlag>,
    pub usage: Usage,
    pub pull_request: Option<String>,
    #[serde(flatten)]
    pub next: NextStep,
    /// What the person would type next, if anything.
    pub action: Option<SuggestedAction>,
    /// Its host can't be reached, so this is as it was last seen.
    #[serde(default)]
    pub stale: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DiffStat {
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobCheck {
    pub result: CheckResult,
    pub command: Option<String>,
    /// The commit that it ran on.
    pub commit: Option<String>,
    pub exit_code: Option<i32>,
}

/// A job with all its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobDetails {
    #[serde(flatten)]
    pub job: Job,
    pub text: String,
    /// The address of its issue, or `schedule:NAME`.
    pub source: Option<String>,
    pub added_by: String,
    pub worktree: Option<PathBuf>,
    /// The first 100 files that it changes.
    pub files: Vec<String>,
    /// The files behind the flag `tests_changed`.
    pub changed_tests: Vec<String>,
    /// The files behind the flag `check_changed`.
    pub changed_check: Vec<String>,
    /// The end of its check's output, or of the base's if that is what it waits for.
    pub log_tail: Option<String>,
    pub review: Option<JobReview>,
    pub caps: Caps,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobReview {
    pub agent: String,
    pub commit: String,
    pub approved: bool,
    pub text: String,
}

/// A job's diff, or its check's output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobText {
    pub text: String,
    /// It was longer than the limit. A diff loses its end, and a log its start.
    pub truncated: bool,
    /// The exact bytes of a diff that is not UTF-8, for which `text` is only a likeness.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
}

impl JobText {
    pub fn of_bytes(bytes: Vec<u8>, truncated: bool) -> Self {
        let base64 = str::from_utf8(&bytes).is_err().then(|| STANDARD.encode(&bytes));
        Self { text: String::from_utf8_lossy(&bytes).into_owned(), truncated, base64 }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let exact = self.base64.as_ref().and_then(|encoded| STANDARD.decode(encoded).ok());
        exact.unwrap_or_else(|| self.text.clone().into_bytes())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Batch {
    pub name: String,
    pub repository: PathBuf,
    pub branch: String,
    pub base_commit: String,
    /// The person's branch, which `accept` merges into.
    pub target: Option<String>,
    pub parallel: u32,
    pub max_tokens: Option<u64>,
    pub max_cost_usd: Option<f64>,
    #[schemars(with = "Option<DateTime>")]
    pub stop_at: Option<Timestamp>,
    pub usage: Usage,
    /// How many of its jobs are in each state.
    pub jobs: BTreeMap<String, u64>,
    /// Nothing more can happen without a person.
    pub over: bool,
}

/// One job or many, which are added all or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewJobs {
    pub jobs: Vec<NewJob>,
    /// In the repository. Each agent starts in the matching folder of its worktree.
    pub cwd: PathBuf,
    /// A job that the repository has had already is left out, and a name that is taken gets a number.
    pub import: bool,
    /// Everything is checked, and nothing is added.
    pub dry_run: bool,
    /// Agents or profiles, in the order of preference. The default is `claude`.
    pub agents: Vec<String>,
    pub args: Vec<String>,
    pub headless: bool,
    /// The whole environment of the agents, the checks and git. It is kept in a private file, and never returned.
    pub env: BTreeMap<String, String>,
    pub umask: Option<u16>,
    pub nice: Option<i32>,
    /// A shell command. The default is the project's `check`.
    pub check: Option<String>,
    /// The agent or profile that reviews each job.
    pub review: Option<String>,
    pub batch: Option<String>,
    /// The commit that a new batch starts from. The default is the one that `cwd` has checked out.
    pub base: Option<String>,
    /// The default is that of the first agent's profile, or 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    pub hold: bool,
    /// None of them starts before this time.
    #[schemars(with = "Option<DateTime>")]
    pub at: Option<Timestamp>,
    /// For each job.
    #[serde(flatten)]
    pub caps: Caps,
    #[serde(flatten)]
    pub for_batch: BatchChange,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewJob {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Names of jobs in this request, or of jobs that exist.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    /// Names of prerequisites that are ticked. Those that are ready jobs are kept, since the base lacks their code.
    pub after_ticked: Vec<String>,
    /// It also depends on the job before it in this request.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub after_previous: bool,
    /// In place of the request's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    /// The address of its issue, by which an import knows it again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The file that it is imported from. While it is open, an import of that file knows it by its name alone.
    pub file: Option<String>,
    /// Where it stands in its file, for errors.
    pub line: Option<u32>,
}

/// What is left out stays as it is, and 0 lifts a budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BatchChange {
    pub parallel: Option<u32>,
    pub batch_tokens: Option<u64>,
    pub batch_cost_usd: Option<f64>,
    #[schemars(with = "Option<DateTime>")]
    pub stop_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AddedJobs {
    pub added: Vec<Job>,
    /// The names of the jobs that an import had added before.
    pub known: Vec<String>,
    /// What the person should know while they are still there.
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobQuery {
    /// Accepted and cancelled jobs too.
    pub all: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobWait {
    /// Without any, it waits for all that are open.
    pub jobs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobControl {
    Retry,
    Hold,
    Release,
    Cancel,
}

/// For all the jobs, or for none.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobOrder {
    pub control: JobControl,
    #[serde(default)]
    pub jobs: Vec<String>,
    /// In place of `jobs`: each on this host that the order would change, but for agents' proposals.
    #[serde(default)]
    pub all: bool,
    /// New caps for each job.
    #[serde(flatten)]
    pub caps: Caps,
    /// For their batches.
    #[serde(flatten)]
    pub for_batch: BatchChange,
    /// In place of their check.
    #[serde(default)]
    pub check: Option<String>,
    /// A later commit for their batches to build on. It is merged into each job, which is then checked again.
    #[serde(default)]
    pub base: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobRevision {
    pub text: String,
    /// Up to 256 bytes. A revision whose key the job has already taken changes nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AcceptJobs {
    pub jobs: Vec<String>,
    /// All ready jobs: those of the repository at `cwd`, if that is in one.
    pub all: bool,
    pub cwd: Option<PathBuf>,
    /// Pushes and opens a pull request for each, and merges nothing.
    pub pr: bool,
    /// In place of the branch that the batch was started from.
    pub into: Option<String>,
    /// `pr` needs it: the whole environment of git and of the forge's client.
    pub env: Option<BTreeMap<String, String>>,
    /// Only with exactly one job, which is refused unless this is its `commit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AcceptedJobs {
    /// Those that were merged or proposed, with their prerequisites.
    pub jobs: Vec<Job>,
    /// The branches that they went into, or are proposed for.
    pub into: Vec<String>,
    /// A sentence for each batch whose jobs weren't accepted.
    pub failures: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PrunedJobs {
    pub pruned: Vec<String>,
    /// A sentence for each accepted job that was left.
    pub kept: Vec<String>,
}
