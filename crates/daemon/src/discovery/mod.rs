//! Finding the sessions that people start themselves.

pub mod process_context;
pub mod scan;
pub mod settings;
