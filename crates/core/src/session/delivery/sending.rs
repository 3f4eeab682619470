//! Writing messages to the agent: one at a time, in order, and never twice.

use std::time::Duration;

use jiff::Timestamp;

use super::prompt_box::note_typed_text;
use super::queue::move_messages;
use crate::model::{
    Action, Ambiguity, Delivery, Effect, Message, MessageStatus, Mutation, Phase, PromptBox, Reading, State,
    WriteId, broken,
};
use crate::session::{Session, Step};

/// An idle agent has this long to save a prompt, and more for a long one.
const TO_RECEIVE: Duration = Duration::from_secs(20);
/// At which an agent reads what is typed.
pub const SLOWEST_BYTES_A_SECOND: u64 = 5000;
/// An agent's history lags behind what it does, but never by this much.
pub(crate) const TO_SAVE: Duration = Duration::from_secs(5);

impl Session {
    /// When the message that awaits its receipt was written, and how long an idle agent has for it.
    pub(crate) fn receipt_timer(&self) -> Option<(Timestamp, Duration)> {
        self.messages_with(MessageStatus::Sent).find_map(|message| {
            let to_read = Duration::from_secs(message.text.len() as u64 / SLOWEST_BYTES_A_SECOND);
            Some((message.delivery.as_ref()?.written_at?, TO_RECEIVE + to_read))
        })
    }

    pub(crate) fn can_write(&self) -> bool {
        self.run.phase == Phase::Live && self.run.doubt().is_none() && !self.has_no_reachable_terminal()
    }

    /// Why an idle agent isn't getting its next message.
    pub(crate) fn hold(&self) -> Option<&'static str> {
        let run = &self.run;
        if !matches!(self.status.state, State::Idle | State::Alive) || self.next_message().is_none() {
            None
        } else if self.has_no_reachable_terminal() {
            Some("it is in no tmux pane, so nothing can be typed into it")
        } else if run.is_suspended() {
            Some("messages are held while it is suspended")
        } else if matches!(run.delivery.prompt_box, PromptBox::Draft | PromptBox::Returned)
            && run.delivery.control.is_none()
        {
            Some("messages are held until the text in its prompt box is sent or cleared")
        } else {
            None
        }
    }
}

pub(crate) fn deliver(step: &mut Step) {
    let (session, run) = (&step.session, &step.session.run);
    let at_rest = [(State::Idle, Reading::Idle), (State::Alive, Reading::Alive)];
    let ready = at_rest.contains(&(session.status.state, run.evidence().reading))
        && run.delivery.prompt_box == PromptBox::Clear
        && run.delivery.typed_at.is_none()
        && run.obstacle().is_none()
        && run.delivery.control.is_none()
        && (session.prompting().pause_from.is_none() || session.prompting().held.is_some())
        && !run.unsaved_work()
        && !run.is_suspended()
        && run.foreign_prompt_seen().is_none()
        && !step.session.turn_is_open()
        && session.in_flight().is_none();
    let Some(next) = session.next_message().filter(|_| ready) else { return };
    // Someone may have opened the conversation since the last look, and a prompt would fork it.
    if !step.has_probed && !broken(Mutation::PromptWithoutProbe) {
        return step.act(Effect::Probe);
    }

    // A second try on the same run keeps its id, so the holder would catch a first that did go out.
    let (id, earlier_try) = (next.id.clone(), next.delivery.as_ref().map(|delivery| delivery.write));
    let write = earlier_try.unwrap_or_else(|| step.session.delivery.next_write());
    // From before the clock was set back, it would pass for a sign that the agent took this message.
    step.session.run.delivery.active_at.take_if(|at| *at > step.now);
    for message in &mut step.session.delivery.messages {
        if message.id == id {
            message.delivery = Some(Delivery { write, written_at: None, ambiguity: None });
        } else if message.status == MessageStatus::Unconfirmed {
            // From here on a matching prompt in the history could be the newer message.
            message.delivery = None;
        }
    }
    move_messages(step, |message| message.id == id, MessageStatus::Sent, None);
    step.act(Effect::Write(write, Action::Prompt(id)));
}

/// A write may have been lost with the last connection. The holder ignores one that wasn't.
pub(crate) fn repeat_writes(step: &mut Step) {
    let unwritten = step.session.messages_with(MessageStatus::Sent).find_map(|message| {
        let delivery = message.delivery.as_ref().filter(|delivery| delivery.written_at.is_none())?;
        Some(Effect::Write(delivery.write, Action::Prompt(message.id.clone())))
    });
    if let Some(write) = unwritten.filter(|_| step.session.run.phase == Phase::Live) {
        step.act(write);
    }
    if let Some(control) = &mut step.session.run.delivery.control {
        control.offered = false;
    }
}

