//! Is it dead? Only proof ends a run.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::{
    Act, CLOCK_SLACK, Cause, Effect, EndedRun, Event, Exit, Goal, Guard, Occupancy, Phase, Reason, Stage,
    after,
};
use crate::session::{Step, history, lane, lifecycle};

/// An exit this soon after a key is that person's doing.
const AFTER_A_KEY: Duration = Duration::from_secs(3);
/// The signal of Ctrl-C.
const INTERRUPT: i32 = 2;
/// A conversation that was written to this recently is still in use.
pub(super) const RECENT: Duration = Duration::from_secs(10);

impl Occupancy {
    pub(crate) fn doubt(&self, ended_at: Timestamp, now: Timestamp) -> Option<Cause> {
        let still_written = |written: &Timestamp| {
            *written > after(ended_at, CLOCK_SLACK)
                && now < after(*written, RECENT)
                && *written <= after(now, CLOCK_SLACK)
        };
        let detail = match (&self.rival, self.last_write.filter(still_written)) {
            (Some(rival), _) => format!("process {} has the conversation open", rival.pid),
            (None, Some(_)) => "something else is still writing to the conversation".to_owned(),
            (None, None) => return None,
        };
        Some(Cause::new(Reason::OpenElsewhere, detail))
    }
}

pub(crate) fn note_exit(step: &mut Step, exit: &Exit, occupancy: &Occupancy, at: Timestamp) {
    if let Phase::Ending { cause: Cause { reason: Reason::NoCheckIn, detail }, .. } =
        &mut step.session.run.phase
    {
        detail.push_str(&said(&exit.last_words));
    }
    let run = &step.session.run;
    let exited_unready = run.checked_in().is_none() && exit.code.is_some();
    let who = if run.capabilities.is_plain { "the program" } else { "the agent" };
    let how = match (exit.signal, exit.code) {
        (Some(signal), _) => Cause::new(Reason::Killed, format!("{who} was killed by signal {signal}")),
        (None, Some(code)) => Cause::new(Reason::Exited, format!("{who} exited with code {code}")),
        (None, None) => Cause::new(Reason::Exited, format!("{who} exited")),
    };
    if exit.agent_lives {
        let words = Some(exit.last_words.trim()).filter(|words| !words.is_empty());
        let reason = if exited_unready { Reason::LaunchFailed } else { how.reason };
        return lifecycle::end_run(
            step,
            Cause::new(reason, words.unwrap_or("the process that started the agent has ended")),
        );
    }
    let after_key = exit.since_key.is_some_and(|since| since < AFTER_A_KEY);
    let after_command = step.session.is_told_to_exit() && exit.code == Some(0);
    let cause = if after_command || (after_key && (exit.code == Some(0) || exited_unready)) {
        left()
    } else if run.capabilities.is_plain && exit.code == Some(0) {
        Cause::new(Reason::Finished, how.detail)
    } else if run.capabilities.is_plain
        && after_key
        && (exit.signal == Some(INTERRUPT) || exit.code == Some(128 + INTERRUPT))
    {
        left()
    } else if exited_unready && exit.code.is_some_and(|code| (1..128).contains(&code)) {
        Cause::new(
            Reason::LaunchFailed,
            format!("{} before it was ready{}", how.detail, said(&exit.last_words)),
        )
    } else if run.capabilities.is_plain {
        let last_line = exit.last_words.trim().lines().last().unwrap_or_default();
        Cause::new(how.reason, how.detail + &said(last_line))
    } else {
        how
    };
    conclude(step, cause, occupancy, at);
}

pub(crate) fn note_not_started(step: &mut Step, error: String, at: Timestamp) {
    // So that the next attempt doesn't meet the same trouble there.
    if step.session.adoption.leave_pane() && !step.session.run.automatic {
        step.session.lifecycle.record_goal(Goal::Relaunch);
    }
    conclude(step, Cause::new(Reason::LaunchFailed, error), &Occupancy::default(), at);
}

/// An end that nothing recorded. If no daemon was there, it came about when the host was last up.
pub(super) fn discover_end(step: &mut Step, cause: Cause, occupancy: &Occupancy) {
    let signs_of_life = [step.host.last_up, occupancy.last_write, Some(step.session.status.since)];
    let while_away = signs_of_life.into_iter().flatten().max().filter(|_| step.was_away);
    let before_it_was_found = step.session.run.external.as_ref().and_then(|external| external.as_of);
    let last_seen = while_away.filter(|_| before_it_was_found.is_none()).map(|latest| {
        // The newest write may then be another process's, from long after the end.
        let is_shared = occupancy.rival.is_some() || step.session.run.foreign_prompt_seen().is_some();
        let since = step.session.status.since;
        if is_shared { step.host.last_up.map_or(since, |up| up.max(since)) } else { latest }
    });
    conclude_since(step, cause, occupancy, step.now, before_it_was_found.or(while_away), last_seen);
}

