//! Who has the work that is owed: the agent, dogwatch or a person.

mod person;
mod report;
mod stall;

pub use report::StallReport;
pub use stall::{OwedWork, Stall, WorkOwner};
pub(crate) use stall::{end_stall, review_ownership};
