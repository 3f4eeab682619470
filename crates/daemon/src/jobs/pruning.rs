//! Deleting what accepted jobs leave in git and in the state folder. Each step blocks, and can be repeated.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use dogwatch_api::{PrunedRef, Pruning};
use dogwatch_config::Paths;
use dogwatch_config::variables::RUN_VARIABLE;
use dogwatch_core::{BaseCheck, Batch, JOB_BRANCHES, Job, JobId, JobStage, Jobs, TaskId};
use dogwatch_git::{Error, Git, JobTrees, OnUnsavedWork, RemovalMode, RemovalOutcome, RemovalRequest};

use super::settings::JobSettings;
use super::tasks;

#[derive(Clone, Default)]
pub struct Scope {
    /// Without it, every one.
    pub repository: Option<PathBuf>,
    pub is_dry_run: bool,
}

impl Scope {
    pub fn has(&self, batch: &Batch) -> bool {
        self.repository.as_ref().is_none_or(|only| *only == batch.repository)
    }
}

/// What is known of an accepted job's branch.
#[derive(Clone)]
pub enum Branch {
    Gone,
    /// The person has all the work of this, its last commit.
    Merged(String),
    Unmerged,
}

pub fn is_due(job: &Job) -> bool {
    job.stage == JobStage::Accepted && !job.is_pruned
}

/// Of those of the batch's jobs that are due.
pub fn branches(paths: &Paths, jobs: &Jobs, batch: &Batch) -> Result<BTreeMap<JobId, Branch>, Error> {
    let (trees, _) = open(paths, batch)?;
    let (due, own) = (jobs.of(batch.id).filter(|job| is_due(job)), batch.branch());
    let tips =
        trees.git().branch_tips(&Vec::from_iter(due.clone().map(|job| job.branch()).chain([own.clone()])))?;
    let commits = Vec::from_iter(tips.values().map(String::as_str));
    let of_dogwatch = [JOB_BRANCHES, own.split('/').next().unwrap_or_default()];
    let merged = trees.merged_among(&commits, &of_dogwatch, batch.target.as_deref())?;
    let branch_of = |job: &Job| match tips.get(&job.branch()) {
        Some(tip) if merged.contains(tip) => Branch::Merged(tip.clone()),
        Some(_) => Branch::Unmerged,
        None => Branch::Gone,
    };
    Ok(due.map(|job| (job.id, branch_of(job))).collect())
}

/// Its worktree, its reviewer's copy and its branch, if that is at `tip`. Returns where any files were rescued to.
pub fn remove_from_git(
    paths: &Paths,
    batch: &Batch,
    job: &Job,
    tip: Option<&str>,
    intent: RemovalMode,
) -> Result<Option<PathBuf>, Error> {
    let ((trees, settings), mut rescued_to) = (open(paths, batch)?, None);
    if let Some(worktree) = &job.worktree {
        let removal = RemovalRequest {
            git: &Git::new(worktree, &settings.env),
            merged: tip,
            if_work: OnUnsavedWork::KeepTree,
            intent,
            label: &format!("{}-{}", job.id.batch.0, job.id.number),
        };
        match removal.carry_out()? {
            RemovalOutcome::Kept(work) => {
                return Err(Error(format!("its worktree {} has {work}", worktree.display())));
            }
            RemovalOutcome::Removed(saved) => rescued_to = saved.rescued_to,
        }
    }
    if intent == RemovalMode::DryRun {
        return Ok(None);
    }
    job.worktree.iter().try_for_each(|worktree| trees.forget(worktree, tip))?;
    trees.remove_copy(&job.name)?;
    tip.map_or(Ok(()), |tip| trees.delete_branch(&job.branch(), tip)).map(|()| rescued_to)
}

