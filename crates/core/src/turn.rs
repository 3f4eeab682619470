//! Turns as the agent's own history tells them, and what they mean for the messages in them.

use std::sync::Arc;
use std::time::Duration;

use crate::step::Step;
use crate::{
    Cause, Event, Fault, Goal, Message, MessageStatus, Obstacle, PromptBox, Reading, Reason, Saved, Sender,
    State, Turn, TurnEnd,
};

/// An agent that stays idle this long with a turn open in its history has dropped that turn.
const TO_SAVE: Duration = Duration::from_secs(5);

impl Step<'_> {
    pub(crate) fn note_saved(&mut self, saved: Saved) {
        match saved {
            Saved::Receipt(id) => {
                self.open_turn();
                self.note_receipt(&id);
            }
            Saved::Prompt => {
                self.open_turn();
                self.mark_ambiguous();
                self.withdraw_reorientation("a person went on first");
            }
            Saved::Reply(text) => {
                let reply: Arc<str> = text.into();
                for message in self.session.messages.iter_mut().filter(|message| in_turn(message)) {
                    message.reply = Some(reply.clone());
                }
            }
            Saved::Step { in_tool } => self.session.turn = Turn::Open { in_tool, moved_at: self.now },
            Saved::End(end) => self.end_turn(end),
            Saved::Unreadable => self.mark_ambiguous(),
        }
    }

    pub(crate) fn turn_is_open(&self) -> bool {
        matches!(self.session.turn, Turn::Open { .. })
    }

    fn open_turn(&mut self) {
        if !self.turn_is_open() {
            self.settle_received();
        }
        self.session.has_history = true;
        self.session.turn = Turn::Open { in_tool: false, moved_at: self.now };
        self.session.run.obstacle = None;
    }

    fn end_turn(&mut self, end: TurnEnd) {
        self.session.run.unsaved_work = false;
        self.session.run.interrupted = false;
        self.session.run.obstacle = obstacle(&end);
        let end_again = Turn::Over(end.clone());
        if self.session.turn != end_again {
            self.session.turn = end_again;
            self.log(Event::Turn(end));
        }
    }

    /// Messages are settled only once the agent is idle too, since a hook can send it back to work.
    pub(crate) fn wind_up_turn(&mut self) {
        let run = &self.session.run;
        if matches!(run.evidence.reading, Reading::Waiting(_)) && run.obstacle.is_some() {
            return self.settle_received();
        }
        if run.evidence.reading != Reading::Idle || run.doubt.is_some() {
            return;
        }
        let idle_since = run.evidence.since;
        if run.interrupted && run.prompt_box == PromptBox::Returned {
            self.erase_returned_prompt();
            self.close_withdrawn_turn();
        } else if let Turn::Open { moved_at, .. } = self.session.turn
            && self.elapsed(idle_since.max(moved_at), TO_SAVE)
        {
            self.close_withdrawn_turn();
        }
        if !self.turn_is_open() {
            self.settle_received();
        }
        self.give_up_on_receipt(idle_since);
    }

    pub(crate) fn idle_since_history_moved(&self) -> bool {
        let session = &self.session;
        matches!(session.turn, Turn::Open { moved_at, .. } if moved_at < session.status.since)
            && session.status.state == State::Idle
            && session.run.evidence.reading == Reading::Idle
    }

    /// An interrupt before the model's first byte leaves no mark in the history.
    pub(crate) fn close_withdrawn_turn(&mut self) {
        if self.turn_is_open() {
            self.end_turn(TurnEnd::Interrupted);
        }
    }

    pub(crate) fn settle_received(&mut self) {
        let (status, detail) = match &self.session.turn {
            Turn::Over(TurnEnd::Completed) => (MessageStatus::Answered, None),
            Turn::Over(TurnEnd::Failed { detail, .. }) => (MessageStatus::Failed, Some(detail.clone())),
            Turn::Over(TurnEnd::Interrupted) | Turn::Open { .. } | Turn::None => {
                (MessageStatus::Cancelled, Some("its turn was interrupted".to_owned()))
            }
        };
        self.move_messages(in_turn, status, detail.as_deref());
    }

    /// The run's processes are gone and its history has been read to the end.
    pub(crate) fn settle_ledger_of_ended_run(&mut self, ended: &Cause) {
        self.settle_unreceived();
        if !self.turn_is_open() {
            return self.settle_received();
        }
        self.session.turn = Turn::None;
        if matches!(self.session.goal, Goal::Rest(_)) {
            return self.move_messages(in_turn, MessageStatus::Cancelled, Some("the session was stopped"));
        }
        for message in self.session.messages.iter_mut().filter(|message| in_turn(message)) {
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

fn in_turn(message: &Message) -> bool {
    message.status == MessageStatus::Received && !message.carried_over
}

fn is_waiting_reorientation(message: &Message) -> bool {
    message.sender == Sender::Reorientation
        && matches!(message.status, MessageStatus::Queued | MessageStatus::Sent)
}

fn obstacle(end: &TurnEnd) -> Option<Obstacle> {
    let TurnEnd::Failed { fault, detail, until } = end else { return None };
    let reason = match fault {
        Fault::Login => Reason::Login,
        Fault::Billing => Reason::Billing,
        Fault::UsageLimit => Reason::UsageLimit,
        Fault::Other => return None,
    };
    Some(Obstacle { cause: Cause::new(reason, detail), until: *until })
}

/// Holds none of the agent's own output, which is untrusted.
fn reorientation(ended: &Cause) -> String {
    let what_happened = match ended.reason {
        Reason::Requested => "a person restarted it",
        Reason::Rebooted => "the machine restarted",
        _ => "it ended unexpectedly",
    };
    format!(
        "[dogwatch] Your process was cut off in the middle of a turn: {what_happened}. The conversation has been \
         resumed. Any command that was running has been ended, and may or may not have taken effect. Before you \
         act, find out what is already done and what is still pending. Then carry on with the task."
    )
}
