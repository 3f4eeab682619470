//! Holding the ledger up to the model's history: once, in order, or else for a true reason.

use std::collections::BTreeMap;
use std::time::Duration;

use dogwatch_core::{Message, MessageId, MessageStatus, Sender};

use crate::night::Night;
use crate::transcript::Transcript;

#[derive(Default)]
pub struct Receipts {
    pub messages: BTreeMap<MessageId, Tracked>,
    mishaps: BTreeMap<Mishap, Duration>,
}

pub struct Tracked {
    pub message: Message,
    pub queued_at: Duration,
    first_sent_at: Option<Duration>,
    was_received: bool,
}

/// What can truly keep a message from its answer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mishap {
    Death,
    Swallowed,
    /// A turn was refused or interrupted.
    CutShort,
    Rival,
    CalledOff,
    /// The fate of a prompt was unknown, which is itself held up to the truth.
    Unconfirmed,
    /// A person typed a prompt of their own.
    Overtaken,
    HolderLost,
    HandedOff,
}

/// A person is owed its answer. A brief stands for their earlier messages.
pub fn is_theirs(message: &Message) -> bool {
    matches!(message.sender, Sender::Person | Sender::Handoff)
}

impl Receipts {
    pub fn has_had(&self, mishap: Mishap) -> bool {
        self.mishaps.contains_key(&mishap)
    }

    pub fn last_had(&self, mishap: Mishap) -> Option<Duration> {
        self.mishaps.get(&mishap).copied()
    }

    /// Every other status is held up to the truth as it is given.
    pub fn has_open_message(&self) -> bool {
        self.messages.values().any(|it| is_theirs(&it.message) && it.message.is_on_its_way())
    }

    pub fn has_undelivered_message(&self) -> bool {
        let waits = |message: &Message| matches!(message.status, MessageStatus::Queued | MessageStatus::Sent);
        self.messages.values().any(|it| is_theirs(&it.message) && waits(&it.message))
    }

    /// Whether the last message to go out is unconfirmed. A person has been told so, and must look.
    pub fn ends_unconfirmed(&self) -> bool {
        // A command without a turn leaves the work as it was.
        let counts = |it: &&Tracked| {
            !it.message.is_command || it.was_received || it.message.status == MessageStatus::Unconfirmed
        };
        let newest = self.messages.values().filter(counts).max_by_key(|it| it.first_sent_at);
        newest.is_some_and(|it| it.message.status == MessageStatus::Unconfirmed)
    }

    pub fn has_person_acted_since_sending(&self, message: &Message) -> bool {
        self.has_had_since_sending(message, &[Mishap::CalledOff, Mishap::Overtaken])
    }

    pub fn has_had_since_sending(&self, message: &Message, any_of: &[Mishap]) -> bool {
        self.messages[&message.id].first_sent_at.is_some_and(|sent| self.has_had_since(sent, any_of))
    }

    fn has_had_since(&self, time: Duration, any_of: &[Mishap]) -> bool {
        any_of.iter().any(|mishap| self.mishaps.get(mishap).is_some_and(|at| *at >= time))
    }
}

impl Night {
    pub fn note_mishap(&mut self, at: usize, mishap: Mishap) {
        self.seats[at].receipts.mishaps.insert(mishap, self.clock.awake);
    }

    pub fn check_place_in_history(&mut self, at: usize, id: &MessageId) {
        let seat = &self.seats[at];
        let place = |id| {
            let message = &seat.receipts.messages[id].message;
            (message.sender == Sender::Person).then_some(message.number)
        };
        let history = &seat.transcript.history;
        let is_new = !history.contains(id);
        let is_in_order = place(id).is_none() || history.iter().all(|earlier| place(earlier) <= place(id));
        self.check(at, is_new, "no message is doubled");
        self.check(at, is_in_order, "messages arrive in order");
    }

    pub fn check_ledger(&mut self, at: usize, message: &Message) {
        let (now, seat) = (self.clock.awake, &mut self.seats[at]);
        let before = seat.receipts.messages.remove(&message.id);
        let has_moved = before.as_ref().is_none_or(|before| before.message.status != message.status);
        let was_received =
            message.status == MessageStatus::Received || before.as_ref().is_some_and(|it| it.was_received);
        let (queued_at, first_sent_at) = before.map_or((now, None), |it| (it.queued_at, it.first_sent_at));
        let first_sent_at = first_sent_at.or((message.status == MessageStatus::Sent).then_some(now));
        let tracked = Tracked { message: message.clone(), queued_at, first_sent_at, was_received };
        seat.receipts.messages.insert(message.id.clone(), tracked);
        if !has_moved {
            return;
        }
        let seat = &self.seats[at];
        let since_sent =
            |any_of: &[Mishap]| first_sent_at.is_some_and(|sent| seat.receipts.has_had_since(sent, any_of));
        let is_true = match message.status {
            MessageStatus::Sent => return self.check_sending(at, message),
            _ if message.is_command
                && let Some(is_true) = self.is_true_of_command(at, message) =>
            {
                is_true
            }
            _ if message.sender.is_dogwatch() && message.status != MessageStatus::Unconfirmed => true,
            MessageStatus::Queued => !seat.transcript.history.contains(&message.id),
            MessageStatus::Received => {
                let Transcript { history, withdrawn, .. } = &seat.transcript;
                history.iter().chain(withdrawn).any(|id| *id == message.id)
            }
            MessageStatus::Answered => {
                seat.transcript.history.contains(&message.id)
                    && seat.transcript.has_completed_a_turn_after(&message.id)
            }
            MessageStatus::Unconfirmed => {
                since_sent(&[Mishap::Death, Mishap::Swallowed])
                    || seat.transcript.garbled.contains(&message.id)
            }
            MessageStatus::Failed => {
                let is_another_persons = |id: &MessageId| {
                    *id != message.id && seat.receipts.messages[id].message.sender == Sender::Person
                };
                let is_left = self.bars_prompt(at)
                    || seat.awaits_repair().is_some()
                    || seat.tally.parked_at.is_some()
                    || since_sent(&[Mishap::Unconfirmed])
                    || seat.transcript.history.last().is_some_and(is_another_persons)
                    || seat.receipts.has_person_acted_since_sending(message);
                since_sent(&[Mishap::Rival]) || (since_sent(&[Mishap::Death, Mishap::CutShort]) && is_left)
            }
            MessageStatus::Cancelled => {
                let is_for_one_agent = message.is_command || message.sender == Sender::Handoff;
                seat.receipts.has_had_since(queued_at, &[Mishap::CalledOff])
                    || (is_for_one_agent && seat.receipts.last_had(Mishap::HandedOff) == Some(now))
            }
        };
        self.check(at, is_true, &format!("a message is {} only for a true reason", message.status));
    }
}
