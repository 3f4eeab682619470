//! The phases of a run, from live to over.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::goal::Goal;
use crate::model::{Cause, Effect, Event, Guard, Reason};
use crate::session::recovery::ProgramWait;
use crate::session::{Session, Step, delivery};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Live,
    /// dogwatch is ending it.
    Ending {
        cause: Cause,
        /// When the last try failed, if no other is under way.
        failed_at: Option<Timestamp>,
    },
    Over(EndedRun),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EndedRun {
    pub cause: Cause,
    pub at: Timestamp,
    /// When it was last known to live, if its end was only discovered at `at`.
    #[serde(default)]
    pub last_alive: Option<Timestamp>,
    pub stage: Stage,
    /// Why the conversation may not be free.
    pub doubt: Option<Cause>,
    /// Another process has had the conversation, so it is no longer ours to resume unasked.
    pub taken_over: bool,
    #[serde(default)]
    pub superseded: bool,
    /// When the newest other session was created, if that lay ahead because the clock had been set back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub newest_peer: Option<Timestamp>,
    /// It has passed the guards, and waits only for its pause or its turn.
    #[serde(default)]
    pub admitted: bool,
    /// It was only watched, so its tools were left alone. They are ended before another run starts.
    #[serde(default)]
    pub has_leftovers: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program_wait: Option<ProgramWait>,
}

/// The way from the end of one run to the start of the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Clearing,
    Inspecting,
    /// Clearing or inspecting didn't settle it, and will be tried again.
    Stuck {
        tried_at: Timestamp,
    },
    /// For the backoff to pass, or for a guard to lift.
    Waiting {
        guard: Option<Guard>,
    },
    /// For room in the pool.
    AwaitingSlot,
    Resting,
    Failed(Cause),
}

impl EndedRun {
    pub(crate) fn new(cause: Cause, at: Timestamp, stage: Stage) -> Self {
        let taken_over = cause.reason == Reason::OpenElsewhere;
        Self {
            cause,
            at,
            last_alive: None,
            stage,
            doubt: None,
            taken_over,
            superseded: false,
            newest_peer: None,
            admitted: false,
            has_leftovers: false,
            program_wait: None,
        }
    }
}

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
