//! What requests and discovery do to sessions: creating, loading, changing and commanding them.

pub mod answers;
pub mod change;
pub mod commands;
pub mod create;
pub mod deletion;
pub mod family;
pub mod fork;
pub mod found;
pub mod handoff;
pub mod load;
mod plan_rows;
pub mod removal;
