//! Messages on their way out: one at a time, in order, and never twice.

use std::time::Duration;

use jiff::Timestamp;

use crate::step::Step;
use crate::turn::TO_SAVE;
use crate::{
    Action, Delivery, Effect, Event, Message, MessageId, MessageStatus, Phase, PromptBox, Reading, Refusal,
    Relayed, Sender, Session, State, WriteId,
};

pub const MOST_OPEN_MESSAGES: usize = 1000;
/// An idle agent has this long to save a prompt, and more for a long one.
const TO_RECEIVE: Duration = Duration::from_secs(20);
/// At which an agent reads what is typed.
pub const SLOWEST_BYTES_A_SECOND: u64 = 5000;

impl Session {
    /// When the message that awaits its receipt was written, and how long an idle agent has for it.
    pub(crate) fn receipt_timer(&self) -> Option<(Timestamp, Duration)> {
        self.messages_with(MessageStatus::Sent).find_map(|message| {
            let to_read = Duration::from_secs(message.text.len() as u64 / SLOWEST_BYTES_A_SECOND);
            Some((message.delivery.as_ref()?.written_at?, TO_RECEIVE + to_read))
        })
    }
}

impl Step<'_> {
    pub(crate) fn accept(
        &mut self,
        text: String,
        key: Option<String>,
        sender: Sender,
    ) -> Result<&mut Message, Refusal> {
        if self.session.messages.len() >= MOST_OPEN_MESSAGES {
            return Err(Refusal::QueueFull(MOST_OPEN_MESSAGES));
        }
        self.session.prompting.unfinished = None;
        Ok(self.enqueue(text, key, sender))
    }

    /// It was promised, so it has room of its own beyond the limit. Past that too, its sender keeps it.
    pub(crate) fn accept_reply(&mut self, reply: Relayed) -> Result<(), Refusal> {
        if self.session.messages.len() >= 2 * MOST_OPEN_MESSAGES {
            return Err(Refusal::QueueFull(2 * MOST_OPEN_MESSAGES));
        }
        self.session.prompting.unfinished = None;
        self.enqueue(reply.text, reply.key, reply.sender).chain = reply.chain;
        Ok(())
    }

    pub(crate) fn enqueue(&mut self, text: String, key: Option<String>, sender: Sender) -> &mut Message {
        let id = self.session.next_message_id();
        self.session.counters.messages += 1;
        let number = self.session.counters.messages;
        self.log(Event::Message {
            id: id.clone(),
            status: MessageStatus::Queued,
            detail: sender.purpose().map(str::to_owned),
        });
        self.session.messages.push_mut(Message { key, ..Message::queued(id, number, sender, text, self.now) })
    }

    pub(crate) fn unsend(&mut self, id: MessageId) -> Result<(), Refusal> {
        let Some(message) = self.session.messages.iter_mut().find(|message| message.id == id) else {
            return Err(Refusal::NotQueued(id));
        };
        match message.status {
            MessageStatus::Queued => {
                self.move_messages(|message| message.id == id, MessageStatus::Cancelled, Some("withdrawn"));
            }
            MessageStatus::Unconfirmed => message.dismissed = true,
            MessageStatus::Failed => message.is_unanswered = false,
            status => return Err(Refusal::AlreadyOut(id, status)),
        }
        Ok(())
    }

    pub(crate) fn can_write(&self) -> bool {
        self.session.run.phase == Phase::Live
            && self.session.run.doubt.is_none()
            && !self.session.is_out_of_sight()
    }

    pub(crate) fn deliver(&mut self) {
        let (session, run) = (&self.session, &self.session.run);
        let at_rest = [(State::Idle, Reading::Idle), (State::Alive, Reading::Alive)];
        let ready = at_rest.contains(&(session.status.state, run.evidence.reading))
            && run.prompt_box == PromptBox::Clear
            && run.typed_at.is_none()
            && run.obstacle.is_none()
            && run.control.is_none()
            && (session.prompting.pause_from.is_none() || session.prompting.held.is_some())
            && !run.unsaved_work
            && !run.suspended
            && run.foreign_prompt_seen.is_none()
            && !self.turn_is_open()
            && session.in_flight().is_none();
        let Some(next) = session.next_message().filter(|_| ready) else { return };
        // Someone may have opened the conversation since the last look, and a prompt would fork it.
        if !self.has_probed {
            return self.act(Effect::Probe);
        }

        // A second try on the same run keeps its id, so the holder would catch a first that did go out.
        let (id, earlier_try) = (next.id.clone(), next.delivery.as_ref().map(|delivery| delivery.write));
        let write = earlier_try.unwrap_or_else(|| self.next_write());
        // From before the clock was set back, it would pass for a sign that the agent took this message.
        self.session.run.stirred_at.take_if(|at| *at > self.now);
        for message in &mut self.session.messages {
            if message.id == id {
                message.delivery =
                    Some(Delivery { write, written_at: None, ambiguous: false, is_only_unreadable: false });
            } else if message.status == MessageStatus::Unconfirmed {
                // From here on a matching prompt in the history could be the newer message.
                message.delivery = None;
            }
        }
        self.move_messages(|message| message.id == id, MessageStatus::Sent, None);
        self.act(Effect::Write(write, Action::Prompt(id)));
    }

    /// A write may have been lost with the last connection. The holder ignores one that wasn't.
    pub(crate) fn repeat_writes(&mut self) {
        let unwritten = self.session.messages_with(MessageStatus::Sent).find_map(|message| {
            let delivery = message.delivery.as_ref().filter(|delivery| delivery.written_at.is_none())?;
            Some(Effect::Write(delivery.write, Action::Prompt(message.id.clone())))
        });
        if let Some(write) = unwritten.filter(|_| self.session.run.phase == Phase::Live) {
            self.act(write);
        }
        if let Some(control) = &mut self.session.run.control {
            control.offered = false;
        }
    }

    pub(crate) fn note_prompt_written(&mut self, write: WriteId) {
        let deliveries = self.session.messages.iter_mut().filter_map(|message| message.delivery.as_mut());
        for delivery in deliveries.filter(|delivery| delivery.write == write) {
            delivery.written_at = Some(self.now);
            self.session.stall = None;
        }
        let thought_declined =
            |message: &Message| message.status == MessageStatus::Queued && is_try(message, write);
        self.move_messages(thought_declined, MessageStatus::Sent, None);
        if self.session.run.is_plain {
            self.expect_report();
            let is_it = |message: &Message| is_sent(message) && is_try(message, write);
            // No person could find out more than this, so none is asked.
            self.session
                .messages
                .iter_mut()
                .filter(|message| is_it(message))
                .for_each(|message| message.dismissed = true);
            self.move_messages(
                is_it,
                MessageStatus::Unconfirmed,
                Some("it was typed, and a plain program gives no receipt"),
            );
        }
    }

    pub(crate) fn note_prompt_declined(&mut self, write: WriteId) {
        let declined = |message: &Message| {
            message.status == MessageStatus::Sent && is_try(message, write) && !was_written(message)
        };
        self.move_messages(declined, MessageStatus::Queued, Some("the screen changed just before the write"));
    }

    pub(crate) fn note_receipt(&mut self, id: &MessageId, at: Timestamp) {
        let awaited = |message: &Message| {
            &message.id == id && matches!(message.status, MessageStatus::Sent | MessageStatus::Unconfirmed)
        };
        let Some(message) = self.session.messages.iter_mut().find(|message| awaited(message)) else { return };
        let is_again = std::mem::take(&mut message.withdrawn);
        let (sender, queued_at, number) = (message.sender.clone(), message.queued_at, message.number);
        self.move_messages(awaited, MessageStatus::Received, None);
        if sender.is_dogwatch() {
            return self.count_own_prompt(&sender, is_again);
        }
        self.withdraw_own_prompt("another message went first");
        if !self.is_marked_since(at) {
            if matches!(sender, Sender::Person | Sender::Forge) {
                self.reopen_task(queued_at, Some(number));
            }
            self.overtake_mark(queued_at, number);
        }
        if sender == Sender::Person {
            self.note_persons_prompt(self.now);
        }
    }

    /// The agent may have acted on the message that awaits its receipt.
    pub(crate) fn mark_ambiguous(&mut self) {
        for delivery in self.unreceived_deliveries() {
            (delivery.ambiguous, delivery.is_only_unreadable) = (true, false);
        }
    }

    pub(crate) fn note_unreadable_history(&mut self) {
        for delivery in self.unreceived_deliveries().filter(|delivery| !delivery.ambiguous) {
            (delivery.ambiguous, delivery.is_only_unreadable) = (true, true);
        }
    }

    /// The next run begins a new conversation, which surely lacks whatever the unread part held.
    pub(crate) fn forget_unreadable_history(&mut self) {
        for delivery in self.unreceived_deliveries().filter(|delivery| delivery.is_only_unreadable) {
            (delivery.ambiguous, delivery.is_only_unreadable) = (false, false);
        }
    }

    fn unreceived_deliveries(&mut self) -> impl Iterator<Item = &mut Delivery> {
        let sent = self.session.messages.iter_mut().filter(|message| is_sent(message));
        sent.filter_map(|message| message.delivery.as_mut())
    }

    /// An agent that works on a prompt and doesn't save it may be keeping its history out of our sight.
    pub(crate) fn suspect_unsaved_prompt(&mut self) {
        let sent =
            self.session.messages_with(MessageStatus::Sent).find_map(|message| message.delivery.as_ref());
        if let Some(written_at) =
            sent.filter(|sent| !sent.ambiguous || sent.is_only_unreadable).and_then(|sent| sent.written_at)
            && !self.session.run.knows_repeats
            && self.has_run_for(TO_SAVE, written_at, self.session.run.evidence.since)
        {
            self.mark_ambiguous();
        }
    }

    pub(crate) fn give_up_on_receipt(&mut self, idle_since: Timestamp) {
        if let Some((written_at, timeout)) = self.session.receipt_timer()
            && self.has_run_for(timeout, written_at, idle_since)
        {
            let why = "it was written to the agent, but never appeared in the agent's history";
            self.move_messages(is_sent, MessageStatus::Unconfirmed, Some(why));
        }
    }

    /// Time spent stopped isn't work, and only a probe sees a process stop behind a launcher.
    fn has_run_for(&mut self, span: Duration, one: Timestamp, other: Timestamp) -> bool {
        let is_due = !self.session.run.suspended && self.waited_since_both(one, other, span);
        if is_due && !self.has_probed {
            self.act(Effect::Probe);
        }
        is_due && self.has_probed
    }

    /// A message that the ended run's history surely lacks goes out again. Any other never does.
    pub(crate) fn settle_unreceived(&mut self) {
        let ambiguous = |message: &Message| {
            let may_have_acted =
                is_sent(message) && message.delivery.as_ref().is_some_and(|tried| tried.ambiguous);
            may_have_acted
                || (message.withdrawn && (is_sent(message) || message.status == MessageStatus::Queued))
        };
        let why = "the run ended, and the agent's history doesn't settle whether it arrived";
        self.move_messages(ambiguous, MessageStatus::Unconfirmed, Some(why));
        self.move_messages(is_sent, MessageStatus::Queued, Some("the run ended before the agent saved it"));
        let unreceived =
            self.session.messages.iter_mut().filter(|message| message.status != MessageStatus::Received);
        unreceived.for_each(|message| message.delivery = None);
    }

    pub(crate) fn move_messages(
        &mut self,
        which: impl Fn(&Message) -> bool,
        to: MessageStatus,
        detail: Option<&str>,
    ) {
        for place in 0..self.session.messages.len() {
            let message = &self.session.messages[place];
            if !which(message) {
                continue;
            }
            let is_unanswered = to == MessageStatus::Failed && self.session.would_fail_unheard(message);
            self.log(Event::Message {
                id: message.id.clone(),
                status: to,
                detail: detail.map(str::to_owned),
            });
            let message = &mut self.session.messages[place];
            (message.status, message.detail, message.changed_at) = (to, detail.map(str::to_owned), self.now);
            message.is_unanswered = is_unanswered;
        }
    }
}

fn is_sent(message: &Message) -> bool {
    message.status == MessageStatus::Sent
}

fn is_try(message: &Message, write: WriteId) -> bool {
    message.delivery.as_ref().is_some_and(|delivery| delivery.write == write)
}

fn was_written(message: &Message) -> bool {
    message.delivery.as_ref().is_some_and(|delivery| delivery.written_at.is_some())
}
