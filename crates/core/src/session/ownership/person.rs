//! Whether a session calls for a person.

use crate::model::{EndedRun, Guard, MessageStatus, Phase, Stage, State};
use crate::session::Session;

impl Session {
    /// Whoever has taken over its conversation or its directory knows of its end.
    pub(crate) fn is_left_dead(&self) -> bool {
        let Phase::Over(EndedRun { stage: Stage::Waiting { guard }, .. }) = &self.run.phase else {
            return false;
        };
        match self.lane {
            Some(_) => self.is_dead_with_asks(),
            None => self.is_left_down() && !matches!(guard, Some(Guard::OpenElsewhere | Guard::Superseded)),
        }
    }

    /// Whether only a person can get it going again.
    pub fn state_needs_person(&self) -> bool {
        let is_left_wedged =
            self.status.state == State::Wedged && self.run.wedge().is_some_and(|wedge| wedge.guard.is_some());
        matches!(self.status.state, State::NeedsInput | State::Failed)
            || self.status.overdue
            || is_left_wedged
            || (self.status.state == State::Dead && self.is_left_dead() && self.owed_work().is_some())
    }

    pub fn needs_person(&self) -> bool {
        self.state_needs_person()
            || self.reported_stall().is_some()
            || self.unanswered().next().is_some()
            || self.unfinished().is_some()
            || self.calls_for_person().is_some()
            || !self.tracking().calls.is_empty()
            || self.tool_loop().is_some()
            || self.messages_with(MessageStatus::Unconfirmed).next().is_some()
    }
}
