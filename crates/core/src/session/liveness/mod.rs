//! Whether a run is alive, and what it is doing.

mod claims;
mod doubt;
mod ending;
mod state;
mod vanished;

pub(crate) use claims::{note_claim, note_gap, note_suspension, note_unreadable};
pub use doubt::Doubt;
pub(crate) use doubt::{check_run_timers, note_probe};
pub(crate) use ending::{conclude, note_exit, note_not_started, note_occupancy};
pub(crate) use state::{RunLiveness, Suspension};
pub(crate) use vanished::{note_let_go, note_vanished};
