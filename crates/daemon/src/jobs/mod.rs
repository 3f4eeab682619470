//! What jobs need outside the core and off the engine's thread.

pub mod settings;
pub mod tasks;
