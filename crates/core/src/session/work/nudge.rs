//! Nudging an `--until-done` agent that has stopped without marking its task.

use std::time::Duration;

use super::prompts::{leave_unprompted, review_own_prompt};
use super::wording;
use crate::model::{Guard, Policy, Sender, State, Turn, TurnEnd, WorkStatus};
use crate::session::{Session, Step, delivery};

impl Session {
    pub(crate) fn is_due_a_nudge(&self) -> bool {
        self.status.state == State::Idle && self.lacks_a_nudge()
    }

    pub(crate) fn lacks_a_nudge(&self) -> bool {
        self.options.until_done
            && !self.is_only_watched()
            && self.work.task == WorkStatus::InProgress
            && *self.turn() == Turn::Over(TurnEnd::Completed)
            && !self.work.prompting.nudged
            && !self.has_message_to_take()
            && self.own_prompt().is_none()
    }

    /// Work in the background wakes the agent when it ends, so it gets as long as a tool does.
    pub(crate) fn pause_before_nudge(&self, policy: &Policy) -> Duration {
        if self.run.has_background_work() {
            policy.tool_wedge_after
        } else {
            policy.pause_after(self.work.prompting.nudges)
        }
    }
}

pub(crate) fn nudge(step: &mut Step) {
    if !step.session.is_due_a_nudge() {
        return;
    }
    if step.session.work.prompting.nudges >= step.policy.max_nudges {
        step.session.work.prompting.nudged = true;
        leave_unprompted(step, Guard::NudgeCap);
    } else if step.elapsed(step.session.status.since, step.session.pause_before_nudge(step.policy)) {
        step.session.work.prompting.nudged = true;
        delivery::enqueue(step, wording::nudge(), None, Sender::Nudge);
        review_own_prompt(step);
    }
}
