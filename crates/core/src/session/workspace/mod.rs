//! A session's worktree, its branch and its pull request.
//!
//! None of this is evidence of a session's state, so a forge that is down or wrong changes no verdict.

mod branch_name;
mod pending;
mod reaction;
mod removal;
mod state;
mod tracking;
mod wind_down;
mod wording;
mod worktree_users;

pub use branch_name::{BranchChoice, choose_branch};
pub(crate) use pending::review_pending_reactions;
pub use removal::Removal;
pub(crate) use removal::{
    blocking_removal, check_directory_stays, check_removal, note_worktree, order_removal,
    remove_retired_lane, repeat_removal,
};
pub(crate) use state::SessionWorkspace;
pub use tracking::{ForgeNews, PullAlert, PullAlertKind, TrackedPull, Tracking};
pub(crate) use tracking::{note_forge_news, note_person, note_persons_prompt};
pub use wind_down::WindDown;
pub(crate) use wind_down::wind_down;
pub use wording::{REPLY_MARK, issue_as_task};
pub use worktree_users::RemovalTrigger;
