//! The order in which the rules run, and where the result of a task goes.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;

use super::acceptance::{self, RefNews};
use super::admission::{self, Gate};
use super::outlook::Outlook;
use super::step::{Scope, Step};
use super::{agent, base, merging, review, start, status, verification};
use crate::coordinator::Operation;
use crate::coordinator::transaction::{Halt, Transaction};
use crate::jobs::{BatchId, Job, JobId, JobReason, JobStage, Task, TaskId, TaskResult};

/// Takes in what has happened outside, and does whatever has become possible or due.
#[derive(Default)]
pub struct AdvanceJobs<'a> {
    /// One for a task that isn't open is ignored.
    pub results: &'a [(TaskId, TaskResult)],
    pub refs: &'a [RefNews],
    /// What the last step left, and the jobs whose sessions have changed since. They save time, and change no decision.
    pub since: Option<(&'a Outlook, &'a BTreeSet<JobId>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Advanced {
    /// The next time at which a step may change something by itself.
    pub wake_at: Option<Timestamp>,
    pub outlook: Option<Outlook>,
}

impl Operation for AdvanceJobs<'_> {
    type Output = Advanced;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<Self::Output, Halt> {
        if let Some((outlook, _)) = self.since.filter(|(outlook, _)| outlook.covers(transaction.now))
            && let Some(advanced) = transaction.tentatively(|it| self.advance_busy(it, outlook))?
        {
            return Ok(advanced);
        }
        let scope = if self.since.is_some() { Scope::Rows } else { Scope::RowsAndSessions };
        let mut step = Step { scope, ..Step::new(transaction) };
        let gate = self.run(&mut step)?;
        Ok(finish(step, gate))
    }
}

impl AdvanceJobs<'_> {
    fn run(&self, step: &mut Step) -> Result<Gate, Halt> {
        self.since.iter().flat_map(|&(_, news)| news).for_each(|&id| step.jobs.rouse(id));
        for (task, result) in self.results {
            take_result(step, task, result.clone());
        }
        self.refs.iter().for_each(|news| acceptance::take_ref_news(step, news));
        advance(step)
    }

    /// `None` if the jobs at rest turn out to be concerned.
    fn advance_busy(
        &self,
        transaction: &mut Transaction<'_>,
        outlook: &Outlook,
    ) -> Result<Option<Advanced>, Halt> {
        let mut step = Step { scope: Scope::Nothing, wake_at: outlook.until, ..Step::new(transaction) };
        let gate = self.run(&mut step)?;
        Ok(outlook.holds_after(&step, &gate).then(|| finish(step, gate)))
    }
}

fn finish(step: Step, gate: Gate) -> Advanced {
    let advanced = Advanced { wake_at: step.wake_at, outlook: Outlook::after(&step, gate) };
    step.finish();
    advanced
}

/// The phases of a step. Each works on what those before it have left.
pub(super) fn advance(step: &mut Step) -> Result<Gate, Halt> {
    let batches = Vec::from_iter(step.jobs.batches().filter(|it| !it.is_replaced).map(|it| it.id));
    // A request can end after its job was closed.
    for id in with_news(step, |job| !job.is_pruned && !job.used.is_empty()) {
        agent::count_usage(step, id);
        agent::follow_rename(step, id);
    }
    let mut gate = Gate::new(step);
    for id in with_news(step, agent::is_followed) {
        agent::follow(step, &mut gate, id)?;
        review::follow(step, &mut gate, id)?;
    }
    for id in ids(step, review::has_spare_reviewer) {
        review::dismiss_reviewer(step, id)?;
    }
    start::void_outdated_work(step);
    for id in ids(step, |job| job.stage == JobStage::Checking && job.task.is_none()) {
        verification::go_on_if_passed(step, id);
    }
    for id in ids(step, is_between_tasks) {
        take_next_step(step, &mut gate, id)?;
    }
    for &batch in &batches {
        acceptance::review(step, batch);
        merging::advance(step, batch);
    }
    open_checks(step, &batches);
    fill_slots(step, &mut gate)?;
    Ok(gate)
}

/// An agent that is put to sleep may make room for another, so nobody is told that there is none before that.
fn fill_slots(step: &mut Step, gate: &mut Gate) -> Result<(), Halt> {
    loop {
        for id in admission::admit(step, gate) {
            take_next_step(step, gate, id)?;
        }
        let mut has_room = false;
        for id in ids(step, agent::is_awake) {
            has_room |= agent::sleep_if_unneeded(step, gate, id)?;
        }
        if !has_room || gate.crowded_out.is_empty() {
            status::update(step, gate);
            return Ok(());
        }
    }
}

/// For what holds of no job at rest.
fn ids(step: &Step, is_wanted: impl Fn(&Job) -> bool) -> Vec<JobId> {
    step.jobs.busy().filter(|job| is_wanted(job)).map(|job| job.id).collect()
}

