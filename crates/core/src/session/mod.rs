//! The machine for one session. `decide.rs` runs the rules, and each folder is one concern.
//!
//! A rule may read the whole session. Each concern's fields are private, in its `state.rs`, which has the methods by
//! which the others change them. A rule calls only the rules of concerns that come earlier in this list:
//!
//! `delivery`, `lifecycle`, `limits`, `verdict`, `work`, `wedge`, `workspace`, `history`, `lane`, `family`,
//! `liveness`, `handoff`, `recovery`, `adoption`, `ownership`

pub(crate) mod adoption;
mod authority;
mod commands;
mod decide;
pub(crate) mod delivery;
pub(crate) mod family;
pub(crate) mod handoff;
pub(crate) mod history;
pub(crate) mod lane;
pub(crate) mod lifecycle;
pub(crate) mod limits;
pub(crate) mod liveness;
mod observe;
pub(crate) mod ownership;
mod peers;
pub(crate) mod recovery;
mod run;
mod state;
mod step;
mod stored;
pub(crate) mod verdict;
pub(crate) mod wedge;
pub(crate) mod work;
pub(crate) mod workspace;

pub use authority::Power;
pub use decide::{Input, decide};
pub(crate) use peers::Pace;
pub use peers::{Host, PeerSummary, Rank};
pub use run::Run;
pub use state::{Session, SessionOptions, Spec};
pub use step::Decision;
pub(crate) use step::Step;
pub(crate) use stored::StoredRun;
pub use stored::{SESSION_FORMAT, StoredSession};
