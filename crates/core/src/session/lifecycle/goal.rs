//! What is to follow the current run.

use super::phase::{end_run, enter_stage, repeat_open_effects};
use crate::model::{Cause, EndedRun, Event, Goal, Mutation, Phase, Reason, Stage, broken};
use crate::session::{Session, Step, delivery};

impl Session {
    /// No other run is to follow this one for now.
    pub fn is_to_rest(&self) -> bool {
        matches!(self.lifecycle.goal, Goal::Rest(_) | Goal::Sleep)
    }

    /// It has no process, and a message wouldn't bring one.
    pub fn is_left_down(&self) -> bool {
        let is_barred = |ended: &EndedRun| match ended.stage {
            Stage::Failed(_) => true,
            Stage::Waiting { guard } => guard.is_some() && !ended.admitted,
            Stage::Clearing
            | Stage::Inspecting
            | Stage::Stuck { .. }
            | Stage::AwaitingSlot
            | Stage::Resting => false,
        };
        matches!(self.lifecycle.goal, Goal::Rest(_))
            || matches!(&self.run.phase, Phase::Over(ended) if is_barred(ended))
    }

    /// No process of its own is left or on its way.
    pub fn is_settled(&self) -> bool {
        match &self.run.phase {
            Phase::Live | Phase::Ending { .. } => false,
            Phase::Over(after) => !matches!(after.stage, Stage::Clearing | Stage::Inspecting),
        }
    }
}

pub(crate) fn set_auto(step: &mut Step, on: bool) {
    if std::mem::replace(&mut step.session.lifecycle.auto, on) != on {
        step.log(Event::Auto { on });
    }
    if on {
        step.restore_health(&[Reason::RecordsLost]);
    }
}

/// On this machine, wherever the session was before.
pub(crate) fn set_goal(step: &mut Step, goal: Goal, reason: Reason, why: &str) {
    (step.session.lifecycle.goal, step.session.host) = (goal, step.host.id.clone());
    if matches!(goal, Goal::Rest(_)) {
        step.session.work.clear_unfinished();
    }
    if step.session.is_only_watched() {
        delivery::withdraw_own_prompt(step, "the session was stopped");
    }
    // The last inspection may have been spent on the goal before, as it is while a brief is written.
    let is_inspecting = step.session.ended().is_some_and(|ended| ended.stage == Stage::Inspecting);
    if step.session.is_unstarted() || (is_inspecting && !broken(Mutation::InspectOnce)) {
        enter_stage(step, Stage::Inspecting);
    } else if step.session.is_settled() {
        enter_stage(step, if step.session.is_only_watched() { Stage::Resting } else { Stage::Clearing });
    } else if step.session.status.reason == Some(Reason::Remote) && step.session.run.phase != Phase::Live {
        repeat_open_effects(step);
    } else {
        end_run(step, Cause::new(reason, why));
    }
}
