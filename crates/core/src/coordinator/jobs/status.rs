//! The state that everyone is shown. It follows from a job's stage and its session, and slots follow it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::admission::{Gate, Wait, lacks_slot, stop_time};
use super::step::Step;
use super::{agent, review};
use crate::jobs::{
    AUTO_IS_OFF, Batch, Job, JobReason, JobSession, JobStage, JobState, JobStatus, OUT_OF_TOKENS,
};
use crate::model::{Goal, Reason, State, WorkStatus};
use crate::session::ownership::WorkOwner;

struct Verdict {
    state: JobState,
    reason: Option<JobReason>,
    detail: Cow<'static, str>,
    is_active: bool,
}

fn at_work(state: JobState, detail: &'static str) -> Verdict {
    Verdict { state, reason: None, detail: detail.into(), is_active: true }
}

fn at_rest(state: JobState, detail: &'static str) -> Verdict {
    Verdict { is_active: false, ..at_work(state, detail) }
}

fn waiting(reason: JobReason, detail: &'static str, is_active: bool) -> Verdict {
    Verdict { state: JobState::Waiting, reason: Some(reason), detail: detail.into(), is_active }
}

fn needs_you(reason: JobReason, detail: String) -> Verdict {
    Verdict { state: JobState::NeedsYou, reason: Some(reason), detail: detail.into(), is_active: false }
}

pub(super) fn state_of(step: &mut Step, gate: &Gate, job: &Job) -> JobState {
    judge(step, gate, job, false).state
}

pub(super) fn holds_slot(step: &mut Step, gate: &Gate, job: &Job) -> bool {
    matches!(state_of(step, gate, job), JobState::Running | JobState::Checking | JobState::Reviewing)
}

pub(super) fn update(step: &mut Step, gate: &mut Gate) {
    let is_final = |job: &Job| job.is_closed() && job.status.state == closed_state(job);
    let open = step.in_view().filter(|job| !is_final(job)).cloned();
    let (queued, begun): (Vec<_>, Vec<_>) =
        open.partition(|job| lacks_slot(job) && !awaits_last_reviewer(step, job));
    let (mut under_way, mut will_free_a_slot) = (BTreeSet::new(), false);
    for job in begun.iter().chain(&queued) {
        let mut verdict = judge(step, gate, job, will_free_a_slot);
        verdict.is_active |= agent::may_still_claim(step, job);
        will_free_a_slot |= verdict.is_active && (!lacks_slot(job) || awaits_last_reviewer(step, job));
        will_free_a_slot |= stop_time(step, job).is_some()
            && step.session(job.session_at_work()).is_some_and(agent::is_at_work);
        if verdict.is_active {
            under_way.insert(job.id.batch);
        }
        let (old, Verdict { state, reason, detail, is_active }) = (&job.status, verdict);
        if (old.state, old.reason, old.is_active, old.detail.as_str()) != (state, reason, is_active, &detail)
        {
            let since = if old.state == state { old.since } else { step.now };
            step.jobs.job_mut(job.id).status =
                JobStatus { state, reason, detail: detail.into(), since, is_active };
        }
    }
    // A job that is out of view keeps its verdict.
    let is_under_way = |batch: &Batch| {
        under_way.contains(&batch.id)
            || (batch.is_under_way && step.jobs.of(batch.id).any(|job| job.status.is_active))
    };
    let changed = step.jobs.batches().filter(|batch| batch.is_under_way != is_under_way(batch));
    for id in Vec::from_iter(changed.map(|batch| batch.id)) {
        let batch = step.jobs.batch_mut(id);
        batch.is_under_way = !batch.is_under_way;
        batch.over_since = (!batch.is_under_way).then_some(step.now);
    }
}

/// Its place is kept for it meanwhile.
fn awaits_last_reviewer(step: &Step, job: &Job) -> bool {
    matches!(job.stage, JobStage::AwaitingReview { .. }) && review::is_copy_in_use(step, job)
}

fn closed_state(job: &Job) -> JobState {
    if job.stage == JobStage::Accepted { JobState::Accepted } else { JobState::Cancelled }
}

