//! Giving a session another agent or model. It keeps its name, queue, task, caps and worktree.
//!
//! A handoff is a restart with other launch settings, so one run is cleared before the next starts. The change of
//! agent, the brief and the new run are one commit.

mod brief;
mod fallback;
mod order;
mod state;

pub use brief::{LONGEST_HANDOFF_NOTE, Recap, WorkSoFar};
pub(crate) use fallback::{fall_back, note_offer, reconsider_fallback};
pub(crate) use order::{change_agent, halt_fallback, order_handoff, review_handoff};
pub(crate) use state::SessionHandoff;
