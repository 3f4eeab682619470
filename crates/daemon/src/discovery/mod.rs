//! Finding the sessions that people start themselves.

pub mod homes;
pub mod process_context;
pub mod scan;
pub mod settings;
