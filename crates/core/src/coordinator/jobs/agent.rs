//! A job's session: starting it, prompting it, hearing its claim, and ending its process.

use std::path::Path;

use super::admission::Gate;
use super::step::Step;
use super::{acceptance, budget, prompts, status};
use crate::coordinator::rejection::Rejection;
use crate::coordinator::transaction::{Change, Halt};
use crate::coordinator::view::{JobLaunch, Lookup};
use crate::jobs::{Job, JobAgent, JobId, JobReason, JobSession, JobStage, JobState};
use crate::model::{
    Actor, Command, Goal, Message, MessageStatus, PullStatus, Reason, Sender, SessionId, State, Turn,
    TurnEnd, Usage, WorkStatus, free_name,
};
use crate::session::Session;

pub(super) fn is_followed(job: &Job) -> bool {
    !job.is_closed() && (job.session.is_some() || job.reviewer.is_some())
}

fn used_by(session: &Session) -> Usage {
    let mut used = session.usage();
    used += session.family.used_by_others();
    used
}

/// An entry never shrinks, and stays when its session is removed.
pub(super) fn count_usage(step: &mut Step, id: JobId) {
    let has_grown = |now: Usage, before: &Usage| now.tokens() > before.tokens() || now.cost > before.cost;
    let grown = Vec::from_iter(step.jobs.job(id).used.iter().filter_map(|(session, before)| {
        let used = used_by(step.transaction.view.session(session)?);
        has_grown(used, before).then(|| (session.clone(), used))
    }));
    if !grown.is_empty() {
        step.jobs.job_mut(id).used.extend(grown);
    }
}

/// A job is shown with its session's name, which a person can change.
pub(super) fn follow_rename(step: &mut Step, id: JobId) {
    let own = step.jobs.job(id).session.as_ref();
    let renamed = own.zip(step.session(own)).filter(|(own, session)| own.name != session.name);
    if let Some(name) = renamed.map(|(_, session)| session.name.clone()) {
        step.jobs.job_mut(id).session.iter_mut().for_each(|own| own.name.clone_from(&name));
    }
}

/// For a job whose worktree is ready. The session's change and the job's are one commit.
pub(super) fn give_work(step: &mut Step, gate: &Gate, id: JobId, agent: String) -> Result<(), Halt> {
    let job = step.job(id);
    let given = match (job.session.as_ref().filter(|&own| step.session(Some(own)).is_some()), &job.worktree) {
        (Some(own), _) => prompt(step, gate, &job, own)?,
        (None, worktree) => {
            let (brief, worktree) = (prompts::brief(&step.jobs, &job), worktree.clone().unwrap_or_default());
            launch(step, gate, &job, agent, &worktree, false, brief)?
        }
    };
    match given {
        Ok(session) => {
            let job = step.jobs.job_mut(id);
            job.used.entry(session.id.clone()).or_default();
            (job.session, job.feedback) = (Some(session), None);
            enter_running(step, id);
        }
        Err(why) => step.call_person(id, JobReason::LaunchFailed, why.to_string(), JobStage::Queued),
    }
    Ok(())
}

/// What was said of the last commit says nothing of the next.
fn enter_running(step: &mut Step, id: JobId) {
    let job = step.jobs.job_mut(id);
    job.review.take_if(|review| review.is_approved);
    job.has_new_work = true;
    job.session.iter_mut().for_each(|session| session.is_due_to_sleep = true);
    step.enter(id, JobStage::Running);
}

pub(super) fn launch(
    step: &mut Step,
    gate: &Gate,
    job: &Job,
    agent: String,
    worktree: &Path,
    is_reviewer: bool,
    text: String,
) -> Result<Result<JobSession, Rejection>, Halt> {
    let hint = if is_reviewer { format!("{}-review", job.name) } else { job.name.clone() };
    let is_taken = |name: &str| step.transaction.is_name_taken(name);
    let name = if is_reviewer || is_taken(&hint) { free_name(&hint, is_taken) } else { hint };
    let wanted = JobLaunch { job: job.id, name, agent, worktree: worktree.to_owned(), is_reviewer };
    let mut session = match step.transaction.facts.job_sessions.iter().find(|(launch, _)| *launch == wanted) {
        Some((_, Ok(session))) => session.clone(),
        Some((_, Err(rejection))) => return Ok(Err(rejection.clone())),
        None => return Err(Halt::Needs(Lookup::JobSession(wanted))),
    };
    session.options.caps = budget::caps_for_session(Usage::default(), gate.budgets(step, job));
    (session.options.job, session.options.priority) = (Some(job.id), job.options.priority);
    session.options.until_done = !is_reviewer;
    let created = step.transaction.attempt(|transaction| {
        transaction.add(Change::LaunchSettings(session.id.clone()));
        Ok(transaction.create(&Actor::Dogwatch, &session, Some(send(text)))?)
    });
    let (prompt, agent) = (session.next_message_id(), wanted.agent);
    let own = JobSession { id: session.id, name: session.name, agent, prompt, is_due_to_sleep: true };
    Ok(created.map_err(Halt::Needs)?.map(|()| own))
}

