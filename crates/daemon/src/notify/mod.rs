//! Telling a person of incidents, and of agents' notes. `dogwatch_notify` does the sending.

pub mod announcer;
pub mod notes;
