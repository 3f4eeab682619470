//! A check is tried on the batch's base first. If it fails there, one job runs alone, and the rest build on that.

use super::step::Step;
use super::verification::record_of;
use crate::jobs::{
    BaseCheck, Batch, BatchId, Commit, Job, JobId, JobReason, JobStage, Jobs, OpenTask, SettingsId, Task,
    TaskResult,
};
use crate::model::{Mutation, broken};

/// It has a check, and has yet to begin.
pub(super) fn applies_to(job: &Job) -> bool {
    job.options.check.is_some() && job.built_on.is_none() && !job.fixes_base
}

/// By another job, which has yet to turn the check green.
pub(super) fn is_being_fixed(jobs: &Jobs, job: &Job) -> bool {
    jobs.fixer_for(job).map(|id| jobs.job(id)).is_some_and(|fixer| may_fix(fixer) && !fixer.is_finished())
}

/// A person can accept a job that has changed nothing, or merge one whose check fails.
fn may_fix(job: &Job) -> bool {
    job.stage != JobStage::Cancelled
        && (!job.is_finished() || job.has_passed())
        && !broken(Mutation::IgnoreFailingBase)
}

/// For a job that has just got its slot.
pub(super) fn build_on_fix(step: &mut Step, id: JobId) {
    let job = step.job(id);
    let Some(command) = job.options.check.as_ref().filter(|_| applies_to(&job)) else { return };
    let Some(BaseCheck::Failed { .. }) = step.jobs.base_check_of(&job) else { return };
    match step.jobs.fixer_for(&job).filter(|&fixer| may_fix(step.jobs.job(fixer))) {
        Some(fixer) if job.prerequisites().any(|other| other == fixer) => {}
        Some(fixer) => step.jobs.job_mut(id).met.push(fixer),
        None => {
            step.jobs.job_mut(id).fixes_base = true;
            if let Some(BaseCheck::Failed { fixer, .. }) =
                step.jobs.batch_mut(id.batch).base_checks.get_mut(command)
            {
                *fixer = Some(id);
            }
        }
    }
}

/// A check that a job waits for and that hasn't been tried on the base, with that job's settings.
pub(super) fn untried(step: &Step, batch: &Batch) -> Option<(String, SettingsId)> {
    let lacks_one = |job: &Job| job.stage == JobStage::Queued && !job.is_held && applies_to(job);
    step.in_view_of(batch.id).filter(|job| lacks_one(job)).find_map(|job| {
        let command =
            job.options.check.as_ref().filter(|&command| !batch.base_checks.contains_key(command))?;
        Some((command.clone(), job.options.settings.clone()))
    })
}

/// It doesn't wait for a job's turn, so that a failure shows while the person is still there.
pub(super) fn open_check(step: &mut Step, id: BatchId) -> bool {
    let batch = step.batch(id);
    let Some((command, settings)) = untried(step, &batch) else { return false };
    let check =
        Task::Check { commit: batch.base.clone(), commands: vec![command.clone()], is_of_merge: false };
    let task = step.task_of_batch(id, settings, check);
    step.jobs.batch_mut(id).base_checks.insert(command, BaseCheck::Running(task));
    true
}

pub(super) fn take_result(step: &mut Step, id: BatchId, open: &OpenTask, result: TaskResult) {
    let Task::Check { commit, commands, .. } = &open.task else { return };
    let Some(command) = commands.first() else { return };
    let concerned = step.jobs.of(id).filter(|job| job.options.check.as_ref() == Some(command));
    let concerned = Vec::from_iter(concerned.cloned()).into_iter();
    let outcome = match record_of(step, open.id.clone(), commit.clone(), result) {
        Ok(record) if record.end.is_pass() => BaseCheck::Passed,
        Ok(record) => {
            let fixer = concerned.rev().find(|job| job.fixes_base && may_fix(job)).map(|job| job.id);
            BaseCheck::Failed { record, fixer }
        }
        Err(why) => {
            let waiting =
                concerned.filter(|job| job.stage == JobStage::Queued && !job.is_held && applies_to(job));
            for job in Vec::from_iter(waiting.map(|job| job.id)) {
                let detail = format!("the batch's base couldn't be checked: {why}");
                step.call_person(job, JobReason::TaskFailed, detail, JobStage::Queued);
            }
            return drop(step.jobs.batch_mut(id).base_checks.remove(command));
        }
    };
    step.jobs.batch_mut(id).base_checks.insert(command.clone(), outcome);
}

/// A person may have mended what the check needs, such as a database that was down.
pub(super) fn check_again(step: &mut Step, job: &Job) {
    if let Some(command) = &job.options.check
        && matches!(step.jobs.base_check_of(job), Some(BaseCheck::Failed { .. }))
    {
        step.jobs.batch_mut(job.id.batch).base_checks.remove(command);
    }
}

/// To a commit that descends from it. Each job then has it merged in, and is checked again.
pub(super) fn move_to(step: &mut Step, id: BatchId, base: &Commit) {
    if step.jobs.batch(id).base == *base {
        return;
    }
    let batch = step.jobs.batch_mut(id);
    (batch.base, batch.base_checks) = (base.clone(), Default::default());
    let concerned =
        step.jobs.of(id).filter(|job| job.fixes_base || job.status.reason == Some(JobReason::BaseFailing));
    for job in Vec::from_iter(concerned.map(|job| job.id)) {
        let job = step.jobs.job_mut(job);
        job.fixes_base = false;
        if let JobStage::Stuck { reason: JobReason::BaseFailing, retry, .. } = &job.stage {
            job.stage = JobStage::clone(retry);
        }
    }
}
