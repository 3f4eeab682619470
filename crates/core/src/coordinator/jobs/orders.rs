//! What a person can tell a job to do.

use std::collections::BTreeSet;

use super::adding::{BatchChange, check_command};
use super::advance::advance;
use super::step::Step;
use super::{agent, base, budget, prompts, verification};
use crate::coordinator::Operation;
use crate::coordinator::caps::CapsChange;
use crate::coordinator::messages::{check_key, check_text};
use crate::coordinator::rejection::Rejection;
use crate::coordinator::transaction::{Halt, Transaction};
use crate::jobs::{BatchId, Commit, Job, JobId, JobReason, JobRefusal, JobStage, JobState};
use crate::model::Actor;
use crate::session::Power;

/// Of all revisions of a job and their keys together, in bytes. A first prompt has room for them.
const LONGEST_REVISIONS: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobControl {
    Retry,
    Hold,
    Release,
    Cancel,
}

impl JobControl {
    /// Whether `--all` means this job. A proposal is released only by name.
    pub fn selects(self, job: &Job, has_new_check_or_base: bool) -> bool {
        let (state, is_active) = (job.status.state, job.status.is_active);
        let is_cut_off = !is_active && matches!(job.status.reason, Some(JobReason::Budget | JobReason::Time));
        match self {
            Self::Retry if has_new_check_or_base => !job.is_closed() && !job.is_held,
            Self::Retry => state == JobState::NeedsYou || is_cut_off,
            Self::Hold => {
                !job.is_held
                    && !job.is_closed()
                    && !matches!(job.stage, JobStage::Ready | JobStage::Stuck { .. })
            }
            Self::Release => {
                job.is_held && !job.is_closed() && !(job.is_proposal() && job.asked_at == job.added_at)
            }
            Self::Cancel => !job.is_closed(),
        }
    }
}

/// For all the jobs or for none.
pub struct OrderJobs {
    pub actor: Actor,
    pub control: JobControl,
    pub names: Vec<String>,
    pub caps: CapsChange,
    pub for_batch: BatchChange,
    pub check: Option<String>,
    /// For some of their batches. Each descends from the base that it replaces.
    pub bases: Vec<(BatchId, Commit)>,
}

pub struct ReviseJob {
    pub actor: Actor,
    pub name: String,
    pub text: String,
    /// The sender's own name for it, which makes sending it again harmless.
    pub key: Option<String>,
}

/// For an accepted job whose worktree, branch and sessions have been removed. Its name is free again.
pub struct PruneJob(pub JobId);

fn wrong_state(job: &Job, done: &'static str) -> Halt {
    JobRefusal::WrongState { job: job.name.clone(), state: job.status.state, done }.into()
}

impl Operation for OrderJobs {
    type Output = Vec<JobId>;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<Self::Output, Halt> {
        self.actor.may(Power::ManageJobs, None)?;
        check_command(self.check.as_deref())?;
        let mut step = Step::new(transaction);
        let ids = step.jobs.all_named(&self.names)?;
        let batches = BTreeSet::from_iter(ids.iter().map(|id| id.batch));
        for &batch in &batches {
            let options = self.for_batch.applied_to(step.jobs.batch(batch).options, step.now)?;
            step.jobs.batch_mut(batch).options = options;
        }
        self.bases.iter().for_each(|(batch, commit)| base::move_to(&mut step, *batch, commit));
        let changes_work = self.check.is_some() || !self.bases.is_empty();
        for &id in &ids {
            let options = &mut step.jobs.job_mut(id).options;
            options.caps = budget::changed(options.caps, self.caps)?;
            if self.check.is_some() && options.check != self.check {
                change_check(&mut step, id, self.check.clone())?;
            }
            match self.control {
                JobControl::Retry if changes_work => {
                    // The person is mending the job, not asking for it now.
                    let not_before = step.jobs.job(id).options.not_before;
                    retry(&mut step, id)?;
                    step.jobs.job_mut(id).options.not_before = not_before;
                }
                JobControl::Retry => retry(&mut step, id)?,
                JobControl::Hold => hold(&mut step, id)?,
                JobControl::Release => release(&mut step, id)?,
                JobControl::Cancel => cancel(&mut step, id)?,
            }
        }
        batches.into_iter().try_for_each(|batch| budget::check_enforceable(&step.jobs, batch))?;
        advance(&mut step)?;
        step.finish();
        Ok(ids.into_iter().collect())
    }
}

fn change_check(step: &mut Step, id: JobId, check: Option<String>) -> Result<(), Halt> {
    let job = step.jobs.job_mut(id);
    (job.options.check, job.check, job.fixes_base) = (check, None, false);
    let is_judged = job.is_claimed() && !matches!(job.stage, JobStage::Stuck { .. });
    if is_judged {
        agent::interrupt(step, id)?;
        step.enter(id, JobStage::Collecting);
    }
    Ok(())
}

