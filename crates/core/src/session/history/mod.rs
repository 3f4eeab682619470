//! The conversation and its turns, as the agent's own history tells them.

mod conversation;
mod cut;
mod failure;
mod foreign_prompt;
mod saved;
mod settling;
mod state;
mod unsaved;

pub(crate) use conversation::{note_mended_copy, note_model, switch_conversation};
pub(crate) use cut::{note_last_activity, settle_messages_of_ended_run};
pub(crate) use saved::{close_withdrawn_turn, note_saved};
pub(crate) use settling::settle_turn;
pub(crate) use state::{RunHistory, SessionHistory};
pub use unsaved::ReportedEnd;
pub(crate) use unsaved::{note_giving_up, note_reported_end};
