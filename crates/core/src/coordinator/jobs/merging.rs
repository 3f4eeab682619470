//! The batch's branch holds its ready jobs, merged and checked together. It changes by one merge at a time.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::step::Step;
use super::{prompts, verification};
use crate::jobs::{
    BatchId, CheckRecord, Commit, Job, JobId, JobReason, JobStage, Jobs, MOST_FILES, Merge, MergeProgress,
    OpenTask, SettingsId, Task, TaskResult,
};
use crate::model::{Mutation, broken};

pub(super) fn advance(step: &mut Step, id: BatchId) {
    let batch = step.batch(id);
    if let Some(merge) = &batch.merge {
        let is_in_git = merge.progress.task().is_some_and(|task| !task.is_check());
        if is_in_git || is_wanted(&step.jobs, id, merge) {
            return;
        }
        step.jobs.batch_mut(id).merge = None;
    }
    let with_commit = |job: &Job| Some((job.id, job.commit()?.clone()));
    if step.jobs.busy_in(id).any(|job| job.is_stale()) && batch.rebuild_failure.is_none() {
        let members = step.jobs.of(id).filter(|job| job.is_member()).filter_map(|job| with_commit(job));
        let message = format!("Merge the ready jobs of the batch {}", batch.name);
        return begin(step, id, members.collect(), true, &batch.base, message);
    }
    let waiting = step.jobs.busy_in(id).filter(|job| job.stage == JobStage::Merging);
    if let Some(why) = &batch.rebuild_failure {
        for job in Vec::from_iter(waiting.map(|job| job.id)) {
            step.call_person(job, JobReason::TaskFailed, why.clone(), JobStage::Collecting);
        }
    } else if let Some(job) =
        waiting.min_by_key(|job| (Reverse(job.options.priority), job.status.since)).cloned()
    {
        let message = format!("Merge job {}: {}", job.name, job.title());
        begin(step, id, Vec::from_iter(with_commit(&job)), false, &batch.tip, message);
    }
}

fn is_wanted(jobs: &Jobs, batch: BatchId, merge: &Merge) -> bool {
    let is_as_it_was = |(id, commit): &(JobId, Commit)| {
        let job = jobs.job(*id);
        job.commit() == Some(commit)
            && if merge.is_rebuild { job.is_member() } else { job.stage == JobStage::Merging }
    };
    merge.jobs.iter().all(is_as_it_was)
        && (merge.is_rebuild || !jobs.busy_in(batch).any(|job| job.is_stale()))
}

fn begin(
    step: &mut Step,
    id: BatchId,
    jobs: Vec<(JobId, Commit)>,
    is_rebuild: bool,
    onto: &Commit,
    message: String,
) {
    let merge = Merge { jobs, is_rebuild, progress: MergeProgress::AwaitingCheck(onto.clone()) };
    let commits = Vec::from_iter(merge.jobs.iter().map(|(_, commit)| commit.clone()));
    match &merge.jobs[..] {
        [] => publish(step, id, merge, onto.clone()),
        // It was built on that very commit, so it is the merge.
        [(job, commit)] if step.jobs.job(*job).base_commit() == Some(onto) => {
            take_merged(step, id, merge.clone(), commit.clone())
        }
        _ => run(step, id, merge, Task::Combine { onto: onto.0.clone(), commits, message, base: None }),
    }
}

/// The settings of the newest job among them, which has the folder and the environment that its check needs.
pub(super) fn settings_for(jobs: &Jobs, batch: BatchId, listed: &[(JobId, Commit)]) -> SettingsId {
    listed.last().map_or(&jobs.batch(batch).settings, |(id, _)| &jobs.job(*id).options.settings).clone()
}

fn run(step: &mut Step, id: BatchId, merge: Merge, task: Task) {
    let task = step.task_of_batch(id, settings_for(&step.jobs, id, &merge.jobs), task);
    step.jobs.batch_mut(id).merge = Some(Merge { progress: MergeProgress::Task(task), ..merge });
}

fn publish(step: &mut Step, id: BatchId, merge: Merge, to: Commit) {
    let batch = step.batch(id);
    run(step, id, merge, Task::Publish { branch: batch.branch(), from: batch.published.clone(), to });
}

/// Each different check of these jobs.
pub(super) fn commands_of<'j>(jobs: impl Iterator<Item = &'j Job>) -> Vec<String> {
    BTreeSet::from_iter(jobs.filter_map(|job| job.options.check.as_ref())).into_iter().cloned().collect()
}

fn commands(jobs: &Jobs, batch: BatchId, merge: &Merge) -> Vec<String> {
    let members = jobs.of(batch).filter(|job| job.is_member());
    commands_of(members.chain(merge.jobs.iter().map(|(id, _)| jobs.job(*id))).map(AsRef::as_ref))
}

/// Whether every command has passed on that commit already, as the own check of one of these jobs.
pub(super) fn is_proven(
    jobs: &Jobs,
    listed: &[(JobId, Commit)],
    commit: &Commit,
    commands: &[String],
) -> bool {
    let passed = listed.iter().filter(|(_, its)| its == commit).map(|(id, _)| jobs.job(*id));
    commands
        .iter()
        .all(|it| passed.clone().any(|job| job.has_passed() && job.options.check.as_ref() == Some(it)))
}

fn take_merged(step: &mut Step, id: BatchId, merge: Merge, commit: Commit) {
    if is_proven(&step.jobs, &merge.jobs, &commit, &commands(&step.jobs, id, &merge))
        || broken(Mutation::PublishUnchecked)
    {
        publish(step, id, merge, commit);
    } else {
        step.jobs.batch_mut(id).merge =
            Some(Merge { progress: MergeProgress::AwaitingCheck(commit), ..merge });
    }
}