fn prompt(
    step: &mut Step,
    gate: &Gate,
    job: &Job,
    own: &JobSession,
) -> Result<Result<JobSession, Rejection>, Halt> {
    let (budgets, id) = (gate.budgets(step, job), &own.id);
    let prompted = step.transaction.attempt(|transaction| {
        let session = transaction.refreshed(id)?;
        let (caps, is_down) = (budget::caps_for_session(used_by(session), budgets), session.is_left_down());
        // One that never went out before a stop is still in the queue.
        let has_prompt = session.messages_with(MessageStatus::Queued).any(|it| it.sender == Sender::Job);
        let knows_job = session.has_history() || session.messages().iter().any(is_prompt_on_its_way);
        // Only a person's order gets the job here with these, so they may go out again.
        let lost = Vec::from_iter(session.messages().iter().filter(|it| is_lost_prompt(it)).cloned());
        transaction.command(&Actor::Dogwatch, id, Command::Caps(caps))?;
        for message in &lost {
            transaction.command(&Actor::Dogwatch, id, Command::Unsend(message.id.clone()))?;
        }
        let round = job.feedback.as_deref().map(|feedback| prompts::round(Some(feedback)));
        let texts = match Vec::from_iter(lost.iter().map(|it| it.text.to_string()).chain(round)) {
            _ if !knows_job => vec![prompts::brief(&step.jobs, job)],
            texts if texts.is_empty() && !has_prompt => vec![prompts::round(None)],
            texts => texts,
        };
        let mut prompt = own.prompt.clone();
        for text in texts {
            prompt = transaction.enqueue(&Actor::Dogwatch, id, send(text))?;
        }
        if is_down {
            transaction.command(&Actor::Dogwatch, id, Command::Resume)?;
        }
        Ok(JobSession { prompt, ..own.clone() })
    });
    prompted.map_err(Halt::Needs)
}

fn send(text: String) -> Command {
    Command::Send { text, attachments: Vec::new(), key: None, sender: Sender::Job }
}

fn is_prompt_on_its_way(message: &Message) -> bool {
    message.sender == Sender::Job && message.is_on_its_way()
}

/// Nobody knows whether the model got it.
fn is_lost_prompt(message: &Message) -> bool {
    message.sender == Sender::Job && message.status == MessageStatus::Unconfirmed && !message.dismissed
}

/// For the job's agent or its reviewer.
pub(super) fn tell(step: &mut Step, id: JobId, session: &SessionId, text: String) -> Result<(), Halt> {
    let prompt = step.transaction.enqueue(&Actor::Dogwatch, session, send(text))?;
    let job = step.jobs.job_mut(id);
    for own in job.session.iter_mut().chain(&mut job.reviewer).filter(|own| own.id == *session) {
        own.prompt = prompt.clone();
    }
    Ok(())
}

/// A session that refuses has no process of ours to end, or is being removed.
fn command(step: &mut Step, session: &SessionId, command: Command) -> Result<bool, Halt> {
    let done =
        step.transaction.attempt(|transaction| transaction.command(&Actor::Dogwatch, session, command));
    Ok(done.map_err(Halt::Needs)?.is_ok())
}

/// The sessions that it has started stop with it.
pub(super) fn stop(step: &mut Step, own: Option<&JobSession>) -> Result<(), Halt> {
    match step.session(own).filter(|session| !matches!(session.goal(), Goal::Rest(_))) {
        Some(session) => command(step, &session.id.clone(), Command::Stop).map(drop),
        None => Ok(()),
    }
}

/// Takes the work from its agent or its reviewer, and says where the job goes on.
pub(super) fn interrupt(step: &mut Step, id: JobId) -> Result<(), Halt> {
    let job = step.job(id);
    match job.stage {
        JobStage::Preparing { .. } => step.enter(id, JobStage::Queued),
        JobStage::Running => {
            let is_gone = |it: &Session| {
                matches!(it.status.reason, Some(Reason::TranscriptGone | Reason::NotResumable))
            };
            let lacks_conversation = step.session(job.session.as_ref()).is_some_and(is_gone);
            stop(step, job.session.as_ref())?;
            step.enter(id, JobStage::Queued);
            if lacks_conversation {
                part_with_session(step, &job)?;
            }
        }
        JobStage::Reviewing { .. } => step.enter(id, JobStage::AwaitingReview { copy: None }),
        _ => {}
    }
    Ok(())
}