fn judge(step: &mut Step, gate: &Gate, job: &Job, will_free_a_slot: bool) -> Verdict {
    use JobState::{Checking, Held, Ready, Reviewing, Running};
    let merge = step.jobs.batch(job.id.batch).merge.as_ref().filter(|merge| !merge.is_rebuild);
    let is_being_merged = merge.is_some_and(|merge| merge.jobs.iter().any(|(id, _)| *id == job.id));
    match &job.stage {
        JobStage::Accepted => at_rest(JobState::Accepted, "it is in your branch"),
        JobStage::Cancelled => at_rest(JobState::Cancelled, "any work of its stays on its branch"),
        JobStage::Ready if job.pull_request.is_some() => at_rest(Ready, "it has a pull request"),
        JobStage::Ready => at_rest(Ready, "it is in the batch's branch"),
        JobStage::Stuck { reason, detail, .. } => needs_you(*reason, detail.clone()),
        JobStage::Collecting if job.task.is_some() => at_work(Checking, "its work is being committed"),
        JobStage::Queued | JobStage::Collecting | JobStage::AwaitingReview { .. } if job.is_held => {
            at_rest(Held, "it doesn't start until it is released")
        }
        JobStage::AwaitingReview { .. } if !lacks_slot(job) => {
            at_work(Reviewing, "its reviewer is being started")
        }
        JobStage::Queued | JobStage::AwaitingReview { .. } => match gate.check(step, job) {
            Err(wait) => of_wait(wait),
            Ok(_) if awaits_last_reviewer(step, job) => {
                waiting(JobReason::Slot, "its last reviewer has yet to end", true)
            }
            Ok(_) if gate.crowded_out.contains(&job.id.batch) => waiting(
                JobReason::Slot,
                "jobs have as many live agents as jobs.max_agents allows",
                will_free_a_slot,
            ),
            Ok(_) => waiting(JobReason::Slot, "its batch has no free slot", true),
        },
        JobStage::Preparing { .. } => at_work(Running, "its worktree is being prepared"),
        JobStage::Running if job.task.is_some() => at_work(Running, "its agent has the work"),
        JobStage::Running => {
            of_session(step, job.session.as_ref(), at_work(Running, "its agent has the work"))
        }
        JobStage::Collecting => of_wait(Wait::Prerequisites),
        JobStage::Checking if job.task.is_some() => at_work(Checking, "its check is running"),
        JobStage::Checking => at_work(Checking, "its check waits for another to end"),
        JobStage::Reviewing { .. } => {
            of_session(step, job.reviewer.as_ref(), at_work(Reviewing, "its reviewer has the commit"))
        }
        JobStage::Merging if is_being_merged => {
            at_work(Checking, "it is being merged and checked with its batch")
        }
        JobStage::Merging => at_work(Checking, "it waits to be merged with its batch"),
    }
}

fn of_wait(wait: Wait) -> Verdict {
    use JobReason::{After, BaseFailing, Budget, Limit, Slot, Time};
    match wait {
        Wait::Prerequisites => waiting(After, "its prerequisites aren't ready", false),
        Wait::StartTime => waiting(Time, "its time to start hasn't come", true),
        Wait::StopTime => waiting(Time, "its batch's time to stop has passed", false),
        Wait::Tokens => waiting(Budget, OUT_OF_TOKENS, false),
        Wait::Cost => waiting(Budget, "its batch has cost all that it may", false),
        Wait::BaseCheck => waiting(Slot, "the batch's base is checked first", true),
        Wait::BaseFailing => {
            waiting(BaseFailing, "the check fails on the batch's base, so one job runs alone", false)
        }
        Wait::Limit => waiting(Limit, "its agent's account is at a limit", true),
        Wait::Reserve => waiting(Limit, "its agent's account is in its weekly reserve", true),
        Wait::AutoOff => waiting(Slot, AUTO_IS_OFF, false),
    }
}

/// Unless the agent or a timed act of dogwatch's is on the work, it is with a person.
fn of_session(step: &Step, own: Option<&JobSession>, working: Verdict) -> Verdict {
    let Some(session) = step.session(own) else { return working };
    let is_owned = matches!(session.work_owner(), Some(WorkOwner::Agent | WorkOwner::Dogwatch));
    let is_finishing = session.task() != WorkStatus::Blocked && session.status.state == State::Working;
    // Until its last process has ended, it shows what that needed.
    let is_restarting = session.goal() == Goal::Relaunch && !session.is_settled() && !session.status.overdue;
    let is_being_prompted =
        session.status.state == State::Idle && session.has_work_coming() && session.stall().is_none();
    if is_restarting || is_being_prompted {
        return working;
    }
    if (is_owned || is_finishing) && session.tool_loop().is_none() {
        let is_limited = session.is_held_by_limit() || session.status.state == State::Limited;
        return if is_limited { of_wait(Wait::Limit) } else { working };
    }
    let (name, state) = (&session.name, session.status.state);
    let stop = session.unfinished().map(|it| it.detail).or_else(|| Some(session.stall_report()?.detail));
    let detail = stop.or_else(|| Some(session.tool_loop()?.detail())).or_else(|| session.detail());
    let with_detail = |what: String| [what].into_iter().chain(detail.clone()).collect::<Vec<_>>().join(": ");
    let verdict = match session.status.reason.filter(|_| state == State::NeedsInput) {
        Some(Reason::Permission) => {
            needs_you(JobReason::Permission, with_detail(format!("{name} needs permission")))
        }
        Some(Reason::Question) => {
            needs_you(JobReason::Question, with_detail(format!("{name} has a question")))
        }
        Some(Reason::Budget) if session.task() != WorkStatus::Blocked => {
            needs_you(JobReason::Budget, with_detail(format!("{name} has reached a cap")))
        }
        _ if session.task() == WorkStatus::Blocked => {
            let note = session.marking().and_then(|marking| marking.note.as_deref()).or(session.last_reply());
            needs_you(
                JobReason::Blocked,
                format!("its agent is blocked: {}", note.unwrap_or("it left no note")),
            )
        }
        _ if matches!(session.goal(), Goal::Rest(_)) => {
            needs_you(JobReason::Session, format!("{name} was stopped"))
        }
        _ => needs_you(JobReason::Session, with_detail(format!("{name} is {state}"))),
    };
    Verdict { is_active: session.is_due_a_denial() || session.is_being_answered(), ..verdict }
}
