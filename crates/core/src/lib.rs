//! The decisions of dogwatch, as pure functions: [`decide`] for one session, and [`coordinate`] for the host.
//!
//! Nothing here does I/O, reads a clock or names a vendor.

mod coordinator;
mod explain;
mod fleet;
mod jobs;
mod model;
mod session;
mod teams;

pub use coordinator::*;
pub use explain::*;
pub use fleet::*;
pub use jobs::*;
pub use model::*;
pub use session::adoption::{FoundProcess, outdated, superfluous};
pub use session::delivery::{
    Control, Counters, MOST_OPEN_MESSAGES, Request, Resubmission, SLOWEST_BYTES_A_SECOND,
};
pub use session::family::{DirectoryKind, Family, InheritedLimits, MOST_ANCESTORS, Relative};
pub use session::handoff::{LONGEST_HANDOFF_NOTE, Recap, WorkSoFar};
pub use session::history::ReportedEnd;
pub use session::lane::{Lane, Pair, Retirement};
pub use session::limits::{Allowance, AllowanceUse, BacklogUsage, CapState, Limit, Unpriced};
pub use session::liveness::Doubt;
pub use session::ownership::{OwedWork, Stall, StallReport, WorkOwner};
pub use session::wedge::{Escalation, Streak, Watch, Wedge};
pub use session::work::{Marking, Obstacle, Prompting, Unfinished, WithdrawnPrompt, without_mark};
pub use session::workspace::{
    BranchChoice, ForgeNews, PullAlert, PullAlertKind, REPLY_MARK, Removal, RemovalTrigger, TrackedPull,
    Tracking, WindDown, choose_branch, issue_as_task,
};
pub use session::{
    Decision, Host, Input, PeerSummary, Power, Rank, Run, SESSION_FORMAT, Session, SessionOptions, Spec,
    StoredSession, decide,
};
pub use teams::*;