/// Of those whose sessions may have changed.
fn with_news(step: &Step, is_wanted: impl Fn(&Job) -> bool) -> Vec<JobId> {
    match step.scope {
        Scope::RowsAndSessions => step.jobs.all().filter(|job| is_wanted(job)).map(|job| job.id).collect(),
        Scope::Rows | Scope::Nothing => ids(step, is_wanted),
    }
}

fn is_between_tasks(job: &Job) -> bool {
    use JobStage::{AwaitingReview, Collecting, Preparing};
    job.task.is_none()
        && matches!(job.stage, Preparing { .. } | Collecting | AwaitingReview { copy: Some(_) })
}

fn take_next_step(step: &mut Step, gate: &mut Gate, id: JobId) -> Result<(), Halt> {
    match step.job(id).stage {
        JobStage::Preparing { has_worktree } => match admission::agent_for(step, gate, id) {
            Some(agent) if start::prepare(step, id, has_worktree) => agent::give_work(step, gate, id, agent)?,
            Some(_) => {}
            None => step.enter(id, JobStage::Queued),
        },
        JobStage::Collecting => verification::collect(step, id),
        JobStage::AwaitingReview { ref copy } => review::begin(step, gate, id, copy.as_deref())?,
        _ => {}
    }
    Ok(())
}

/// Those that a person waits for go first, and then those that others wait for.
fn open_checks(step: &mut Step, batches: &[BatchId]) {
    let running = step.jobs.open_tasks().filter(|task| task.is_check()).count();
    let mut free = (step.policy.checks as usize).saturating_sub(running);
    for open in [acceptance::open_check, merging::open_check, base::open_check] {
        for &batch in batches {
            while free > 0 && open(step, batch) {
                free -= 1;
            }
        }
    }
    let mut waiting = ids(step, |job| job.stage == JobStage::Checking && job.task.is_none());
    waiting.sort_by_key(|&id| (Reverse(step.jobs.job(id).options.priority), step.jobs.job(id).status.since));
    waiting.into_iter().take(free).for_each(|id| verification::open_check(step, id));
}

fn take_result(step: &mut Step, task: &TaskId, result: TaskResult) {
    let job = step.jobs.busy().find(|job| job.task.as_ref().is_some_and(|open| open.id == *task));
    if let Some(id) = job.map(|job| job.id) {
        return take_result_of_job(step, id, result);
    }
    let batch = step.jobs.batches().find(|batch| batch.open_tasks().any(|open| open.id == *task)).cloned();
    let Some(batch) = batch else { return };
    let Some(open) = batch.open_tasks().find(|open| open.id == *task) else { return };
    if batch.merge.as_ref().is_some_and(|merge| merge.progress.task() == Some(open)) {
        merging::take_result(step, batch.id, open, result);
    } else if batch.acceptance.as_ref().is_some_and(|it| it.progress.task() == Some(open)) {
        acceptance::take_result(step, batch.id, open, result);
    } else {
        base::take_result(step, batch.id, open, result);
    }
}

/// The job may have moved on since the task was opened. What the task did in git is noted all the same.
fn take_result_of_job(step: &mut Step, id: JobId, result: TaskResult) {
    use JobStage::{AwaitingReview, Checking, Collecting, Preparing};
    let job = step.jobs.job_mut(id);
    let (Some(open), stage) = (job.task.take(), job.stage.clone()) else { return };
    job.may_lack_worktree |= matches!((&open.task, &result), (Task::Collect { .. }, TaskResult::Failed(_)));
    match (open.task, result) {
        (_, TaskResult::Failed(why)) => match stage {
            Preparing { .. } => step.call_person(id, JobReason::TaskFailed, why, JobStage::Queued),
            Collecting | Checking | AwaitingReview { .. } => {
                step.call_person(id, JobReason::TaskFailed, why, Collecting)
            }
            _ => {}
        },
        (Task::Combine { commits, .. }, result) => start::take_combined(step, id, commits, result),
        (Task::Prepare { .. }, TaskResult::Prepared { worktree }) => {
            (job.worktree, job.may_lack_worktree) = (Some(worktree), false);
            if let Preparing { has_worktree } = &mut job.stage {
                *has_worktree = true;
            }
        }
        (Task::Copy { commit, .. }, TaskResult::Prepared { worktree })
            if matches!(stage, AwaitingReview { .. }) && job.commit() == Some(&commit) =>
        {
            job.stage = AwaitingReview { copy: Some(worktree) };
        }
        (Task::Collect { start, .. }, result) => verification::take_collected(step, id, start, result),
        (Task::Check { commit, .. }, result) => verification::take_checked(step, id, open.id, commit, result),
        _ => {}
    }
}
