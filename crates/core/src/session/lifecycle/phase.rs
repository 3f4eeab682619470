//! Moving a run from one phase to the next.

use crate::model::{Cause, Effect, EndedRun, Event, Goal, Phase, Stage};
use crate::session::{Session, Step, delivery};

impl Session {
    pub(crate) fn ended(&self) -> Option<&EndedRun> {
        match &self.run.phase {
            Phase::Over(ended) => Some(ended),
            Phase::Live | Phase::Ending { .. } => None,
        }
    }
}

/// Effects are implied by the state, so a crash between commit and act loses none.
pub(crate) fn repeat_open_effects(step: &mut Step) {
    match &step.session.run.phase {
        Phase::Live if step.session.run.awaits_launch() => {
            step.session.run.liveness.restart_launch_grace(step.now);
            step.act(Effect::Launch);
        }
        Phase::Live => step.act(Effect::Probe),
        Phase::Ending { .. } | Phase::Over(EndedRun { stage: Stage::Clearing, .. }) => {
            step.act(Effect::Clear)
        }
        Phase::Over(EndedRun { stage: Stage::Inspecting, .. }) => step.act(Effect::Inspect),
        Phase::Over(_) => {}
    }
    if !step.session.run.is_over() {
        delivery::forget_screen(step);
    }
    // Caps aren't kept for a run that is ending, so its pause may be out of date.
    if step.session.run.phase == Phase::Live {
        step.session.run.cap_state().open_effect().into_iter().for_each(|effect| step.act(effect));
    }
}

pub(crate) fn end_run(step: &mut Step, cause: Cause) {
    let run = &step.session.run;
    if run.phase == Phase::Live && !step.session.is_only_watched() && !run.is_shared() {
        step.log(Event::Ending { reason: cause.reason, detail: cause.detail.clone() });
        step.session.run.phase = Phase::Ending { cause, failed_at: None };
        step.act(Effect::Clear);
    }
}

pub(crate) fn give_up(step: &mut Step, cause: Cause) {
    step.log(Event::GaveUp { reason: cause.reason, detail: cause.detail.clone() });
    step.session.lifecycle.goal = Goal::Recover;
    enter_stage(step, Stage::Failed(cause));
}

pub(crate) fn enter_stage(step: &mut Step, stage: Stage) {
    match stage {
        Stage::Clearing => step.act(Effect::Clear),
        Stage::Inspecting => step.act(Effect::Inspect),
        Stage::Stuck { .. }
        | Stage::Waiting { .. }
        | Stage::AwaitingSlot
        | Stage::Resting
        | Stage::Failed(_) => {}
    }
    if let Phase::Over(ended) = &mut step.session.run.phase {
        ended.stage = stage;
    }
}
