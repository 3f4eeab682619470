//! What jobs need outside the core and off the engine's thread.

pub mod add;
mod check_program;
pub mod evidence;
pub mod inbox;
pub mod orders;
pub mod plan;
pub mod pruning;
pub mod refs;
pub mod settings;
pub mod tasks;
pub mod views;
