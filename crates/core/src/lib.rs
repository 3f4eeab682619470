//! The decisions of dogwatch, as pure functions: [`decide`] for one session, and [`coordinate`] for the host.
//!
//! Nothing here does I/O, reads a clock or names a vendor.

mod coordinator;
mod explain;
mod fleet;
mod model;
mod session;
mod teams;

pub use coordinator::*;
pub use explain::*;
pub use fleet::*;
pub use model::*;
pub use session::adoption::{Finding, outdated, superfluous};
pub use session::delivery::{Control, MOST_OPEN_MESSAGES, Request, Resubmission, SLOWEST_BYTES_A_SECOND};
pub use session::family::{Family, Limits, MOST_ANCESTORS, Relative, Site};
pub use session::lane::{Lane, Pair, Retirement};
pub use session::lifecycle::{EndedRun, Goal, Phase, Stage};
pub use session::limits::{Allowance, CapState, Limit, Share, Tally, Unpriced};
pub use session::liveness::{Claim, Doubt, Evidence, Reading};
pub use session::ownership::{OwedWork, Stall, StallReport, WorkOwner};
pub use session::recovery::ProgramWait;
pub use session::turn::{Obstacle, ReportedEnd, Turn};
pub use session::wedge::{Escalation, Streak, Watch, Wedge};
pub use session::work::{Marking, Prompting, Unfinished};
pub use session::workspace::{
    Call, CallKind, Followed, ForgeNews, Occasion, REPLY_MARK, Removal, Tracking, issue_as_task,
};
pub use session::{
    Counters, Decision, Host, Input, PeerSummary, Power, Rank, Run, Session, SessionOptions, Spec, decide,
};
pub use teams::*;