pub(super) fn open_check(step: &mut Step, id: BatchId) -> bool {
    let batch = step.batch(id);
    let Some(merge @ Merge { progress: MergeProgress::AwaitingCheck(commit), .. }) = &batch.merge else {
        return false;
    };
    let check =
        Task::Check { commit: commit.clone(), commands: commands(&step.jobs, id, merge), is_of_merge: true };
    run(step, id, merge.clone(), check);
    true
}

pub(super) fn take_result(step: &mut Step, id: BatchId, open: &OpenTask, result: TaskResult) {
    let Some(merge) = step.jobs.batch_mut(id).merge.take() else { return };
    match (&open.task, result) {
        (Task::Publish { to, .. }, TaskResult::Moved) => take_published(step, id, merge, to),
        _ if !is_wanted(&step.jobs, id, &merge) || step.jobs.batch(id).is_replaced => {}
        (_, TaskResult::Failed(why)) => fail(step, id, &merge, why),
        (_, TaskResult::Combined { commit, .. }) => take_merged(step, id, merge, commit),
        (Task::Check { commit, .. }, result) => {
            match verification::record_of(step, open.id.clone(), commit.clone(), result) {
                Ok(record) if record.end.is_pass() => publish(step, id, merge, commit.clone()),
                _ if merge.is_rebuild => start_over(step, id),
                Ok(record) => merge.jobs.iter().for_each(|(job, _)| take_red(step, *job, record.clone())),
                Err(why) => fail(step, id, &merge, why),
            }
        }
        _ if merge.is_rebuild => start_over(step, id),
        (_, TaskResult::Conflicts { files }) => {
            merge.jobs.iter().for_each(|(job, _)| take_conflict(step, *job, &files))
        }
        _ => {}
    }
}

/// The branch has moved, whatever has become of the jobs meanwhile. One that has changed is stale.
fn take_published(step: &mut Step, id: BatchId, merge: Merge, tip: &Commit) {
    let batch = step.jobs.batch_mut(id);
    (batch.tip, batch.published) = (tip.clone(), Some(tip.clone()));
    if merge.is_rebuild {
        for job in Vec::from_iter(step.jobs.of(id).filter(|job| job.merged.is_some()).map(|job| job.id)) {
            step.jobs.job_mut(job).merged = None;
        }
    }
    for (job, commit) in merge.jobs {
        let job = step.jobs.job_mut(job);
        if job.stage == JobStage::Merging && job.commit() == Some(&commit) {
            job.stage = JobStage::Ready;
        }
        job.merged = Some(commit);
    }
}

fn fail(step: &mut Step, id: BatchId, merge: &Merge, why: String) {
    let why = format!("the branch {} can't be changed: {why}", step.jobs.batch(id).branch());
    if merge.is_rebuild {
        return step.jobs.batch_mut(id).rebuild_failure = Some(why);
    }
    for (job, _) in &merge.jobs {
        step.call_person(*job, JobReason::TaskFailed, why.clone(), JobStage::Collecting);
    }
}

/// The other jobs don't hold together without the one that left. Merged one at a time, the later is found.
fn start_over(step: &mut Step, id: BatchId) {
    for job in Vec::from_iter(step.jobs.of(id).filter(|job| job.stage == JobStage::Ready).map(|job| job.id)) {
        step.enter(job, JobStage::Merging);
    }
    let base = step.batch(id).base.clone();
    begin(step, id, Vec::new(), true, &base, String::new());
}

/// The members that it doesn't build on yet. None of them depends on it, since it isn't ready.
fn strangers(jobs: &Jobs, id: JobId) -> Vec<&Job> {
    let (mut known, mut unseen) = (BTreeSet::new(), Vec::from_iter(jobs.job(id).prerequisites()));
    while let Some(other) = unseen.pop() {
        // One that the person merged by hand may lack the code of its own prerequisites.
        if known.insert(other) && jobs.job(other).is_member() {
            unseen.extend(jobs.job(other).prerequisites());
        }
    }
    jobs.of(id.batch).filter(|job| job.is_member() && !known.contains(&job.id)).map(AsRef::as_ref).collect()
}

fn take_conflict(step: &mut Step, id: JobId, files: &[String]) {
    let others = strangers(&step.jobs, id);
    let may_touch = |job: &&&Job| {
        job.snapshot
            .as_ref()
            .is_some_and(|it| it.files.len() >= MOST_FILES || it.files.iter().any(|it| files.contains(it)))
    };
    let met = match Vec::from_iter(others.iter().filter(may_touch).map(|job| job.id)) {
        none if none.is_empty() => others.iter().map(|job| job.id).collect(),
        some => some,
    };
    if met.is_empty() {
        let detail = format!("it conflicts with the batch's branch in {}", prompts::some_of(files));
        return step.call_person(id, JobReason::Conflict, detail, JobStage::Collecting);
    }
    step.jobs.job_mut(id).met.extend(met);
    step.enter(id, JobStage::Collecting);
}

fn take_red(step: &mut Step, id: JobId, record: CheckRecord) {
    let others = strangers(&step.jobs, id);
    let (names, met): (Vec<_>, Vec<_>) = others.into_iter().map(|job| (job.name.clone(), job.id)).unzip();
    let detail = format!("{} once it was merged with the batch's other jobs", record.summary());
    let feedback = prompts::failed_merge(&record, &names);
    let job = step.jobs.job_mut(id);
    job.met.extend(met);
    job.check = Some(record);
    verification::send_back(step, id, JobReason::CheckFailed, detail, feedback);
}
