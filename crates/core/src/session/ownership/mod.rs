//! Who has the work that is owed: the agent, dogwatch or a person.

mod person;
mod report;
mod stall;
mod state;

pub use report::StallReport;
pub(crate) use stall::review_ownership;
pub use stall::{OwedWork, Stall, WorkOwner};
pub(crate) use state::SessionOwnership;
