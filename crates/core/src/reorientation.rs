//! Whether the end of a run cut a turn, and the one prompt that follows if it did.

use std::time::Duration;

use jiff::Timestamp;

use crate::step::{Step, after};
use crate::{Activity, Cause, Goal, Message, MessageStatus, Mode, Reason, Sender, Source, Turn};

/// Every agent works on for a moment after its last words. For longer, it has a hook or a subagent.
const TO_WIND_DOWN: Duration = Duration::from_secs(1);

impl Step<'_> {
    /// Corrects the history's account of the turn by what the agent was doing at the end.
    pub(crate) fn note_last_activity(&mut self, ended_at: Timestamp) {
        let (session, run) = (&self.session, &self.session.run);
        // Only in a terminal can a person take a prompt back without a mark in the history.
        let idle_from = run.evidence.went_idle().filter(|_| session.spec.mode == Mode::Terminal);
        // Otherwise the turn may have just completed, with its last words not yet saved.
        let no_hook_ended_it = run.evidence.activity(Source::Hooks) == Some(Activity::Working);
        let idle_from = idle_from.filter(|&idle| no_hook_ended_it || ended_at >= after(idle, TO_WIND_DOWN));
        let worked_on = run.working_past_turn.is_some_and(|since| ended_at >= after(since, TO_WIND_DOWN));
        match session.turn {
            Turn::Open { saved_at, .. } if idle_from.is_some_and(|idle| saved_at <= idle) => {
                self.close_withdrawn_turn()
            }
            Turn::Over(_) if worked_on && run.doubt.is_none() => self.move_turn(false, ended_at),
            Turn::None | Turn::Open { .. } | Turn::Over(_) => {}
        }
    }

    /// The run's processes are gone and its history has been read to the end.
    pub(crate) fn settle_ledger_of_ended_run(&mut self, ended: &Cause) {
        self.settle_unreceived();
        let resting = matches!(self.session.goal, Goal::Rest(_));
        if resting {
            self.withdraw_reorientation("the session was stopped");
        }
        if self.session.run.interrupted {
            self.close_withdrawn_turn();
        }
        if !self.turn_is_open() {
            return self.settle_received();
        }
        self.session.turn = Turn::None;
        if resting {
            return self.move_messages(
                Message::is_in_turn,
                MessageStatus::Cancelled,
                Some("the session was stopped"),
            );
        }
        for message in self.session.messages.iter_mut().filter(|message| message.is_in_turn()) {
            message.carried_over = true;
        }
        if !self.session.messages.iter().any(is_waiting_reorientation) {
            self.enqueue(reorientation(ended), None, Sender::Reorientation);
        }
    }

    pub(crate) fn withdraw_reorientation(&mut self, why: &str) {
        let queued = |message: &Message| is_waiting_reorientation(message) && !message.is_in_flight();
        self.move_messages(queued, MessageStatus::Cancelled, Some(why));
    }

    /// With no re-orientation prompt to come, a cut turn will never be answered.
    pub(crate) fn abandon_carried_messages(&mut self) {
        if !self.session.messages.iter().any(is_waiting_reorientation) {
            let carried =
                |message: &Message| message.status == MessageStatus::Received && message.carried_over;
            self.move_messages(
                carried,
                MessageStatus::Failed,
                Some("its turn was cut and not taken up again"),
            );
        }
    }
}

fn is_waiting_reorientation(message: &Message) -> bool {
    message.sender == Sender::Reorientation
        && matches!(message.status, MessageStatus::Queued | MessageStatus::Sent)
}

/// Holds none of the agent's own output, which is untrusted.
fn reorientation(ended: &Cause) -> String {
    let what_happened = match ended.reason {
        Reason::Requested => "it was restarted on request",
        Reason::Rebooted => "the machine restarted",
        _ => "it ended unexpectedly",
    };
    format!(
        "[dogwatch] Your process was cut off in the middle of a turn: {what_happened}. The conversation has been \
         resumed. Any command that was running has been ended, and may or may not have taken effect. Before you \
         act, find out what is already done and what is still pending. Then carry on with the task."
    )
}
