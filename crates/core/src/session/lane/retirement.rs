//! A lane that its caller removes or reboots. That is committed at once, and done when its run is over.

use serde::{Deserialize, Serialize};

use super::asks::cut_lane;
use crate::model::{Actor, SessionId};
use crate::session::{Session, Step};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retirement {
    pub by: Actor,
    /// The lane that takes its place in a reboot. So far only its launch settings exist.
    pub successor: Option<SessionId>,
}

impl Session {
    pub fn retirement(&self) -> Option<&Retirement> {
        self.lane.as_ref()?.retirement.as_ref()
    }

    pub fn successor(&self) -> Option<&SessionId> {
        self.retirement()?.successor.as_ref()
    }
}

pub(crate) fn retire_lane(step: &mut Step, successor: Option<SessionId>) {
    if let Some(lane) = &mut step.session.lane {
        lane.retirement = Some(Retirement { by: step.actor.clone(), successor });
        cut_lane(step);
    }
}

/// A stop during a reboot means that no process is to follow.
pub(crate) fn call_off_successor(step: &mut Step) {
    if let Some(retirement) = step.session.lane.as_mut().and_then(|lane| lane.retirement.as_mut()) {
        retirement.successor = None;
    }
}
