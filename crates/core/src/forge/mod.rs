//! A session's branch, its pull request, and what is done when that changes.
//!
//! None of this is evidence of a session's state, so a forge that is down or wrong changes no verdict.

mod errand;
mod pull;
mod reaction;
mod tenancy;
mod tracking;
mod wind_down;
mod wording;

pub use pull::*;
pub use reaction::{Reaction, Reactions};
pub use tenancy::Occasion;
pub use tracking::{Call, CallKind, Followed, ForgeNews, Tracking};
pub use wording::{REPLY_MARK, issue_as_task};