pub(super) fn is_at_work(session: &Session) -> bool {
    !matches!(session.goal(), Goal::Rest(_)) && session.owed_work().is_some()
}

fn has_claimed(session: &Session) -> bool {
    let is_marked =
        matches!(session.task(), WorkStatus::Done | WorkStatus::UserReview | WorkStatus::AgentReview);
    let is_in_a_turn = !session.run.is_over() && session.run.is_in_a_turn();
    // The mark may be from before a prompt that never reached the model.
    let has_prompt = session.messages().iter().any(|it| is_prompt_on_its_way(it) || is_lost_prompt(it));
    is_marked && session.owed_work().is_none() && !is_in_a_turn && !has_prompt
}

/// The session that it was taken from in the middle of a turn, as at the end of a budget.
fn cut_off(job: &Job) -> Option<&JobSession> {
    let waits = matches!(job.stage, JobStage::Queued | JobStage::Stuck { reason: JobReason::Budget, .. });
    job.session.as_ref().filter(|_| waits && job.has_new_work && job.feedback.is_none())
}

/// That turn can reach its end for as long as the agent lives.
pub(super) fn may_still_claim(step: &Step, job: &Job) -> bool {
    step.session(cut_off(job)).is_some_and(|it| it.is_to_rest() && !it.is_settled() && !it.status.overdue)
}

fn was_cut_off_too_late(step: &Step, job: &Job, session: &Session) -> Result<bool, Halt> {
    // An agent that woke by itself is in a later turn than its prompt's.
    let has_completed = *session.turn() == Turn::Over(TurnEnd::Completed);
    let Some(own) = cut_off(job).filter(|_| has_completed) else { return Ok(false) };
    Ok(step.transaction.message(&own.prompt)?.is_some_and(|(_, it)| it.status == MessageStatus::Answered))
}

pub(super) fn follow(step: &mut Step, gate: &mut Gate, id: JobId) -> Result<(), Halt> {
    let job = step.job(id);
    let Some(session) = step.session(job.session.as_ref()) else {
        if job.stage == JobStage::Running {
            let detail = "its session was removed".to_owned();
            step.call_person(id, JobReason::Session, detail, JobStage::Queued);
        }
        return Ok(());
    };
    let is_merged = session.tracking().pull.as_ref().is_some_and(|pull| {
        pull.status == PullStatus::Merged && job.commit().is_some_and(|commit| commit.0 == pull.head)
    });
    if is_merged && job.has_final_commit() {
        acceptance::note_accepted(step, [id]);
    } else if has_claimed(session)
        && (job.stage == JobStage::Running || was_cut_off_too_late(step, &job, session)?)
    {
        // A collection that is still open began before this work.
        if job.task.is_none() {
            step.enter(id, JobStage::Collecting);
        }
    } else if job.stage == JobStage::Running {
        keep_within_limits(step, gate, id)?;
    } else if is_at_work(session) {
        take_up_again(step, id)?;
        keep_within_limits(step, gate, id)?;
    }
    Ok(())
}

/// What a person types reopens the task. An agent that wakes by itself, as when a command of its ends, leaves it done.
fn is_at_work_for_person(session: &Session) -> bool {
    let is_anothers =
        |it: &Message| matches!(it.sender, Sender::Session(_) | Sender::Team(_) | Sender::Forge);
    session.messages().iter().any(|it| it.sender == Sender::Person)
        || (session.task() == WorkStatus::InProgress && !session.messages().iter().any(is_anothers))
}

/// Somebody else has given its agent work, which may change the code.
fn take_up_again(step: &mut Step, id: JobId) -> Result<(), Halt> {
    let job = step.job(id);
    let by_person = step.session(job.session.as_ref()).is_some_and(is_at_work_for_person);
    let job = step.jobs.job_mut(id);
    if by_person {
        (job.asked_at, job.is_held) = (step.now, false);
    }
    if matches!(job.stage, JobStage::Stuck { reason: JobReason::NoChanges, .. }) {
        job.feedback = None;
    }
    if let Some((feedback, session)) = job.feedback.take().zip(job.session.clone()) {
        tell(step, id, &session.id, prompts::round(Some(&feedback)))?;
    }
    enter_running(step, id);
    Ok(())
}