pub(crate) fn note_prompt_written(step: &mut Step, write: WriteId) {
    let deliveries =
        step.session.delivery.messages.iter_mut().filter_map(|message| message.delivery.as_mut());
    for delivery in deliveries.filter(|delivery| delivery.write == write) {
        delivery.written_at = Some(step.now);
        step.session.ownership.end_stall();
    }
    let thought_declined =
        |message: &Message| message.status == MessageStatus::Queued && is_try(message, write);
    move_messages(step, thought_declined, MessageStatus::Sent, None);
    if step.session.run.capabilities.is_plain {
        note_typed_text(step);
        let is_it = |message: &Message| is_sent(message) && is_try(message, write);
        // No person could find out more than this, so none is asked.
        step.session
            .delivery
            .messages
            .iter_mut()
            .filter(|message| is_it(message))
            .for_each(|message| message.dismissed = true);
        move_messages(
            step,
            is_it,
            MessageStatus::Unconfirmed,
            Some("it was typed, and a plain program gives no receipt"),
        );
    }
}

pub(crate) fn note_prompt_declined(step: &mut Step, write: WriteId) {
    let declined = |message: &Message| {
        message.status == MessageStatus::Sent && is_try(message, write) && !was_written(message)
    };
    move_messages(step, declined, MessageStatus::Queued, Some("the screen changed just before the write"));
}

/// The agent may have acted on the message that awaits its receipt.
pub(crate) fn mark_ambiguous(step: &mut Step) {
    for delivery in unreceived_deliveries(&mut step.session) {
        delivery.ambiguity = Some(Ambiguity::MayHaveActed);
    }
}

pub(crate) fn note_unreadable_history(step: &mut Step) {
    for delivery in unreceived_deliveries(&mut step.session) {
        delivery.ambiguity.get_or_insert(Ambiguity::Unreadable);
    }
}

/// The next run begins a new conversation, which surely lacks whatever the unread part held.
pub(crate) fn forget_unreadable_history(step: &mut Step) {
    for delivery in unreceived_deliveries(&mut step.session) {
        delivery.ambiguity.take_if(|why| *why == Ambiguity::Unreadable);
    }
}

fn unreceived_deliveries(session: &mut Session) -> impl Iterator<Item = &mut Delivery> {
    let sent = session.delivery.messages.iter_mut().filter(|message| is_sent(message));
    sent.filter_map(|message| message.delivery.as_mut())
}

/// An agent that works on a prompt and doesn't save it may be keeping its history out of our sight.
pub(crate) fn suspect_unsaved_prompt(step: &mut Step) {
    let sent = step.session.messages_with(MessageStatus::Sent).find_map(|message| message.delivery.as_ref());
    if let Some(written_at) =
        sent.filter(|sent| sent.ambiguity != Some(Ambiguity::MayHaveActed)).and_then(|sent| sent.written_at)
        && !step.session.run.capabilities.knows_repeats
        && has_run_for(step, TO_SAVE, written_at, step.session.run.evidence().since)
    {
        mark_ambiguous(step);
    }
}

pub(crate) fn give_up_on_receipt(step: &mut Step, idle_since: Timestamp) {
    if let Some((written_at, timeout)) = step.session.receipt_timer()
        && has_run_for(step, timeout, written_at, idle_since)
    {
        let why = match step.session.running_command() {
            Some(_) => "the command was written to the agent, which showed no sign of running it",
            None => "it was written to the agent, but never appeared in the agent's history",
        };
        let status = if broken(Mutation::ResendUnconfirmed) {
            MessageStatus::Queued
        } else {
            MessageStatus::Unconfirmed
        };
        move_messages(step, is_sent, status, Some(why));
    }
}

/// Time spent stopped isn't work, and only a probe sees a process stop behind a launcher.
fn has_run_for(step: &mut Step, span: Duration, one: Timestamp, other: Timestamp) -> bool {
    let is_due = !step.session.run.is_suspended() && step.waited_since_both(one, other, span);
    if is_due && !step.has_probed {
        step.act(Effect::Probe);
    }
    is_due && step.has_probed
}

/// A message that the ended run's history surely lacks goes out again. Any other never does.
pub(crate) fn settle_unreceived(step: &mut Step) {
    let ambiguous = |message: &Message| {
        let may_have_acted =
            is_sent(message) && message.delivery.as_ref().is_some_and(|tried| tried.ambiguity.is_some());
        let was_withdrawn =
            message.withdrawn && (is_sent(message) || message.status == MessageStatus::Queued);
        (may_have_acted && !broken(Mutation::ResendAmbiguous))
            || (was_withdrawn && !broken(Mutation::ResendWithdrawn))
    };
    let why = "the run ended, and the agent's history doesn't settle whether it arrived";
    move_messages(step, ambiguous, MessageStatus::Unconfirmed, Some(why));
    move_messages(step, is_sent, MessageStatus::Queued, Some("the run ended before the agent saved it"));
    let unreceived =
        step.session.delivery.messages.iter_mut().filter(|message| message.status != MessageStatus::Received);
    unreceived.for_each(|message| message.delivery = None);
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
