//! A session's branch, its pull request, and what is done when that changes.
//!
//! None of this is evidence of a session's state, so a forge that is down or wrong changes no verdict.

mod pending;
mod pull;
mod reaction;
mod tracking;
mod wind_down;
mod wording;
mod worktree_users;

pub use pull::*;
pub use reaction::{Reaction, Reactions};
pub use tracking::{Call, CallKind, Followed, ForgeNews, Tracking};
pub use wording::{REPLY_MARK, issue_as_task};
pub use worktree_users::Occasion;
