//! From the end of one run to the start of the next: clear, inspect, pass the guards, launch.

use super::admission::pass_guards_or_wait;
use super::handoff::prepare_handoff;
use super::launch::launch;
use super::missing_program::wait_for_program;
use crate::model::{
    Cause, Cleared, Effect, EndedRun, Event, Goal, Guard, Inspection, Occupancy, Phase, Reason, Stage, State,
    retry_pause,
};
use crate::session::{Step, delivery, history, lane, lifecycle, liveness, verdict};

pub(crate) fn note_cleared(step: &mut Step, result: Result<Cleared, String>) {
    match (&mut step.session.run.phase, result) {
        (Phase::Ending { cause, .. }, Ok(cleared)) => {
            let cause = cause.clone();
            liveness::conclude(step, cause, &Occupancy::default(), step.now);
            note_cleared(step, Ok(cleared));
        }
        // The agent itself may be what would not end, so this is no proof of anything.
        (Phase::Ending { failed_at, .. }, Err(error)) => {
            *failed_at = Some(step.now);
            if step.session.status.state != State::Detecting {
                step.log(Event::Notice { detail: error });
            }
        }
        (Phase::Over(EndedRun { stage: Stage::Clearing, .. }), Ok(Cleared { ended, survivors })) => {
            if ended > 0 || !survivors.is_empty() {
                step.log(Event::Leftovers { count: ended, survivors });
            }
            if let Phase::Over(ended) = &mut step.session.run.phase {
                ended.has_leftovers = false;
            }
            lifecycle::enter_stage(step, Stage::Inspecting);
        }
        (Phase::Over(EndedRun { stage: Stage::Clearing, .. }), Err(error)) => {
            retry_later(step, Cause::new(Reason::ProbeFailed, error));
        }
        (Phase::Live | Phase::Over(_), _) => {}
    }
}

pub(crate) fn note_inspected(step: &mut Step, result: Result<Inspection, String>) {
    if step.session.ended().is_none_or(|ended| ended.stage != Stage::Inspecting) {
        return;
    }
    let program_wait = match &mut step.session.run.phase {
        Phase::Over(ended) => ended.program_wait.take(),
        Phase::Live | Phase::Ending { .. } => None,
    };
    let found = match result {
        Ok(found) => found,
        Err(error) => return retry_later(step, Cause::new(Reason::ProbeFailed, error)),
    };
    let has_foreign_prompt = step.session.run.foreign_prompt_seen().is_some();
    let Phase::Over(ended) = &mut step.session.run.phase else { return };
    // Not before now: until the run was cleared, one of its own tools could pass for a rival.
    ended.taken_over |= found.occupancy.rival.is_some() || has_foreign_prompt;
    let ended = ended.clone();
    let resting = step.session.is_to_rest();
    // Its own arguments picked a conversation that is in use, so it never had one to wait for.
    if step.session.goal() == Goal::Recover
        && ended.cause.reason == Reason::OpenElsewhere
        && !step.session.run.resumes
    {
        return lifecycle::give_up(step, ended.cause);
    }
    if !resting && let Some(doubt) = liveness::note_occupancy(step, &found.occupancy) {
        // A person's request doesn't wait around either: it would fire when they least expect it.
        step.session.lifecycle.record_goal(Goal::Recover);
        return retry_later(step, doubt);
    }
    set_doubt(step, None);
    if !found.resumable && !step.session.has_history() {
        delivery::forget_unreadable_history(step);
    }
    history::settle_messages_of_ended_run(step, &ended.cause);
    lane::drop_cut_work(step);
    let died_idle = step.session.goal() == Goal::Recover && step.session.run.checked_in().is_some();
    if died_idle && step.session.is_lane_without_work() {
        verdict::judge(step);
        step.session.lifecycle.record_goal(Goal::Sleep);
    }
    if step.session.is_to_rest() {
        return lifecycle::enter_stage(step, Stage::Resting);
    }
    // The old agent's conversation and program no longer matter.
    if step.session.goal() == Goal::Relaunch
        && step.session.pending_handoff().is_some()
        && found.directory_exists
    {
        return prepare_handoff(step, &found);
    }
    if let Some(cause) = permanent_failure(step, &found, &ended.cause) {
        return lifecycle::give_up(step, cause);
    }
    // Only now is the look at the conversation fresh enough to launch on.
    let announced = ended
        .doubt
        .as_ref()
        .filter(|doubt| doubt.reason == Reason::OpenElsewhere)
        .map(|_| Guard::OpenElsewhere);
    let is_allowed = step.session.goal() != Goal::Recover || pass_guards_or_wait(step, &ended, announced);
    if is_allowed && let Some(program) = found.missing_program {
        wait_for_program(step, program, program_wait);
    } else if is_allowed && lane::take_slot_or_wait(step) {
        launch(step, found);
    }
}

