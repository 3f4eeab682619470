//! Turns as the agent's own history tells them, and what they mean for the messages in them.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::step::Step;
use crate::wedge::WEDGES;
use crate::{
    Action, Event, Message, MessageId, MessageStatus, Mode, PromptBox, Reading, Saved, Sender, Turn, TurnEnd,
};

/// An agent's history lags behind what it does, but never by this much.
pub(crate) const TO_SAVE: Duration = Duration::from_secs(5);

impl Step<'_> {
    pub(crate) fn note_saved(&mut self, saved: Saved, at: Timestamp) {
        match saved {
            Saved::Receipt(id) => {
                self.open_turn(at);
                self.note_receipt(&id, at);
            }
            Saved::Prompt => {
                self.check_author(at);
                self.call_off_interrupt();
                self.open_turn(at);
                self.mark_ambiguous();
                self.session.run.has_bare_prompt = true;
                self.withdraw_own_prompt("a person went on first");
                if !self.is_marked_since(at) {
                    self.reopen_task(at, None);
                }
                self.note_persons_prompt(at);
                self.person_acted = true;
            }
            Saved::Reply(text) => {
                self.note_served();
                self.note_mark_in_reply(&text);
                self.session.last_reply = Some(start_of(&text));
                let reply: Arc<str> = text.into();
                for message in self.session.messages.iter_mut().filter(|message| message.is_in_turn()) {
                    message.reply = Some(reply.clone());
                }
            }
            Saved::Step { in_tool } => self.note_step(in_tool, at),
            // Nobody can press Esc there, so it is the agent's answer to a signal, and it is about to exit.
            Saved::End(TurnEnd::Interrupted)
                if self.session.spec.mode == Mode::Headless && !self.session.run.interrupted => {}
            Saved::End(end) => self.end_turn(end, at),
            Saved::Withdrawn => {
                let dropped = self.session.in_flight().map(|it| (it.text.clone(), it.has_used_tools));
                let prompting = &mut self.session.prompting;
                prompting.withdrawn_used_tools = matches!(dropped, Some((_, true)));
                prompting.withdrawn = dropped.map(|(text, _)| text);
            }
            Saved::CalledOff => {
                self.withdraw_own_prompt("a person cancelled the continuation");
                self.person_acted = true;
            }
            Saved::Unreadable => self.note_unreadable_history(),
            Saved::TakenUp => self.note_foreign_prompt(),
            Saved::Lost(id) => self.note_lost(&id),
        }
    }

    pub(crate) fn turn_is_open(&self) -> bool {
        matches!(self.session.turn, Turn::Open { .. })
    }

    fn note_step(&mut self, in_tool: bool, at: Timestamp) {
        let is_queued = |prompt: &Message| prompt.status == MessageStatus::Queued;
        let ours = self.session.own_prompt().filter(|prompt| is_queued(prompt));
        if !self.turn_is_open() && ours.is_some_and(|prompt| prompt.sender != Sender::Reorientation) {
            self.settle_received();
            self.take_up_carried_messages();
            self.withdraw_own_prompt("the agent went on by itself");
        }
        if !self.turn_is_open() {
            self.call_off_interrupt();
        }
        if in_tool {
            self.note_served();
            for message in self.session.messages.iter_mut().filter(|message| message.is_in_turn()) {
                message.has_used_tools = true;
            }
        }
        self.move_turn(in_tool, at);
    }

    fn open_turn(&mut self, at: Timestamp) {
        if !self.turn_is_open() {
            self.settle_received();
        }
        self.move_turn(false, at);
    }

    pub(crate) fn move_turn(&mut self, in_tool: bool, saved_at: Timestamp) {
        self.session.has_history = true;
        self.session.turn = Turn::Open { in_tool, moved_at: self.now, saved_at };
        let run = &mut self.session.run;
        (run.obstacle, run.working_past_turn, run.has_bare_prompt) = (None, None, false);
        run.reported_end.take_if(|reported| reported.at < saved_at);
        let prompting = &mut self.session.prompting;
        (prompting.unfinished, prompting.mark_in_reply, prompting.withdrawn) = (None, None, None);
        self.note_progress();
        self.end_stall();
    }

    fn end_turn(&mut self, end: TurnEnd, at: Timestamp) {
        self.end_streak(None);
        let run = &mut self.session.run;
        let is_at_rest = run.evidence.went_idle().is_some() || run.shows_limit_menu;
        let works_on = end == TurnEnd::Completed && !is_at_rest && run.doubt.is_none() && !run.has_gap;
        run.working_past_turn = works_on.then_some(at);
        let is_unasked = end == TurnEnd::Interrupted && !run.interrupted;
        (run.unsaved_work, run.interrupted, run.has_bare_prompt) = (false, false, false);
        run.reported_end = None;
        let over = Turn::Over(end.clone());
        // A turn whose prompt couldn't be read was never seen to open, and may end just as the last one did.
        if std::mem::replace(&mut self.session.turn, over.clone()) == over
            && !self.session.has_ambiguous_message()
        {
            return;
        }
        self.session.run.unasked_interrupt_at = is_unasked.then_some(at);
        self.log(Event::Turn(end.clone()));
        self.restart_watch();
        match end {
            TurnEnd::Completed => self.note_success(),
            TurnEnd::Interrupted => {}
            TurnEnd::Failed { fault, detail, until } => self.note_failure(fault, &detail, until, at),
        }
    }

    fn note_success(&mut self) {
        // A receipt would have done this, had the prompt's record been readable.
        if self.session.has_ambiguous_message() {
            self.withdraw_own_prompt("another message went first");
        }
        self.note_served();
        self.restore_health(WEDGES);
        let session = &mut self.session;
        (session.escalation, session.prompting.continues, session.prompting.nudged) = (None, 0, false);
        session.marking.iter_mut().for_each(|marking| marking.is_overtaken = false);
        self.take_mark_from_reply();
    }

    /// The model won't know of the prompt, but its tools may have run.
    fn note_lost(&mut self, id: &MessageId) {
        let lost = |message: &Message| &message.id == id && message.is_in_turn();
        let why = Some("the agent saved it, but its history has since lost it");
        let Some(text) = self.session.messages.iter().find(|message| lost(message)).map(|it| it.text.clone())
        else {
            return;
        };
        // A continuation has a message's own words if the agent had dropped that.
        let is_its_source = |message: &Message| {
            message.status == MessageStatus::Received && !message.sender.is_dogwatch() && message.text == text
        };
        // Otherwise the turn that our prompt was about is still there, and gets another.
        if self.session.messages.iter().any(is_its_source) {
            self.move_messages(is_its_source, MessageStatus::Unconfirmed, why);
            self.session.turn = Turn::None;
        }
        self.move_messages(lost, MessageStatus::Failed, why);
    }

    /// Messages are settled only once the agent is idle too, since a hook can send it back to work.
    pub(crate) fn wind_up_turn(&mut self) {
        let run = &self.session.run;
        match run.evidence.reading {
            _ if run.doubt.is_some() => {}
            Reading::Idle => self.wind_up_idle(),
            Reading::Waiting(_) if run.obstacle.is_some() => self.settle_received(),
            Reading::Working | Reading::Mixed | Reading::Waiting(_) => self.suspect_unsaved_prompt(),
            Reading::Alive | Reading::Unclear(_) => {}
        }
    }

    fn wind_up_idle(&mut self) {
        let run = &self.session.run;
        let idle_since = run.evidence.since;
        if run.interrupted && run.prompt_box == PromptBox::Returned {
            self.erase_returned_prompt();
            self.close_withdrawn_turn();
            self.follow_up_interrupt(true);
        } else if let Turn::Open { moved_at, .. } = self.session.turn
            && !self.session.run.suspended
            && !self.may_have_handed_prompt_back()
            && self.waited_since_both(idle_since, moved_at, TO_SAVE)
        {
            self.close_withdrawn_turn();
            self.lose_track_of_prompt();
        }
        // The text in the box is known as ours only while its message is open.
        let erases = self.session.run.control.as_ref().is_some_and(|control| control.action == Action::Erase);
        if !self.turn_is_open() && !erases {
            self.follow_up_interrupt(self.session.prompting.withdrawn.is_some());
            self.settle_received();
            self.session.run.interrupted &= self.session.in_flight().is_some();
        }
        self.give_up_on_receipt(idle_since);
    }

    /// Only its screen can tell. Text in the box is known as ours only while the message is open.
    pub(crate) fn may_have_handed_prompt_back(&self) -> bool {
        let run = &self.session.run;
        run.interrupted && run.prompt_box == PromptBox::Unseen && !run.is_driven_by_protocol()
    }

    /// An interrupt before the model's first byte leaves no mark in the history.
    pub(crate) fn close_withdrawn_turn(&mut self) {
        if self.turn_is_open() {
            let end = self.take_unsaved_end();
            self.end_turn(end, self.now);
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
        self.move_messages(Message::is_in_turn, status, detail.as_deref());
    }
}

/// Every listing reads the whole of each session, so it keeps no more than this.
fn start_of(reply: &str) -> String {
    const LONGEST: usize = 1000;
    match reply.split_at(reply.floor_char_boundary(LONGEST)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}…"),
    }
}
