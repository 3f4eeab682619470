//! "Done" is a claim. The work is committed, the check runs on that very commit, and a failure goes back as a round.

use super::step::Step;
use super::{prompts, start};
use crate::jobs::{CheckRecord, Commit, Job, JobId, JobReason, JobStage, Snapshot, Task, TaskId, TaskResult};
use crate::model::{Mutation, broken};

pub(super) fn collect(step: &mut Step, id: JobId) {
    let job = step.job(id);
    if start::has_prerequisites(&step.jobs, &job)
        && !job.is_held
        && let Some(start) = start::find(step, id)
    {
        let task = match job.may_lack_worktree {
            true => Task::Prepare { branch: job.branch(), start, is_own: true },
            false => start::collection(&job, start),
        };
        step.open_task(id, task);
    }
}

pub(super) fn take_collected(step: &mut Step, id: JobId, start: Commit, result: TaskResult) {
    let job = step.jobs.job_mut(id);
    job.built_on = Some(start.clone());
    match (&job.stage, result) {
        (JobStage::Collecting, TaskResult::Collected(snapshot)) => take_snapshot(step, id, start, snapshot),
        (JobStage::Collecting, TaskResult::Conflicts { files }) => {
            let detail = format!("it conflicts with other jobs in {}", prompts::some_of(&files));
            send_back(step, id, JobReason::Conflict, detail, prompts::conflicts(&files));
        }
        (JobStage::Preparing { .. } | JobStage::Queued, TaskResult::Conflicts { files }) => {
            add_feedback(job, prompts::conflicts(&files));
        }
        _ => {}
    }
}

fn take_snapshot(step: &mut Step, id: JobId, start: Commit, snapshot: Snapshot) {
    let job = step.jobs.job_mut(id);
    job.review.take_if(|review| review.is_approved && review.commit != snapshot.commit);
    (job.snapshot, job.measured_from, job.has_new_work) = (Some(snapshot), Some(start), false);
    if !job.has_passed() {
        job.check = None;
    }
    if job.has_no_changes() {
        let detail = "its agent says that it is done, and has changed nothing".to_owned();
        job.feedback = Some(prompts::no_changes());
        step.call_person(id, JobReason::NoChanges, detail, JobStage::Queued);
    } else {
        step.enter(id, JobStage::Checking);
    }
}

pub(super) fn open_check(step: &mut Step, id: JobId) {
    let job = step.job(id);
    if let Some((commit, command)) = job.commit().zip(job.options.check.as_ref()) {
        step.open_task(
            id,
            Task::Check { commit: commit.clone(), commands: vec![command.clone()], is_of_merge: false },
        );
    }
}

/// `Err` if the check couldn't be run.
pub(super) fn record_of(
    step: &Step,
    task: TaskId,
    commit: Commit,
    result: TaskResult,
) -> Result<CheckRecord, String> {
    match result {
        TaskResult::Checked { command, end, log_tail } => {
            Ok(CheckRecord { command, commit, end, log_tail, task, at: step.now })
        }
        TaskResult::Failed(why) => Err(why),
        other => Err(format!("the check ended in {other:?}")),
    }
}

pub(super) fn take_checked(step: &mut Step, id: JobId, task: TaskId, commit: Commit, result: TaskResult) {
    let Ok(record) = record_of(step, task, commit, result) else { return };
    let job = step.jobs.job_mut(id);
    job.check = Some(record.clone());
    if record.end.is_pass() {
        return;
    }
    let tree = job.snapshot.as_ref().map(|snapshot| snapshot.tree.clone()).unwrap_or_default();
    let (reason, detail) = match job.fixes_base {
        true => (JobReason::BaseFailing, format!("{}, as it does on the batch's base", record.summary())),
        false => (JobReason::CheckFailed, record.summary()),
    };
    if job.failed_trees.contains(&tree) && !broken(Mutation::RepeatFailedTree) {
        let detail = format!("{detail}, twice on the same files");
        step.call_person(id, reason, detail, JobStage::Collecting);
    } else {
        job.failed_trees.push(tree);
        send_back(step, id, reason, detail, prompts::failed_check(&record));
    }
}

/// A reviewer is asked only about a commit that has passed, so it can't overrule a check.
pub(super) fn go_on_if_passed(step: &mut Step, id: JobId) {
    let job = step.jobs.job(id);
    if job.options.check.is_none() || job.has_passed() || broken(Mutation::TrustClaim) {
        let lacks_review =
            job.options.reviewer.is_some() && !job.review.as_ref().is_some_and(|it| it.is_approved);
        step.enter(
            id,
            if lacks_review { JobStage::AwaitingReview { copy: None } } else { JobStage::Merging },
        );
    }
}

/// To the same conversation, while the job has rounds left.
pub(super) fn send_back(step: &mut Step, id: JobId, reason: JobReason, detail: String, feedback: String) {
    let job = step.jobs.job_mut(id);
    if job.automatic_rounds >= step.policy.max_rounds {
        let detail = match job.automatic_rounds {
            0 => detail,
            1 => format!("{detail}, after 1 round"),
            rounds => format!("{detail}, after {rounds} rounds"),
        };
        return step.call_person(id, reason, detail, JobStage::Collecting);
    }
    (job.rounds, job.automatic_rounds) = (job.rounds + 1, job.automatic_rounds + 1);
    add_feedback(job, feedback);
    step.enter(id, JobStage::Queued);
}

pub(super) fn add_feedback(job: &mut Job, feedback: String) {
    job.feedback = Some(Vec::from_iter(job.feedback.take().into_iter().chain([feedback])).join("\n\n"));
}
