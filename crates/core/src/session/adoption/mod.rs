//! Sessions that somebody else started.

mod forgetting;
mod found;

pub use forgetting::{outdated, superfluous};
pub use found::Finding;
pub(crate) use found::{adopt, note_finding, release};
