//! A session's open messages, and their changes of status.

use crate::model::{
    Event, Message, MessageId, MessageStatus, Mutation, Refusal, Relayed, Sender, Turn, TurnEnd, broken,
};
use crate::session::{Session, Step};

pub const MOST_OPEN_MESSAGES: usize = 1000;

impl Session {
    pub fn next_message_id(&self) -> MessageId {
        MessageId(format!("{}-{}", self.id.short(), self.delivery.counters.messages + 1))
    }

    pub fn messages_with(&self, status: MessageStatus) -> impl DoubleEndedIterator<Item = &Message> {
        self.delivery.messages.iter().filter(move |message| message.status == status)
    }

    /// Without dogwatch's own prompts.
    pub fn queued(&self) -> usize {
        self.messages_with(MessageStatus::Queued).filter(|next| !next.sender.is_dogwatch()).count()
    }

    /// The message that a driver should look for in the agent's history.
    pub fn awaiting_receipt(&self) -> Option<&Message> {
        let sent = self.messages_with(MessageStatus::Sent).next();
        sent.or_else(|| self.messages_with(MessageStatus::Unconfirmed).rfind(|late| late.delivery.is_some()))
    }

    pub(crate) fn has_ambiguous_message(&self) -> bool {
        self.messages_with(MessageStatus::Sent)
            .filter_map(|sent| sent.delivery.as_ref())
            .any(|tried| tried.ambiguity.is_some())
    }

    /// The newest message whose turn is not over.
    pub fn in_flight(&self) -> Option<&Message> {
        self.delivery
            .messages
            .iter()
            .filter(|message| message.is_in_flight())
            .max_by_key(|message| message.number)
    }

    /// A cut turn is taken up before anything else, and a nudge comes after everything.
    pub fn next_message(&self) -> Option<&Message> {
        let place = |message: &&Message| match message.sender {
            Sender::Reorientation | Sender::Continuation | Sender::Handoff => (0, message.number),
            Sender::Person | Sender::Session(_) | Sender::Team(_) | Sender::Forge | Sender::Job => {
                (1, message.number)
            }
            Sender::Nudge => (2, message.number),
        };
        let is_free = |message: &&Message| !message.sender.is_dogwatch() || self.prompting().held.is_none();
        self.messages_with(MessageStatus::Queued).filter(is_free).min_by_key(place)
    }

    /// The message that the agent may have handed back into its prompt box.
    pub fn returnable(&self) -> Option<&Message> {
        self.in_flight()
            .or_else(|| self.messages_with(MessageStatus::Queued).find(|message| message.withdrawn))
            .or(self.run.delivery.being_erased.as_deref())
    }

    /// A message is in its turn, or is about to go out.
    pub fn has_work_coming(&self) -> bool {
        let is_nudged_soon = self.is_due_a_nudge() && !self.run.has_background_work();
        self.in_flight().is_some()
            || is_nudged_soon
            || (self.next_message().is_some() && self.hold().is_none())
    }

    /// The turn that was cut is to be taken up by another agent.
    pub fn awaits_brief(&self) -> bool {
        let waits = |it: &Message| matches!(it.status, MessageStatus::Queued | MessageStatus::Sent);
        self.delivery.messages.iter().any(|message| message.sender == Sender::Handoff && waits(message))
    }

    /// Queued, or sent and not yet saved.
    pub(crate) fn own_prompt(&self) -> Option<&Message> {
        let waits =
            |message: &&Message| matches!(message.status, MessageStatus::Queued | MessageStatus::Sent);
        self.delivery.messages.iter().filter(waits).find(|message| message.sender.is_dogwatch())
    }
}

pub(crate) fn accept<'s>(
    step: &'s mut Step,
    text: String,
    key: Option<String>,
    sender: Sender,
) -> Result<&'s mut Message, Refusal> {
    check_room(&step.session)?;
    step.session.work.clear_unfinished();
    Ok(enqueue(step, text, key, sender))
}

/// Most commands start no turn, so work that was left unfinished stays so until one does.
pub(crate) fn accept_command(step: &mut Step, text: String, key: Option<String>) -> Result<(), Refusal> {
    check_room(&step.session)?;
    enqueue(step, text, key, Sender::Person).is_command = true;
    Ok(())
}

fn check_room(session: &Session) -> Result<(), Refusal> {
    if session.delivery.messages.len() >= MOST_OPEN_MESSAGES {
        return Err(Refusal::QueueFull(MOST_OPEN_MESSAGES));
    }
    Ok(())
}

