//! The open messages, and what is being written to the run.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::control::Control;
use super::requests::Request;
use super::unsent::Resubmission;
use crate::model::{Action, Message, PromptBox, WriteId};
use crate::session::{Run, Session, StoredRun, StoredSession};

/// How many ids of each kind a session has given out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    pub messages: u64,
    pub requests: u64,
    pub writes: u64,
}

/// A session's open messages, and the numbers that it has given out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SessionDelivery {
    /// The open messages, oldest first. The store keeps them apart.
    pub(super) messages: Vec<Message>,
    pub(super) counters: Counters,
}

impl SessionDelivery {
    pub(crate) fn restore(stored: &StoredSession, messages: Vec<Message>) -> Self {
        Self { messages, counters: stored.counters }
    }

    pub(crate) fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(crate) fn next_write(&mut self) -> WriteId {
        self.counters.writes += 1;
        WriteId(self.counters.writes)
    }

    pub(crate) fn skip_writes_up_to(&mut self, write: WriteId) {
        self.counters.writes = self.counters.writes.max(write.0);
    }

    pub(crate) fn drop_closed_messages(&mut self) {
        self.messages.retain(Message::is_open);
    }

    pub(crate) fn note_reply(&mut self, reply: Arc<str>) {
        self.in_turn().for_each(|message| message.reply = Some(reply.clone()));
    }

    pub(crate) fn note_tool_use(&mut self) {
        self.in_turn().for_each(|message| message.has_used_tools = true);
    }

    /// Those of the open turn that aren't dogwatch's own are left for the next turn to answer.
    pub(crate) fn carry_over_others_messages(&mut self) {
        self.in_turn().for_each(|message| message.carried_over = !message.sender.is_dogwatch());
    }

    fn in_turn(&mut self) -> impl Iterator<Item = &mut Message> {
        self.messages.iter_mut().filter(|message| message.is_in_turn())
    }
}

impl Session {
    pub fn messages(&self) -> &[Message] {
        &self.delivery.messages
    }

    pub fn counters(&self) -> Counters {
        self.delivery.counters
    }
}

/// What is being written to one run, and what its prompt box holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RunDelivery {
    pub(super) prompt_box: PromptBox,
    pub(super) request: Option<Request>,
    /// When its last request went, if the state that is shown is still that request's.
    pub(super) request_closed_at: Option<Timestamp>,
    pub(super) control: Option<Control>,
    /// We interrupted this turn, so a prompt that it hands back is ours to clear.
    pub(super) interrupted: bool,
    /// A copy of that prompt, so that its text is still known as ours if the message is closed meanwhile.
    pub(super) being_erased: Option<Box<Message>>,
    /// A person's text was in its prompt box, which hasn't been seen empty since.
    pub(super) had_draft: bool,
    /// When a draft left its box, or a message was typed into a plain program. It has only said idle since.
    pub(super) typed_at: Option<Timestamp>,
    pub(super) resubmission: Option<Resubmission>,
    /// When the agent last turned to anything but idleness.
    pub(super) active_at: Option<Timestamp>,
}

impl RunDelivery {
    pub(crate) fn new() -> Self {
        Self {
            prompt_box: PromptBox::Unseen,
            request: None,
            request_closed_at: None,
            control: None,
            interrupted: false,
            being_erased: None,
            had_draft: false,
            typed_at: None,
            resubmission: None,
            active_at: None,
        }
    }

    pub(crate) fn restore(stored: &StoredRun) -> Self {
        Self {
            prompt_box: stored.prompt_box,
            request: stored.request.clone(),
            request_closed_at: stored.request_closed_at,
            control: stored.control.clone(),
            interrupted: stored.interrupted,
            being_erased: stored.being_erased.clone(),
            had_draft: stored.had_draft,
            typed_at: stored.typed_at,
            resubmission: stored.resubmission,
            active_at: stored.stirred_at,
        }
    }

    pub(crate) fn note_written(&mut self, write: WriteId) {
        self.control.take_if(|control| control.write == write);
    }

    /// Our interrupt has had its effect, if it was going to have one.
    pub(crate) fn end_interrupt(&mut self) {
        self.interrupted = false;
    }

    pub(crate) fn cancel_interrupt(&mut self) {
        self.end_interrupt();
        self.control.take_if(|control| control.action == Action::Interrupt);
    }

    pub(crate) fn cancel_unoffered_control(&mut self) {
        self.control.take_if(|control| !control.offered);
    }

    /// The agent no longer calls itself idle, so it has begun on whatever was typed.
    pub(crate) fn note_not_idle(&mut self) {
        self.typed_at = None;
    }

    pub(crate) fn note_verdict(&mut self) {
        self.request_closed_at = None;
    }

    pub(crate) fn note_run_over(&mut self) {
        (self.request, self.control) = (None, None);
    }
}

impl Run {
    pub fn prompt_box(&self) -> PromptBox {
        self.delivery.prompt_box
    }

    pub fn request(&self) -> Option<&Request> {
        self.delivery.request.as_ref()
    }

    pub(crate) fn request_closed_at(&self) -> Option<Timestamp> {
        self.delivery.request_closed_at
    }

    pub fn control(&self) -> Option<&Control> {
        self.delivery.control.as_ref()
    }

    pub fn interrupted(&self) -> bool {
        self.delivery.interrupted
    }

    pub(crate) fn being_erased(&self) -> Option<&Message> {
        self.delivery.being_erased.as_deref()
    }

    pub(crate) fn had_draft(&self) -> bool {
        self.delivery.had_draft
    }

    pub(crate) fn typed_at(&self) -> Option<Timestamp> {
        self.delivery.typed_at
    }

    pub(crate) fn resubmission(&self) -> Option<Resubmission> {
        self.delivery.resubmission
    }

    pub(crate) fn active_at(&self) -> Option<Timestamp> {
        self.delivery.active_at
    }
}
