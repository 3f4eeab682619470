//! All that is remembered about a batch.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{BatchId, Commit, JobId, SettingsId};
use super::job::CheckRecord;
use super::task::OpenTask;
use crate::model::Caps;

pub const DEFAULT_BATCH: &str = "jobs";

/// Jobs with one base commit, one budget and one branch. It is stored as it is, so a new field needs a serde default.
///
/// Once all its jobs are closed, its name goes to a new batch with a new base and budget.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub id: BatchId,
    pub name: String,
    /// The main checkout.
    pub repository: PathBuf,
    pub base: Commit,
    /// The person's branch. `None` if none was checked out.
    pub target: Option<String>,
    /// Those of its newest job, for the tasks that are no one job's.
    pub settings: SettingsId,
    pub options: BatchOptions,
    /// For each check command of its jobs.
    pub base_checks: BTreeMap<String, BaseCheck>,
    /// Its ready jobs, merged and checked together. At first it is the base.
    pub tip: Commit,
    /// Where its branch was last put, perhaps by an earlier batch of this name.
    pub published: Option<Commit>,
    pub merge: Option<Merge>,
    /// Why a job that has left the branch couldn't be taken out of it. It is tried again when a person acts.
    pub rebuild_failure: Option<String>,
    pub acceptance: Option<Acceptance>,
    /// What came of the last `accept`, by its number.
    pub last_acceptance: Option<(u64, Result<(), String>)>,
    /// Since when nothing more can happen without a person. `None` until one of its jobs has been active, and while one is.
    pub over_since: Option<Timestamp>,
    /// A newer batch has its name and its branch.
    pub is_replaced: bool,
    pub(crate) is_under_way: bool,
    pub(crate) tasks_opened: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BatchOptions {
    /// `None` leaves it to `jobs.parallel`.
    pub parallel: Option<u32>,
    pub caps: Caps,
    pub stop_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BaseCheck {
    Running(OpenTask),
    Passed,
    /// `fixer` is the job that runs alone.
    Failed {
        record: CheckRecord,
        fixer: Option<JobId>,
    },
}

/// The one change to the batch's branch that is under way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merge {
    pub jobs: Vec<(JobId, Commit)>,
    /// The jobs go onto the base and are all that the branch will hold. Otherwise they go onto the tip.
    pub is_rebuild: bool,
    pub progress: MergeProgress,
}

/// A merge into the person's branch, or the opening of pull requests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Acceptance {
    pub number: u64,
    /// With their prerequisites, unless each is to get a pull request.
    pub jobs: Vec<(JobId, Commit)>,
    pub into: String,
    /// With the settings to push with.
    pub pull_request: Option<SettingsId>,
    /// Where the person's branch was when the merge was made.
    pub from: Option<Commit>,
    pub progress: MergeProgress,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MergeProgress {
    /// The merged commit waits for a turn to be checked.
    AwaitingCheck(Commit),
    Task(OpenTask),
}

impl MergeProgress {
    pub fn task(&self) -> Option<&OpenTask> {
        if let Self::Task(task) = self { Some(task) } else { None }
    }
}

impl Batch {
    pub fn branch(&self) -> String {
        format!("dogwatch/{}", self.name)
    }

    pub fn open_tasks(&self) -> impl Iterator<Item = &OpenTask> {
        let of_bases = self.base_checks.values().filter_map(|check| match check {
            BaseCheck::Running(task) => Some(task),
            BaseCheck::Passed | BaseCheck::Failed { .. } => None,
        });
        let progress =
            self.merge.iter().map(|it| &it.progress).chain(self.acceptance.iter().map(|it| &it.progress));
        of_bases.chain(progress.filter_map(MergeProgress::task))
    }
}
