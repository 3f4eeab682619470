//! The conversation, and how the run differs from what was saved of it.

use jiff::Timestamp;

use super::glance::Glance;
use super::unsaved::ReportedEnd;
use crate::model::{ConversationId, Turn};
use crate::session::{Run, Session, StoredRun, StoredSession};

impl Session {
    pub(crate) fn turn_is_open(&self) -> bool {
        matches!(self.history.turn, Turn::Open { .. })
    }
}

/// A session's conversation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SessionHistory {
    pub(super) conversation: Option<ConversationId>,
    /// The conversation that its own is to begin as a copy of.
    pub(super) forks: Option<ConversationId>,
    /// The conversation has been seen to hold a prompt, so it must never start again empty.
    pub(super) has_history: bool,
    pub(super) turn: Turn,
    /// As the agent last named it.
    pub(super) model: Option<String>,
    /// The start of the model's newest text.
    pub(super) last_reply: Option<String>,
    pub(super) glance: Glance,
}

impl SessionHistory {
    pub(crate) fn new() -> Self {
        Self {
            conversation: None,
            forks: None,
            has_history: false,
            turn: Turn::None,
            model: None,
            last_reply: None,
            glance: Glance::default(),
        }
    }

    pub(crate) fn restore(stored: &StoredSession) -> Self {
        Self {
            conversation: stored.conversation.clone(),
            forks: stored.forks.clone(),
            has_history: stored.has_history,
            turn: stored.turn.clone(),
            model: stored.model.clone(),
            last_reply: stored.last_reply.clone(),
            glance: stored.glance.clone(),
        }
    }

    /// For a session that has not run yet.
    pub(crate) fn take_over(&mut self, conversation: Option<ConversationId>) {
        (self.has_history, self.conversation) = (conversation.is_some(), conversation);
    }
}

impl Session {
    pub fn conversation(&self) -> Option<&ConversationId> {
        self.history.conversation.as_ref()
    }

    pub fn forks(&self) -> Option<&ConversationId> {
        self.history.forks.as_ref()
    }

    pub fn has_history(&self) -> bool {
        self.history.has_history
    }

    pub fn turn(&self) -> &Turn {
        &self.history.turn
    }

    pub fn model(&self) -> Option<&str> {
        self.history.model.as_deref()
    }

    pub fn last_reply(&self) -> Option<&str> {
        self.history.last_reply.as_deref()
    }

    /// For a new session.
    pub fn with_conversation(mut self, conversation: Option<ConversationId>) -> Self {
        self.history.conversation = conversation;
        self
    }

    /// For a new session, whose conversation is to begin as a copy of `original`.
    pub fn with_fork_of(mut self, original: Option<ConversationId>) -> Self {
        self.history.forks = original;
        self
    }
}

/// How one run differs from what its history says.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RunHistory {
    /// The agent has been at work since its history last ended a turn.
    pub(super) unsaved_work: bool,
    /// Since when it has worked on after its turn completed, without going idle.
    pub(super) working_past_turn: Option<Timestamp>,
    /// Records were lost since its spool last said what it is doing, so it may have gone idle unheard.
    pub(super) has_gap: bool,
    /// When the last turn ended, if by an interrupt that didn't come through dogwatch.
    pub(super) unasked_interrupt_at: Option<Timestamp>,
    /// Since when the history has held a prompt that this run's agent knows nothing of.
    pub(super) foreign_prompt_seen: Option<Timestamp>,
    /// The newest step is a prompt that isn't ours.
    pub(super) has_bare_prompt: bool,
    pub(super) reported_end: Option<ReportedEnd>,
    /// Its process knows more of the conversation than its history does.
    pub(super) has_unsaved_history: bool,
    /// Its conversation is under way, though the agent may have saved nothing under the copy's id yet.
    pub(super) is_in_mended_copy: bool,
}

impl RunHistory {
    pub(crate) fn restore(stored: &StoredRun) -> Self {
        Self {
            unsaved_work: stored.unsaved_work,
            working_past_turn: stored.working_past_turn,
            has_gap: stored.has_gap,
            unasked_interrupt_at: stored.unasked_interrupt_at,
            foreign_prompt_seen: stored.stranger_seen,
            has_bare_prompt: stored.has_bare_prompt,
            reported_end: stored.reported_end.clone(),
            has_unsaved_history: stored.has_unsaved_history,
            is_in_mended_copy: stored.is_in_mended_copy,
        }
    }

    /// Records of the spool were lost.
    pub(crate) fn note_gap(&mut self) {
        (self.has_gap, self.working_past_turn) = (true, None);
    }

    pub(crate) fn close_gap(&mut self) {
        self.has_gap = false;
    }

    pub(crate) fn note_work_begun(&mut self) {
        self.unsaved_work = true;
    }

    /// The history has had its time to tell how that work ended.
    pub(crate) fn stop_awaiting_save(&mut self) {
        self.unsaved_work = false;
    }

    pub(crate) fn note_idle(&mut self) {
        self.working_past_turn = None;
    }

    /// The agent has turned to work, so the prompt in doubt was its own.
    pub(crate) fn clear_foreign_prompt(&mut self) {
        self.foreign_prompt_seen = None;
    }

    pub(crate) fn drop_reported_end(&mut self) {
        self.reported_end = None;
    }
}

impl Run {
    pub(crate) fn unsaved_work(&self) -> bool {
        self.history.unsaved_work
    }

    pub(crate) fn working_past_turn(&self) -> Option<Timestamp> {
        self.history.working_past_turn
    }

    pub(crate) fn has_gap(&self) -> bool {
        self.history.has_gap
    }

    pub(crate) fn unasked_interrupt_at(&self) -> Option<Timestamp> {
        self.history.unasked_interrupt_at
    }

    pub(crate) fn foreign_prompt_seen(&self) -> Option<Timestamp> {
        self.history.foreign_prompt_seen
    }

    pub(crate) fn has_bare_prompt(&self) -> bool {
        self.history.has_bare_prompt
    }

    pub(crate) fn reported_end(&self) -> Option<&ReportedEnd> {
        self.history.reported_end.as_ref()
    }

    pub(crate) fn has_unsaved_history(&self) -> bool {
        self.history.has_unsaved_history
    }

    pub(crate) fn is_in_mended_copy(&self) -> bool {
        self.history.is_in_mended_copy
    }
}