fn keep_within_limits(step: &mut Step, gate: &mut Gate, id: JobId) -> Result<(), Halt> {
    let job = step.job(id);
    let must_stop =
        job.is_held || budget::is_spent(job.options.caps, job.usage()) || gate.stop(step, &job).is_some();
    let Some(session) = step.session(job.session.as_ref()) else { return Ok(()) };
    // Its last words are a claim, and its turn is about to end.
    let is_finishing = session.prompting().mark_in_reply.is_some() && session.status.state == State::Working;
    if must_stop && !is_finishing && is_at_work(session) {
        return interrupt(step, id);
    }
    if may_change_agent(gate, &job, session) {
        // Its first prompt was refused, so there is no conversation to keep.
        interrupt(step, id)?;
        return part_with_session(step, &job);
    }
    raise_caps(step, gate, &job, job.session.as_ref())
}

fn may_change_agent(gate: &Gate, job: &Job, session: &Session) -> bool {
    // Short limits on all its accounts would otherwise leave a new session every few seconds.
    const TRIES_OF_EACH: usize = 2;
    let agents = &job.options.agents;
    let is_own = |agent: &JobAgent| job.session.as_ref().is_some_and(|own| own.agent == agent.name);
    let is_unserved =
        || used_by(session).tokens() == 0 && agents.iter().any(|it| is_own(it) && it.counts_tokens);
    session.is_held_by_limit()
        && session.status.state == State::Limited
        && is_unserved()
        && is_at_work(session)
        && !session.run.is_viewed()
        && job.used.values().filter(|used| used.tokens() == 0).count() < TRIES_OF_EACH * agents.len()
        && agents.iter().any(|agent| !is_own(agent) && gate.conditions.accounts.is_free(agent))
}

/// The job is to get a new one. This one stays under another name, since it knows of the limit or the failure.
fn part_with_session(step: &mut Step, job: &Job) -> Result<(), Halt> {
    if let Some(own) = step.jobs.job_mut(job.id).session.take() {
        let name =
            free_name(&format!("{}-{}", job.name, own.agent), |name| step.transaction.is_name_taken(name));
        command(step, &own.id, Command::Rename(name))?;
    }
    Ok(())
}

/// A person has raised a budget since the session got its caps.
pub(super) fn raise_caps(
    step: &mut Step,
    gate: &Gate,
    job: &Job,
    own: Option<&JobSession>,
) -> Result<(), Halt> {
    let Some(session) = step.session(own).filter(|session| session.overrun().is_some()) else {
        return Ok(());
    };
    let used = job.used.get(&session.id).copied().unwrap_or_default();
    let (had, caps) = (session.options.caps, budget::caps_for_session(used, gate.budgets(step, job)));
    fn is_more<T: Ord>(new: Option<T>, old: Option<T>) -> bool {
        old.is_some_and(|old| new.is_none_or(|new| new > old))
    }
    if is_more(caps.tokens, had.tokens) || is_more(caps.cost, had.cost) {
        command(step, &session.id.clone(), Command::Caps(caps))?;
    }
    Ok(())
}

pub(super) fn is_awake(job: &Job) -> bool {
    job.session.as_ref().is_some_and(|session| session.is_due_to_sleep)
}

/// Whether its process is now to end. It stays while its commit is checked, since a round may follow at once.
pub(super) fn sleep_if_unneeded(step: &mut Step, gate: &Gate, id: JobId) -> Result<bool, Halt> {
    let job = step.job(id);
    if matches!(status::state_of(step, gate, &job), JobState::Running | JobState::Checking) {
        return Ok(false);
    }
    let session = step.session(job.session.as_ref());
    let is_down = session.is_none_or(|session| session.is_to_rest() || session.is_left_down());
    let order = match session {
        Some(session) if session.owed_work().is_some() || session.run.is_viewed() || !session.auto() => {
            return Ok(false);
        }
        Some(session) if !is_down && session.reason_to_stay_awake().is_none() => {
            Some((session.id.clone(), Command::Sleep))
        }
        // It would call a person for a cap that only stands for the job's budget.
        Some(session) if !is_down && session.status.reason == Some(Reason::Budget) => {
            Some((session.id.clone(), Command::Stop))
        }
        // A server that it left running would keep it awake for ever.
        Some(session)
            if !is_down
                && job.is_finished()
                && session.run.has_background_work()
                && !session.run.has_client() =>
        {
            Some((session.id.clone(), Command::Stop))
        }
        _ => None,
    };
    let is_ended = order.map_or(Ok(false), |(session, order)| command(step, &session, order))?;
    if (is_down || is_ended) && job.stage != JobStage::Running {
        step.jobs.job_mut(id).session.iter_mut().for_each(|session| session.is_due_to_sleep = false);
    }
    Ok(is_ended)
}
