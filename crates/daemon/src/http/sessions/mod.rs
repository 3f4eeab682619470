//! The routes about one session or message, and the listings of them.

pub mod actions;
pub mod diff;
pub mod handoff;
pub mod launch;
pub mod log;
pub mod reads;
pub mod removal;
pub mod upload;