/// The run is proven over.
pub(crate) fn conclude(step: &mut Step, proof: Cause, occupancy: &Occupancy, at: Timestamp) {
    conclude_since(step, proof, occupancy, at, None, None);
}

/// `last_seen` is the newest evidence of this very run, if its end went unobserved.
fn conclude_since(
    step: &mut Step,
    proof: Cause,
    occupancy: &Occupancy,
    at: Timestamp,
    last_alive: Option<Timestamp>,
    last_seen: Option<Timestamp>,
) {
    let run = &step.session.run;
    let is_left_alone = run.is_only_watched() && run.phase == Phase::Live;
    let (cause, stage) = match &run.phase {
        Phase::Over(_) => return,
        Phase::Ending { cause, failed_at: None } => (cause.clone(), Stage::Clearing),
        Phase::Ending { cause, failed_at: Some(_) } => {
            let cause = cause.clone();
            step.act(Effect::Clear);
            (cause, Stage::Clearing)
        }
        Phase::Live if is_left_alone && step.session.is_to_rest() => (proof, Stage::Resting),
        Phase::Live if is_left_alone && (run.liveness.leaving || proof.reason == Reason::Left) => {
            step.session.lifecycle.record_goal(Goal::Rest(Reason::Left));
            (if run.liveness.leaving { left() } else { proof }, Stage::Resting)
        }
        Phase::Live if is_left_alone => (proof, Stage::Waiting { guard: None }),
        // What they started on purpose outlives the agent, as it would without dogwatch.
        Phase::Live if run.liveness.leaving || matches!(proof.reason, Reason::Left | Reason::Finished) => {
            let cause = if run.liveness.leaving { left() } else { proof };
            step.session.lifecycle.record_goal(Goal::Rest(cause.reason));
            step.act(Effect::Inspect);
            (cause, Stage::Inspecting)
        }
        Phase::Live => {
            step.act(Effect::Clear);
            (proof, Stage::Clearing)
        }
    };
    history::note_last_activity(step, cause.reason, at);
    let run = &mut step.session.run;
    if run.checked_in().is_some_and(|checked_in| at >= after(checked_in, step.policy.stable_after)) {
        step.session.recovery.refill_attempts();
    }
    run.liveness.doubt = None;
    run.delivery.note_run_over();

    run.wedge.stop_watching();

    let (as_of, unobserved) = (last_seen.or(last_alive).or(step.was_away.then_some(at)), last_seen.is_some());
    step.log(Event::Ended { reason: cause.reason, detail: cause.detail.clone(), as_of, unobserved });
    if step.session.lane.is_some() {
        lane::announce_pool(step, false);
    }
    let has_leftovers = is_left_alone && step.session.goal() == Goal::Recover;
    let peers = step.host.peers_of(&step.session.id);
    let newest_peer = peers.map(|peer| peer.rank.created_at).max().filter(|&created| created > step.now);
    let ended =
        EndedRun { last_alive, has_leftovers, newest_peer, ..EndedRun::new(cause.clone(), at, stage) };
    step.session.run.phase = Phase::Over(ended);
    if is_left_alone {
        history::settle_messages_of_ended_run(step, &cause);
        let origin = step.session.origin();
        step.session.run.adoption.end_visit(origin);
    } else if step.session.goal() == Goal::Recover {
        note_occupancy(step, occupancy);
    }
}

/// Records a sign of someone else in the conversation of a run that is over, and returns it.
pub(crate) fn note_occupancy(step: &mut Step, occupancy: &Occupancy) -> Option<Cause> {
    let Phase::Over(ended) = &mut step.session.run.phase else { return None };
    let doubt = occupancy.doubt(ended.at, step.now)?;

    if ended.doubt.replace(doubt.clone()).is_none_or(|known| known.reason != doubt.reason) {
        step.log(Event::Skipped { act: Act::Resume, reason: Guard::OpenElsewhere });
    }
    Some(doubt)
}

fn said(words: &str) -> String {
    if words.trim().is_empty() { String::new() } else { format!(": {}", words.trim()) }
}

pub(super) fn left() -> Cause {
    Cause::new(Reason::Left, "a person left the agent")
}