/// It was promised, so it has room of its own beyond the limit. Past that too, its sender keeps it.
pub(crate) fn accept_reply(step: &mut Step, reply: Relayed) -> Result<(), Refusal> {
    if step.session.delivery.messages.len() >= 2 * MOST_OPEN_MESSAGES {
        return Err(Refusal::QueueFull(2 * MOST_OPEN_MESSAGES));
    }
    step.session.work.clear_unfinished();
    enqueue(step, reply.text, reply.key, reply.sender).chain = reply.chain;
    Ok(())
}

pub(crate) fn enqueue<'s>(
    step: &'s mut Step,
    text: String,
    key: Option<String>,
    sender: Sender,
) -> &'s mut Message {
    let id = step.session.next_message_id();
    step.session.delivery.counters.messages += 1;
    let number = step.session.delivery.counters.messages;
    step.log(Event::Message {
        id: id.clone(),
        status: MessageStatus::Queued,
        detail: sender.purpose().map(str::to_owned),
    });
    step.session
        .delivery
        .messages
        .push_mut(Message { key, ..Message::queued(id, number, sender, text, step.now) })
}

pub(crate) fn unsend(step: &mut Step, id: MessageId) -> Result<(), Refusal> {
    let Some(message) = step.session.delivery.messages.iter_mut().find(|message| message.id == id) else {
        return Err(Refusal::NotQueued(id));
    };
    match message.status {
        MessageStatus::Queued => {
            move_messages(step, |message| message.id == id, MessageStatus::Cancelled, Some("withdrawn"));
        }
        MessageStatus::Unconfirmed => message.dismissed = true,
        MessageStatus::Failed => message.is_unanswered = false,
        status => return Err(Refusal::AlreadyOut(id, status)),
    }
    Ok(())
}

pub(crate) fn move_messages(
    step: &mut Step,
    which: impl Fn(&Message) -> bool,
    to: MessageStatus,
    detail: Option<&str>,
) {
    for place in 0..step.session.delivery.messages.len() {
        let message = &step.session.delivery.messages[place];
        if !which(message) {
            continue;
        }
        let is_unanswered = to == MessageStatus::Failed && step.session.would_fail_unheard(message);
        step.log(Event::Message { id: message.id.clone(), status: to, detail: detail.map(str::to_owned) });
        let message = &mut step.session.delivery.messages[place];
        (message.status, message.detail, message.changed_at) = (to, detail.map(str::to_owned), step.now);
        message.is_unanswered = is_unanswered && !broken(Mutation::FailSilently);
    }
}

pub(crate) fn settle_received(step: &mut Step) {
    let (status, detail) = match step.session.turn() {
        Turn::Over(TurnEnd::Completed) => (MessageStatus::Answered, None),
        Turn::Over(TurnEnd::Failed { detail, .. }) => (MessageStatus::Failed, Some(detail.clone())),
        Turn::Over(TurnEnd::Interrupted) | Turn::Open { .. } | Turn::None => {
            (MessageStatus::Cancelled, Some("its turn was interrupted".to_owned()))
        }
    };
    move_messages(step, Message::is_in_turn, status, detail.as_deref());
}

pub(crate) fn carry_messages_over(step: &mut Step) {
    for message in step.session.delivery.messages.iter_mut().filter(|message| message.is_in_turn()) {
        message.carried_over = true;
    }
}

pub(crate) fn take_up_carried_messages(step: &mut Step) {
    step.session.delivery.messages.iter_mut().for_each(|message| message.carried_over = false);
}

pub(crate) fn withdraw_own_prompt(step: &mut Step, why: &str) {
    let queued = |message: &Message| message.sender.is_dogwatch() && message.status == MessageStatus::Queued;
    move_messages(step, queued, MessageStatus::Cancelled, Some(why));
}

/// For a message that our interrupt took out of the conversation.
pub(crate) fn queue_again(step: &mut Step, number: u64) {
    let is_it = |message: &Message| message.number == number;
    let why = "the interrupt withdrew it from the conversation, so it goes out again";
    move_messages(step, is_it, MessageStatus::Queued, Some(why));
    for message in step.session.delivery.messages.iter_mut().filter(|message| is_it(message)) {
        (message.delivery, message.withdrawn) = (None, true);
    }
}

/// The message as it was, if this receipt was awaited.
pub(crate) fn receive(step: &mut Step, id: &MessageId) -> Option<Message> {
    let awaited = |message: &Message| {
        &message.id == id && matches!(message.status, MessageStatus::Sent | MessageStatus::Unconfirmed)
    };
    let message = step.session.delivery.messages.iter_mut().find(|message| awaited(message))?;
    let before = message.clone();
    message.withdrawn = false;
    move_messages(step, awaited, MessageStatus::Received, None);
    Some(before)
}
