//! Sessions that an agent started, and the limits that they inherit.

mod relatives;
mod starting;
mod stops;

pub(crate) use relatives::update_family;
pub use relatives::{Family, InheritedLimits, Relative};
pub use starting::{DirectoryKind, MOST_ANCESTORS};
pub(crate) use stops::{enforce_stop_time, record_stop};
