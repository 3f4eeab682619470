//! Waiting for an agent's program to come back, as it does after an upgrade. That uses up no attempts.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::step::Step;
use crate::{Cause, Event, Goal, Phase, Reason, Session, Stage, as_typed};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissingProgram {
    pub detail: String,
    /// On the session's `PATH`, so another environment may have it.
    pub is_looked_up: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramWait {
    pub(crate) program: MissingProgram,
    pub(crate) since: Timestamp,
}

impl Session {
    /// What a run that is due is waiting for.
    pub(crate) fn missing_program(&self) -> Option<&MissingProgram> {
        let Phase::Over(ended) = &self.run.phase else { return None };
        let wait = ended.program_wait.as_ref().filter(|_| matches!(self.goal, Goal::Recover | Goal::Wake));
        wait.map(|wait| &wait.program)
    }
}

impl Step<'_> {
    /// `earlier` is what the last inspection left.
    pub(crate) fn wait_for_program(&mut self, program: MissingProgram, earlier: Option<ProgramWait>) {
        // Whoever asked is there to read why. Nor is a program that has never run likely to turn up.
        if self.session.goal == Goal::Relaunch || self.session.is_unstarted() {
            let name = as_typed(&self.session.name);
            let cure =
                format!(". If it has moved, `dogwatch resume {name} --refresh-env` uses this shell's PATH");
            let cure = if program.is_looked_up && self.session.lane.is_none() { &cure } else { "" };
            return self.give_up(Cause::new(Reason::LaunchFailed, program.detail + cure));
        }
        if earlier.is_none() {
            self.log(Event::Notice { detail: format!("waiting for its program: {}", program.detail) });
        }
        let since = earlier.map_or(self.now, |earlier| earlier.since);
        if let Phase::Over(ended) = &mut self.session.run.phase {
            ended.program_wait = Some(ProgramWait { program, since });
        }
        self.enter(Stage::Stuck { tried_at: self.now });
    }
}
