//! Starting the run that follows a handoff.

use super::launch::start_run;
use crate::model::{Effect, Goal, Inspection, Stage};
use crate::session::{Run, Step, handoff};

/// A new daemon inspects again, and so asks again for a brief that it never got.
pub(super) fn prepare_handoff(step: &mut Step, found: &Inspection) {
    match step.session.pending_handoff().is_some_and(|to| to.model.is_some()) {
        true => launch_successor(step, None, found.resumable),
        false => step.act(Effect::Brief),
    }
}

pub(crate) fn note_briefed(step: &mut Step, number: u32, brief: Option<String>) {
    let session = &step.session;
    let is_awaited = session.pending_handoff().is_some_and(|to| to.number == number)
        && session.goal() == Goal::Relaunch
        && session.ended().is_some_and(|ended| ended.stage == Stage::Inspecting);
    if is_awaited {
        launch_successor(step, brief, false);
    }
}

fn launch_successor(step: &mut Step, brief: Option<String>, resumes: bool) {
    let automatic = step.session.fallback_cause().is_some();
    let actor = step.actor.clone();
    handoff::change_agent(step, brief);
    step.actor = actor;
    let session = &mut step.session;
    session.lifecycle.record_goal(Goal::Recover);
    session.family.relaunched_by = None;
    session.recovery.refill_attempts();
    session.wedge.end_escalation();
    let run = Run { resumes, automatic, ..Run::new(session.run.number.next(), step.now) };
    start_run(step, run, None, None);
}
