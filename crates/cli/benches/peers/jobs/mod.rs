//! Backlogs of scripted jobs, beside pueue running the same git commands.

pub mod growth;
pub mod import;
mod queues;
pub mod refill;
mod site;
pub mod waiting;
