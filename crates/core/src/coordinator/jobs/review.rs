//! A fresh session reviews a copy of the commit. Only its explicit approval lets the job go on.

use std::path::Path;

use super::admission::{self, Gate};
use super::step::Step;
use super::{agent, budget, prompts, verification};
use crate::coordinator::transaction::Halt;
use crate::jobs::{Job, JobId, JobReason, JobStage, ReviewRecord, Task};
use crate::model::{MessageStatus, Mutation, broken};

/// Of a review, in bytes. Its end is kept, since that has the conclusions.
const LONGEST_REVIEW: usize = 16 << 10;
const AGAIN: JobStage = JobStage::AwaitingReview { copy: None };

pub(super) fn is_copy_in_use(step: &Step, job: &Job) -> bool {
    step.session(job.reviewer.as_ref()).is_some_and(|last| !last.is_settled())
}

/// For a job that has a slot.
pub(super) fn begin(step: &mut Step, gate: &Gate, id: JobId, copy: Option<&Path>) -> Result<(), Halt> {
    let job = step.job(id);
    let (Some(reviewer), Some(commit)) = (admission::agent_for(step, gate, id), job.commit()) else {
        step.enter(id, AGAIN);
        return Ok(());
    };
    match copy {
        _ if is_copy_in_use(step, &job) => agent::stop(step, job.reviewer.as_ref())?,
        None => step.open_task(id, Task::Copy { name: job.name.clone(), commit: commit.clone() }),
        Some(copy) => match agent::launch(step, gate, &job, reviewer, copy, true, prompts::review(&job))? {
            Ok(session) => {
                let job = step.jobs.job_mut(id);
                job.used.entry(session.id.clone()).or_default();
                (job.reviewer, job.stage) = (Some(session), JobStage::Reviewing { is_reminded: false });
            }
            Err(why) => {
                let detail = format!("its reviewer can't be started: {why}");
                step.call_person(id, JobReason::LaunchFailed, detail, JobStage::Collecting);
            }
        },
    }
    Ok(())
}

pub(super) fn follow(step: &mut Step, gate: &mut Gate, id: JobId) -> Result<(), Halt> {
    let job = step.job(id);
    let (JobStage::Reviewing { is_reminded }, Some(own)) = (&job.stage, &job.reviewer) else { return Ok(()) };
    let must_stop =
        job.is_held || budget::is_spent(job.options.caps, job.usage()) || gate.stop(step, &job).is_some();
    let is_at_work = step.session(Some(own)).is_some_and(agent::is_at_work);
    if is_at_work {
        return if must_stop {
            agent::interrupt(step, id)
        } else {
            agent::raise_caps(step, gate, &job, Some(own))
        };
    }
    let answered =
        step.transaction.message(&own.prompt)?.filter(|(_, it)| it.status == MessageStatus::Answered);
    let reply = answered.map(|(_, message)| message.reply.unwrap_or_default());
    match (
        reply.as_deref().and_then(prompts::verdict_in).or(broken(Mutation::ApproveSilence).then_some(true)),
        reply,
    ) {
        (Some(is_approved), Some(reply)) => take_verdict(step, &job, is_approved, &reply, *is_reminded),
        (_, Some(_)) if !is_reminded && must_stop => step.enter(id, AGAIN),
        (_, Some(reply)) if !is_reminded && step.session(Some(own)).is_some_and(|it| !it.is_left_down()) => {
            agent::tell(step, id, &own.id, prompts::review_reminder())?;
            note_review(step, &job, false, &reply);
            step.enter(id, JobStage::Reviewing { is_reminded: true });
            agent::raise_caps(step, gate, &job, Some(own))?;
        }
        _ => {
            let detail = format!("its reviewer, {}, gave no verdict", own.name);
            step.call_person(id, JobReason::NoVerdict, detail, JobStage::Collecting);
        }
    }
    Ok(())
}

/// Its review is over or of no more use, however that came about.
pub(super) fn has_spare_reviewer(job: &Job) -> bool {
    job.reviewer.as_ref().is_some_and(|it| it.is_due_to_sleep)
        && !matches!(job.stage, JobStage::Reviewing { .. })
}

pub(super) fn dismiss_reviewer(step: &mut Step, id: JobId) -> Result<(), Halt> {
    agent::stop(step, step.job(id).reviewer.as_ref())?;
    step.jobs.job_mut(id).reviewer.iter_mut().for_each(|reviewer| reviewer.is_due_to_sleep = false);
    Ok(())
}

fn take_verdict(step: &mut Step, job: &Job, is_approved: bool, reply: &str, is_reminded: bool) {
    // The findings came before the reminder.
    let earlier = job.review.as_ref().filter(|_| is_reminded).map(|review| review.text.as_str());
    let text =
        note_review(step, job, is_approved, &Vec::from_iter(earlier.into_iter().chain([reply])).join("\n\n"));
    if is_approved {
        step.enter(job.id, JobStage::Merging);
    } else {
        let detail = "its reviewer objects".to_owned();
        verification::send_back(step, job.id, JobReason::Objection, detail, prompts::objection(&text));
    }
}

fn note_review(step: &mut Step, job: &Job, is_approved: bool, text: &str) -> String {
    let text = text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_REVIEW))..].trim().to_owned();
    let review = job.reviewer.as_ref().zip(job.commit()).map(|(reviewer, commit)| ReviewRecord {
        agent: reviewer.agent.clone(),
        commit: commit.clone(),
        is_approved,
        text: text.clone(),
    });
    step.jobs.job_mut(job.id).review = review;
    text
}