/// A person has asked for work on it, which refills its rounds. Its budget of tokens and cost is never refilled.
fn note_request(step: &mut Step, id: JobId) -> Result<(), Halt> {
    let job = step.job(id);
    if step.jobs.batch(id.batch).is_replaced {
        return Err(JobRefusal::BatchReplaced(job.name.clone()).into());
    }
    step.jobs.batch_mut(id.batch).rebuild_failure = None;
    let job = step.jobs.job_mut(id);
    (job.asked_at, job.is_held, job.automatic_rounds) = (step.now, false, 0);
    job.failed_trees.clear();
    Ok(())
}

fn check_budget(job: &Job) -> Result<(), JobRefusal> {
    if budget::is_spent(job.options.caps, job.usage()) {
        Err(JobRefusal::JobBudget(job.name.clone()))
    } else {
        Ok(())
    }
}

fn retry(step: &mut Step, id: JobId) -> Result<(), Halt> {
    let job = step.job(id);
    if job.stage == JobStage::Accepted {
        return Err(wrong_state(&job, "retried"));
    }
    note_request(step, id)?;
    if job.status.reason == Some(JobReason::BaseFailing) {
        base::check_again(step, &job);
    }
    match &job.stage {
        JobStage::Stuck { reason, retry, .. } => {
            if *reason == JobReason::Budget {
                check_budget(&job)?;
            }
            step.enter(id, JobStage::clone(retry));
        }
        JobStage::Cancelled => step.enter(id, job.resumes_at.clone().unwrap_or(JobStage::Queued)),
        JobStage::Queued => step.jobs.job_mut(id).options.not_before = None,
        JobStage::Ready => {
            step.jobs.job_mut(id).check = None;
            step.enter(id, JobStage::Collecting);
        }
        _ if job.status.state == JobState::NeedsYou => agent::interrupt(step, id)?,
        _ => {}
    }
    Ok(())
}

/// An agent that is at work is stopped. A commit that is being checked or merged is seen through.
fn hold(step: &mut Step, id: JobId) -> Result<(), Halt> {
    let job = step.job(id);
    if job.is_closed() || job.stage == JobStage::Ready {
        return Err(wrong_state(&job, "held"));
    }
    step.jobs.job_mut(id).is_held = true;
    agent::interrupt(step, id)
}

fn release(step: &mut Step, id: JobId) -> Result<(), Halt> {
    let job = step.job(id);
    if job.is_closed() {
        return Err(wrong_state(&job, "released"));
    }
    let job = step.jobs.job_mut(id);
    (job.asked_at, job.is_held) = (step.now, false);
    Ok(())
}

fn cancel(step: &mut Step, id: JobId) -> Result<(), Halt> {
    let job = step.job(id);
    match job.stage {
        JobStage::Accepted => return Err(wrong_state(&job, "cancelled")),
        JobStage::Cancelled => return Ok(()),
        _ => {}
    }
    agent::stop(step, job.session.as_ref())?;
    step.jobs.batch_mut(id.batch).rebuild_failure = None;
    step.jobs.job_mut(id).resumes_at = job.is_claimed().then_some(JobStage::Collecting);
    step.enter(id, JobStage::Cancelled);
    Ok(())
}

impl Operation for ReviseJob {
    type Output = JobId;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<JobId, Halt> {
        self.actor.may(Power::ManageJobs, None)?;
        check_text(&self.text)?;
        check_key(self.key.as_deref())?;
        let mut step = Step::new(transaction);
        let id = step.jobs.named(&self.name)?.id;
        let before = step.job(id);
        if self.key.as_ref().is_some_and(|key| before.revision_keys.contains(key)) {
            return Ok(id);
        }
        if before.is_closed() {
            return Err(wrong_state(&before, "revised"));
        }
        let kept = before.revisions.iter().chain(&before.revision_keys).chain(&self.key);
        if kept.map(String::len).sum::<usize>() + self.text.len() > LONGEST_REVISIONS {
            return Err(Rejection::TextTooLong { limit: LONGEST_REVISIONS }.into());
        }
        check_budget(&before)?;
        note_request(&mut step, id)?;
        let job = step.jobs.job_mut(id);
        job.revisions.push(self.text.clone());
        job.revision_keys.extend(self.key.clone());
        // A job that hasn't begun gets it with its text, and stays held if it was.
        job.is_held = before.is_held && before.built_on.is_none();
        job.rounds += u32::from(before.session.is_some());
        let revision = prompts::revision_of(&self.text);
        match &before.session {
            Some(own) if before.status.state == JobState::Running && before.stage == JobStage::Running => {
                agent::tell(&mut step, id, &own.id, prompts::round(Some(&revision)))?;
            }
            _ => {
                verification::add_feedback(job, revision);
                agent::interrupt(&mut step, id)?;
                step.enter(id, JobStage::Queued);
            }
        }
        advance(&mut step)?;
        step.finish();
        Ok(id)
    }
}

impl Operation for PruneJob {
    type Output = ();

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<(), Halt> {
        let mut step = Step::new(transaction);
        let job = step.jobs.job_mut(self.0);
        if job.stage != JobStage::Accepted {
            return Err(wrong_state(job, "pruned"));
        }
        (job.is_pruned, job.worktree, job.session, job.reviewer) = (true, None, None, None);
        step.finish();
        Ok(())
    }
}
