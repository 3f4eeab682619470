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
    queued_at: Duration,
    first_sent_at: Option<Duration>,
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
}

impl Receipts {
    pub fn has_had(&self, mishap: Mishap) -> bool {
        self.mishaps.contains_key(&mishap)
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
        let (queued_at, first_sent_at) = before.map_or((now, None), |it| (it.queued_at, it.first_sent_at));
        let first_sent_at = first_sent_at.or((message.status == MessageStatus::Sent).then_some(now));
        let tracked = Tracked { message: message.clone(), queued_at, first_sent_at };
        seat.receipts.messages.insert(message.id.clone(), tracked);
        if !has_moved {
            return;
        }
        let since_sent = |any_of| first_sent_at.is_some_and(|sent| seat.receipts.has_had_since(sent, any_of));
        let is_true = match message.status {
            MessageStatus::Sent => return self.check_sending(at, message),
            _ if message.sender.is_dogwatch() => true,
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
            MessageStatus::Failed => since_sent(&[Mishap::Death, Mishap::CutShort, Mishap::Rival]),
            MessageStatus::Cancelled => seat.receipts.has_had_since(queued_at, &[Mishap::CalledOff]),
        };
        self.check(at, is_true, &format!("a message is {} only for a true reason", message.status));
    }
}