/// The timers of a run that is being ended, or is over.
pub(crate) fn recover(step: &mut Step) {
    match step.session.run.phase.clone() {
        Phase::Ending { cause, failed_at: Some(failed_at) } => {
            if step.elapsed(failed_at, retry_pause(step.session.status.since, failed_at)) {
                step.session.run.phase = Phase::Ending { cause, failed_at: None };
                step.act(Effect::Clear);
            }
        }
        Phase::Over(EndedRun { stage: Stage::Stuck { tried_at }, at, doubt, program_wait, .. }) => {
            let since = program_wait.as_ref().map_or(at, |wait| wait.since);
            if step.elapsed(tried_at, retry_pause(since, tried_at)) {
                let is_clear = program_wait.is_some()
                    || doubt.is_some_and(|doubt| doubt.reason == Reason::OpenElsewhere);
                lifecycle::enter_stage(step, if is_clear { Stage::Inspecting } else { Stage::Clearing });
            }
        }
        Phase::Over(ended @ EndedRun { stage: Stage::Waiting { guard }, .. }) => {
            if pass_guards_or_wait(step, &ended, guard) {
                lifecycle::enter_stage(
                    step,
                    if ended.has_leftovers { Stage::Clearing } else { Stage::Inspecting },
                );
            }
        }
        Phase::Over(EndedRun { stage: Stage::AwaitingSlot, .. }) => {
            if lane::take_slot_or_wait(step) {
                lifecycle::enter_stage(step, Stage::Inspecting);
            }
        }
        Phase::Live | Phase::Ending { .. } | Phase::Over(_) => {}
    }
}

/// What no number of attempts would get past.
fn permanent_failure(step: &Step, found: &Inspection, ended: &Cause) -> Option<Cause> {
    let session = &step.session;
    if !found.directory_exists {
        let detail = format!("its directory {} is gone", session.spec.cwd.display());
        Some(Cause::new(Reason::DirectoryGone, detail))
    } else if session.has_history() && session.run.capabilities.is_last {
        Some(Cause::new(
            Reason::NotResumable,
            format!("{}, and this agent can't load a conversation", ended.detail),
        ))
    } else if ended.reason == Reason::TranscriptGone
        && session.goal() == Goal::Recover
        && (session.run.resumes || session.run.checked_in().is_none())
    {
        Some(ended.clone())
    } else if session.has_history() && !found.resumable {
        Some(Cause::new(Reason::TranscriptGone, "the agent's record of the conversation is gone"))
    } else if let Some(wedge) = session.incurable_wedge(ended).filter(|_| session.goal() == Goal::Recover) {
        Some(wedge)
    } else {
        // The person who launched it is there to read why, and it would only fail again. Nobody is there for a job,
        // whose agents start together and can get in each other's way.
        let at_a_persons_launch =
            session.goal() == Goal::Recover && !session.run.automatic && session.options.job.is_none();
        (ended.reason == Reason::LaunchFailed && at_a_persons_launch).then(|| ended.clone())
    }
}

fn retry_later(step: &mut Step, doubt: Cause) {
    set_doubt(step, Some(doubt));
    lifecycle::enter_stage(step, Stage::Stuck { tried_at: step.now });
}

fn set_doubt(step: &mut Step, doubt: Option<Cause>) {
    if let Phase::Over(ended) = &mut step.session.run.phase {
        ended.doubt = doubt;
    }
}
