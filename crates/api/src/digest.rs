//! What `/digest` returns.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::DateTime;
use crate::suggestions::{NextStep, SuggestedAction};
use crate::{InboxItem, Job, Session, Usage};

/// A summary of one session over the period.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Digest {
    pub session: Session,
    /// The job that the session does or reviews.
    #[serde(default)]
    pub job: Option<Job>,
    /// The permission or the question that it waits on, as the inbox has it.
    pub request: Option<InboxItem>,
    /// Shortened, if it is long.
    pub last_reply: Option<String>,
    /// `None` outside a git repository, and for a job, which has its `diff`.
    pub git: Option<Changes>,
    pub usage: Usage,
    pub seconds: TimeSpent,
    /// What dogwatch did for it or held back from, oldest first.
    pub acts: Vec<Activity>,
    /// The requests that `watch.deny_after` denied, oldest first. At most the newest 100.
    #[serde(default)]
    pub denials: Vec<DeniedRequest>,
    #[serde(flatten)]
    pub next: NextStep,
    /// What the person would type next.
    pub command: String,
    /// That command as data. Only a host that runs 0.2.0 leaves it out.
    #[serde(default)]
    pub action: Option<SuggestedAction>,
    /// Its host wasn't asked or didn't answer, so only `session`, `next` and `command` say anything.
    pub partial: bool,
}

/// The branch's own commits in the period, and all that is uncommitted. What came from its base is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    /// `None` if no branch is checked out.
    pub branch: Option<String>,
    pub commits: u64,
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
    pub untracked: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TimeSpent {
    pub working: u64,
    /// Time spent waiting for a person.
    pub waiting: u64,
    pub limited: u64,
    /// After its last sign of life, while no daemon was there to see its end.
    #[serde(default)]
    pub unknown: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    pub summary: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DeniedRequest {
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    pub tool: Option<String>,
    /// The start of the command, change or question.
    pub detail: String,
    /// What in the agent's own settings would have allowed it. `None` for a question, or where that isn't known.
    pub rule: Option<String>,
}
