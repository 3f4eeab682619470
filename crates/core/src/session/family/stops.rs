//! Stops that descendants follow, and the stop at a set time.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Goal, Reason, State};
use crate::session::{Step, lifecycle};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stop {
    at: Timestamp,
    pub reason: Reason,
    /// Only a person undoes it.
    pub is_final: bool,
}

pub(crate) fn enforce_stop_time(step: &mut Step) {
    if !step.session.is_only_watched() && step.session.options.stop_at.is_some_and(|at| step.reached(at)) {
        step.session.options.stop_at = None;
        record_stop(step, Reason::StopAt, true);
        stop_unless_down(step, Reason::StopAt, "the time given with --stop-at has come");
    }
}

/// Before the goal changes. A later stop by an agent doesn't make a person's any less final.
pub(crate) fn record_stop(step: &mut Step, reason: Reason, is_final: bool) {
    let is_final = is_final || step.session.is_stopped_for_good();
    if step.session.family.stop.is_none_or(|earlier| is_final && !earlier.is_final) {
        step.session.family.stop = Some(Stop { at: step.now, reason, is_final });
    }
}

pub(super) fn stop_unless_down(step: &mut Step, reason: Reason, why: &str) {
    if !matches!(step.session.goal(), Goal::Rest(_)) && step.session.status.state != State::Failed {
        lifecycle::set_goal(step, Goal::Rest(reason), reason, why);
        step.session.family.stop.get_or_insert(Stop { at: step.now, reason, is_final: false });
    }
}
