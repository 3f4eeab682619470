//! Sessions that somebody else started.

mod forgetting;
mod found;
mod state;

pub use forgetting::{outdated, superfluous};
pub use found::FoundProcess;
pub(crate) use found::{adopt, note_finding, release};
pub(crate) use state::{RunAdoption, SessionAdoption};
