//! How an external run ended. Nothing records that, so it is judged by what the run leaves behind.

use std::time::Duration;

use super::ending::{discover_end, left};
use crate::model::{
    CLOCK_SLACK, Cause, ExitEvidence, ExitMarker, Occupancy, Reason, State, Terminal, Turn, after,
};
use crate::session::{Step, history};

/// A terminal notes a read only once in eight seconds.
const AFTER_A_KEY: Duration = Duration::from_secs(10);

pub(crate) fn note_vanished(step: &mut Step, evidence: &ExitEvidence) {
    // A prompt that a person took back leaves its turn open in the history.
    let status = &step.session.status;
    if let Turn::Open { saved_at, .. } = *step.session.turn()
        && status.state == State::Idle
        && saved_at <= status.since
        && step.session.run.is_vetted()
    {
        history::close_withdrawn_turn(step);
    }
    let cause = judge_exit_evidence(step, evidence);
    discover_end(step, cause, &evidence.occupancy);
}

/// Its process lives on in another conversation.
pub(crate) fn note_let_go(step: &mut Step) {
    step.session.run.adoption.note_let_go();
    discover_end(step, Cause::new(Reason::Left, "the agent closed the conversation"), &Occupancy::default());
}

/// Ctrl-D leaves the same files as SIGTERM. The keys of the turn's own prompt don't count.
fn was_left_by_a_key(step: &Step, evidence: &ExitEvidence) -> bool {
    let is_fresh =
        |key| after(step.session.status.since, CLOCK_SLACK) < key && step.now < after(key, AFTER_A_KEY);
    !step.was_away && evidence.terminal == Terminal::Open && evidence.last_key.is_some_and(is_fresh)
}

fn judge_exit_evidence(step: &Step, evidence: &ExitEvidence) -> Cause {
    let saw_hang_up = !step.was_away && evidence.terminal != Terminal::Open;
    let has_crashed = match evidence.exit_marker {
        ExitMarker::CleanExit => return left(),
        ExitMarker::None => false,
        ExitMarker::OfCrash => true,
        ExitMarker::OfCrashOrHangUp if step.session.run.is_shared() => true,
        ExitMarker::OfCrashOrHangUp => !saw_hang_up && !step.session.is_managed_elsewhere(),
    };
    let was_closed = saw_hang_up && evidence.terminal == Terminal::Closed;
    // Whoever adopts a session wants it to outlast a shutdown, at which an agent leaves in good order.
    let is_kept = !step.session.is_only_watched();
    let gone = |detail| Cause::new(Reason::ProcessGone, detail);
    if evidence.has_rebooted && (has_crashed || is_kept || step.session.turn_is_open()) {
        Cause::new(Reason::Rebooted, "the host has booted since the launch")
    } else if has_crashed {
        gone("the agent's process is gone, and it didn't clean up after itself")
    } else if step.session.run.checked_in().is_none() {
        Cause::new(Reason::LaunchFailed, "the agent ended before it was ready; its pane may show why")
    } else if step.session.turn_is_open() && !was_closed && !was_left_by_a_key(step, evidence) {
        gone("the agent's process is gone, in the middle of a turn")
    } else if is_kept && saw_hang_up && evidence.terminal == Terminal::Lost {
        gone("the agent's terminal was lost")
    } else {
        left()
    }
}
