//! The conversation and its turns, as the agent's own history tells them.

mod conversation;
mod cut;
mod failure;
mod foreign_prompt;
mod glance;
mod saved;
mod settling;
mod state;
mod unsaved;

pub(crate) use conversation::{note_mended_copy, note_model, switch_conversation};
pub(crate) use cut::{note_last_activity, settle_messages_of_ended_run};
pub(crate) use glance::{
    Glance, note_context_tokens, note_context_window, note_last_words, note_tool_began, note_tool_ended,
};
pub(crate) use saved::{close_withdrawn_turn, note_saved};
pub(crate) use settling::settle_turn;
pub(crate) use state::{RunHistory, SessionHistory};
pub use unsaved::ReportedEnd;
pub(crate) use unsaved::{note_giving_up, note_reported_end};
