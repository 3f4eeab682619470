//! From the end of one run to the start of the next.

mod admission;
mod handoff;
mod launch;
mod missing_program;
mod restart;
mod resume;
mod state;

pub(crate) use handoff::note_briefed;
pub(crate) use restart::{relaunch_without_our_flags, replace_lost_conversation};
pub(crate) use resume::{note_cleared, note_inspected, recover};
pub(crate) use state::SessionRecovery;
