//! Waiting for an agent's program to come back, as it does after an upgrade. That uses up no attempts.

use crate::model::{Cause, Event, Goal, MissingProgram, Phase, ProgramWait, Reason, Stage, as_typed};
use crate::session::{Session, Step, lifecycle};

impl Session {
    /// What a run that is due is waiting for.
    pub(crate) fn missing_program(&self) -> Option<&MissingProgram> {
        let Phase::Over(ended) = &self.run.phase else { return None };
        let wait = ended.program_wait.as_ref().filter(|_| matches!(self.goal(), Goal::Recover | Goal::Wake));
        wait.map(|wait| &wait.program)
    }
}

/// `earlier` is what the last inspection left.
pub(super) fn wait_for_program(step: &mut Step, program: MissingProgram, earlier: Option<ProgramWait>) {
    // Whoever asked is there to read why. Nor is a program that has never run likely to turn up.
    if step.session.goal() == Goal::Relaunch || step.session.is_unstarted() {
        let name = as_typed(&step.session.name);
        let cure =
            format!(". If it has moved, `dogwatch resume {name} --refresh-env` uses this shell's PATH");
        let cure = if program.is_looked_up && step.session.lane.is_none() { &cure } else { "" };
        return lifecycle::give_up(step, Cause::new(Reason::LaunchFailed, program.detail + cure));
    }
    if earlier.is_none() {
        step.log(Event::Notice { detail: format!("waiting for its program: {}", program.detail) });
    }
    let since = earlier.map_or(step.now, |earlier| earlier.since);
    if let Phase::Over(ended) = &mut step.session.run.phase {
        ended.program_wait = Some(ProgramWait { program, since });
    }
    lifecycle::enter_stage(step, Stage::Stuck { tried_at: step.now });
}
