//! A dependency is on code: a job builds on the batch's base, merged with its prerequisites' commits.

use super::prompts;
use super::step::Step;
use crate::jobs::{Commit, Job, JobId, JobReason, JobStage, JobStart, Jobs, NO_START, Task, TaskResult};
use crate::model::{Mutation, broken};

pub(super) fn has_prerequisites(jobs: &Jobs, job: &Job) -> bool {
    job.prerequisites().all(|id| jobs.job(id).is_finished())
}

/// The commits that its start has to hold.
fn wanted<'j>(jobs: &'j Jobs, job: &'j Job) -> impl Iterator<Item = &'j Commit> {
    job.prerequisites().filter_map(|id| jobs.job(id).commit())
}

fn current<'j>(jobs: &Jobs, job: &'j Job) -> Option<&'j Commit> {
    let start = job.start.as_ref().filter(|start| start.base == jobs.batch(job.id.batch).base)?;
    start.holds.iter().eq(wanted(jobs, job)).then_some(&start.commit)
}

/// For a job whose prerequisites are finished. `None` while a task works it out.
pub(super) fn find(step: &mut Step, id: JobId) -> Option<Commit> {
    let (job, batch) = (step.job(id), step.batch(id.batch));
    if let Some(commit) = current(&step.jobs, &job) {
        return Some(commit.clone());
    }
    let holds = Vec::from_iter(wanted(&step.jobs, &job).cloned());
    let has_base = |other| step.jobs.job(other).start.as_ref().is_some_and(|start| start.base == batch.base);
    let commit = match &holds[..] {
        _ if holds.is_empty() || broken(Mutation::StartFromBase) => batch.base.clone(),
        [only] if job.prerequisites().all(has_base) => only.clone(),
        _ => {
            let message = format!("Merge the prerequisites of {}", job.name);
            let onto = batch.base.0.clone();
            step.open_task(id, Task::Combine { onto, commits: holds, message, base: None });
            return None;
        }
    };
    step.jobs.job_mut(id).start = Some(JobStart { commit: commit.clone(), base: batch.base.clone(), holds });
    Some(commit)
}

pub(super) fn take_combined(step: &mut Step, id: JobId, holds: Vec<Commit>, result: TaskResult) {
    let retry = match step.jobs.job(id).stage {
        JobStage::Preparing { .. } => JobStage::Queued,
        JobStage::Collecting => JobStage::Collecting,
        _ => return,
    };
    match result {
        TaskResult::Combined { commit, onto: base } => {
            step.jobs.job_mut(id).start = Some(JobStart { commit, base, holds })
        }
        TaskResult::Conflicts { files } => {
            let detail = format!("{NO_START} in {}", prompts::some_of(&files));
            step.call_person(id, JobReason::Conflict, detail, retry);
        }
        _ => {}
    }
}

/// Whether its worktree is there and holds its start. If not, a task sees to that.
pub(super) fn prepare(step: &mut Step, id: JobId, has_worktree: bool) -> bool {
    let Some(start) = find(step, id) else { return false };
    let job = step.jobs.job_mut(id);
    let built_on = job.built_on.get_or_insert_with(|| start.clone()).clone();
    let task = match has_worktree {
        false => Task::Prepare { branch: job.branch(), start: built_on, is_own: job.worktree.is_some() },
        true if built_on == start => return true,
        true => collection(job, start),
    };
    step.open_task(id, task);
    false
}

pub(super) fn collection(job: &Job, start: Commit) -> Task {
    Task::Collect {
        worktree: job.worktree.clone().unwrap_or_default(),
        branch: job.branch(),
        start,
        previous: job.commit().cloned(),
        message: prompts::commit_message(job),
        check: job.options.check.clone(),
    }
}

/// A commit that holds an earlier version of a prerequisite is judged again, once there is a new one.
pub(super) fn void_outdated_work(step: &mut Step) {
    use JobStage::{AwaitingReview, Checking, Merging, Ready};
    let is_outdated = |jobs: &Jobs, job: &Job| {
        matches!(job.stage, Checking | AwaitingReview { .. } | Merging | Ready)
            && !(has_prerequisites(jobs, job) && current(jobs, job).is_some())
            && !broken(Mutation::KeepOutdatedWork)
    };
    // A prerequisite mostly comes before its dependants, so one pass is usually all.
    while step.in_view().any(|job| is_outdated(&step.jobs, job)) {
        for id in Vec::from_iter(step.in_view().map(|job| job.id)) {
            if is_outdated(&step.jobs, step.jobs.job(id)) {
                step.enter(id, JobStage::Collecting);
            }
        }
    }
}