/// The branches of batches that have nothing left, and the scratch worktrees of repositories where no job is open.
pub fn remove_from_batches(paths: &Paths, jobs: &Jobs, scope: &Scope, outcome: &mut Pruning) {
    let is_busy = |batch: &Batch| jobs.is_open(batch.id) || batch.open_tasks().next().is_some();
    let busy = BTreeSet::from_iter(jobs.batches().filter(|it| is_busy(it)).map(|it| &it.repository));
    let remove = |batch: &Batch| {
        let (trees, branch) = (open(paths, batch)?.0, batch.branch());
        if !scope.is_dry_run && !busy.contains(&batch.repository) {
            trees.remove_scratch((RUN_VARIABLE, &marker(paths)))?;
        }
        // A dry run has marked no job.
        if jobs.of(batch.id).any(|job| is_due(job) && !outcome.jobs.contains(&job.name)) {
            return Ok(None);
        }
        match trees.git().branch_tips(&[&branch])?.remove(&branch) {
            Some(tip) if batch.published.as_ref().is_some_and(|it| it.0 == tip) => {
                if !scope.is_dry_run {
                    trees.delete_branch(&branch, &tip)?;
                }
                Ok(Some(pruned_branch(batch, &branch, tip, "its batch is over")))
            }
            // It is the person's, if anybody has committed to it.
            Some(_) | None => Ok::<_, Error>(None),
        }
    };
    let done = jobs.batches().filter(|it| !it.is_replaced && !is_busy(it) && it.repository.exists());
    for (batch, removed) in Vec::from_iter(done.filter(|it| scope.has(it)).map(|it| (it, remove(it)))) {
        match removed {
            Ok(branch) => outcome.refs.extend(branch),
            Err(error) => outcome.kept.push(format!("the batch {} is kept: {error}", batch.name)),
        }
    }
}

pub fn pruned_branch(batch: &Batch, branch: &str, commit: String, why: &str) -> PrunedRef {
    let (repository, name) = (batch.repository.clone(), format!("refs/heads/{branch}"));
    PrunedRef { repository, name, commit, why: why.to_owned() }
}

/// Listed before the table that [`remove_files`] gets is read, so that none is of a newer check than that knows.
pub fn logs(paths: &Paths) -> Vec<PathBuf> {
    fs::read_dir(tasks::logs_folder(paths)).into_iter().flatten().flatten().map(|file| file.path()).collect()
}

/// The logs that nothing leads to any more, and the settings that only pruned jobs have.
pub fn remove_files(paths: &Paths, jobs: &Jobs, logs: Vec<PathBuf>) {
    let left = jobs.all().filter(|job| !job.is_pruned);
    let batches = BTreeSet::from_iter(left.clone().map(|job| job.id.batch));
    let batches = batches.iter().map(|&id| jobs.batch(id));

    let of_bases =
        batches.clone().flat_map(|batch| batch.base_checks.values()).filter_map(|check| match check {
            BaseCheck::Failed { record, .. } => Some(record),
            BaseCheck::Running(_) | BaseCheck::Passed => None,
        });
    let checks = left.clone().flat_map(|job| &job.check).chain(of_bases).map(|record| &record.task);
    let named =
        BTreeSet::from_iter(checks.chain(jobs.open_tasks().map(|open| &open.id)).map(|id| id.0.as_str()));
    let is_named =
        |log: &PathBuf| log.file_prefix().and_then(|it| it.to_str()).is_some_and(|it| named.contains(it));

    let used = left.map(|job| &job.options.settings).chain(batches.map(|batch| &batch.settings));
    let used = BTreeSet::from_iter(used.chain(jobs.open_tasks().map(|open| &open.settings)));
    let settings = BTreeSet::from_iter(jobs.all().map(|job| &job.options.settings));
    let unused = settings.difference(&used).map(|id| JobSettings::file(paths, id));
    // The rows of a batch that can't be read may name any log.
    let logs = logs.into_iter().filter(|log| jobs.unreadable.is_empty() && !is_named(log));
    for file in logs.chain(unused) {
        let _ = fs::remove_file(file);
    }
}

fn open(paths: &Paths, batch: &Batch) -> Result<(JobTrees, JobSettings), Error> {
    let settings = JobSettings::read_or_daemons(paths, &batch.settings);
    Ok((JobTrees::of(&batch.repository, &paths.worktrees, &settings.env)?, settings))
}

fn marker(paths: &Paths) -> String {
    tasks::marker(paths, &TaskId("prune".to_owned()))
}
