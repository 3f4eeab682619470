//! Probes, and the doubts that they raise. A doubt is never a death.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ending::{RECENT, discover_end};
use super::state::CheckIn;
use crate::model::{Cause, Effect, Occupancy, Presence, Probe, Reading, Reason, Turn, after, retry_pause};
use crate::session::{Step, lifecycle, wedge};

/// A reason not to trust what the run's sources last said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub cause: Cause,
    pub since: Timestamp,
    pub probed_at: Timestamp,
    pub progress: u64,
    pub progressed_at: Timestamp,
}

pub(crate) fn note_probe(step: &mut Step, probe: Probe) {
    step.has_probed = true;
    wedge::compare_progress(step, probe.progress);
    if let Some(missing) = &probe.folder_missing {
        step.degrade(Cause::new(Reason::FolderMissing, missing));
    }
    let doubt = match (&probe.agent, &probe.holder) {
        (Presence::Rebooted, _) | (_, Presence::Rebooted) => {
            let cause = Cause::new(Reason::Rebooted, "the host has booted since the launch");
            return discover_end(step, cause, &probe.occupancy);
        }
        (Presence::Gone, _) => {
            let cause = Cause::new(Reason::ProcessGone, "the agent's process no longer exists");
            return discover_end(step, cause, &probe.occupancy);
        }
        (Presence::Unknown(why), _) if step.session.run.was_found() && step.session.run.agent.is_none() => {
            Some(Cause::new(Reason::NoEvidence, why))
        }
        (Presence::Alive, Presence::Gone) if step.session.run.external.is_some() => {
            Some(Cause::new(Reason::PaneGone, "the agent is alive, but its pane is gone"))
        }
        (Presence::Unknown(error), _) => Some(Cause::new(Reason::ProbeFailed, error)),
        (Presence::Alive, Presence::Gone) => {
            Some(Cause::new(Reason::HolderGone, "the agent is alive, but its holder is gone"))
        }
        (Presence::Alive, Presence::Alive | Presence::Unknown(_)) => {
            let missing = probe.folder_missing.map(|detail| Cause::new(Reason::FolderMissing, detail));
            let silent = probe.silence.map(|detail| Cause::new(Reason::ProbeFailed, detail));
            missing.or(silent).or_else(|| check_rival(step, &probe.occupancy))
        }
    };
    let tools = if may_work_through_tools(step) { probe.progress.tools } else { 0 };
    let (now, progress) = (step.now, probe.progress.output.wrapping_add(tools));
    let run = &mut step.session.run;
    if let (None, CheckIn::Unvetted(at)) = (&doubt, run.liveness.check_in) {
        run.liveness.check_in = CheckIn::Vetted(at);
    }

    let known = run.liveness.doubt.take();
    run.liveness.doubt = doubt.map(|cause| Doubt {
        cause,
        since: known.as_ref().map_or(now, |known| known.since),
        progress,
        progressed_at: known
            .filter(|known| known.progress == progress)
            .map_or(now, |known| known.progressed_at),
        probed_at: now,
    });
}

/// Otherwise its other processes are servers that tick over, which would keep a lost run for ever.
fn may_work_through_tools(step: &Step) -> bool {
    let (session, run) = (&step.session, &step.session.run);
    match *session.turn() {
        Turn::Open { in_tool, .. } => in_tool,
        Turn::None | Turn::Over(_) if session.has_ambiguous_message() || run.liveness.has_background_work => {
            true
        }
        // A hook or a subagent can outlast the turn.
        Turn::None | Turn::Over(_) => {
            let since = run.liveness.doubt.as_ref().map_or(step.now, |doubt| doubt.since);
            run.checked_in().is_some() && step.now < after(since, step.policy.wedge_after)
        }
    }
}

/// Two live processes on one conversation. Ours gives way if it came second and has done nothing.
fn check_rival(step: &mut Step, occupancy: &Occupancy) -> Option<Cause> {
    let rival = occupancy.rival.as_ref()?;
    let cause = Cause::new(Reason::OpenElsewhere, format!("process {} has the conversation open", rival.pid));
    let came_second = step.session.run.agent.as_ref().is_some_and(|ours| rival.started <= ours.started);
    if came_second && !step.session.run.is_vetted() && !step.session.run.was_found() {
        lifecycle::end_run(step, cause.clone());
    }
    Some(cause)
}

/// The timers of a live run.
pub(crate) fn check_run_timers(step: &mut Step) {
    let run = &step.session.run;
    if let Some(doubt) = run.liveness.doubt.clone() {
        follow_up_doubt(step, &doubt);
    } else if run.checked_in().is_none()
        && !matches!(run.liveness.evidence.reading, Reading::Waiting(_))
        && !run.cap_state().is_paused()
        && step.waited(run.liveness.grace_from, step.policy.launch_grace)
    {
        let cause = Cause::new(Reason::NoCheckIn, "the agent didn't check in within watch.launch_grace");
        step.degrade(cause.clone());
        lifecycle::end_run(step, cause);
    }
}

fn follow_up_doubt(step: &mut Step, doubt: &Doubt) {
    let is_out_of_reach =
        matches!(doubt.cause.reason, Reason::HolderGone | Reason::PaneGone | Reason::FolderMissing);
    if is_out_of_reach && !step.session.is_only_watched() {
        // Nobody can prompt it again, so it is of use only until its turn stops moving.
        let timeout = match step.session.turn() {
            Turn::Open { .. } => step.session.timeout(step.policy),
            // The history can't tell of this turn, so it may be in a tool.
            Turn::None | Turn::Over(_) if step.session.has_ambiguous_message() => {
                step.policy.tool_wedge_after
            }
            Turn::None | Turn::Over(_) => RECENT.min(step.policy.wedge_after),
        };
        // Judged by what a probe saw, not by the clock: time without a look shows no stall.
        if step.has_probed && step.now >= after(step.watched_from(doubt.progressed_at), timeout) {
            return lifecycle::end_run(step, doubt.cause.clone());
        }
    }
    if step.elapsed(doubt.probed_at, retry_pause(doubt.since, doubt.probed_at)) {
        step.act(Effect::Probe);
    }
}
