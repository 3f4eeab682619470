//! The machine for one session. `decide.rs` runs the rules, and each folder is one concern.
//!
//! A rule may read the whole session. It changes the state of its own concern, and calls the rules of a concern
//! that comes earlier in this list:
//!
//! `verdict`, `delivery`, `lifecycle`, `limits`, `work`, `wedge`, `workspace`, `turn`, `lane`, `family`,
//! `liveness`, `recovery`, `adoption`, `ownership`

pub(crate) mod adoption;
mod authority;
mod commands;
mod decide;
pub(crate) mod delivery;
pub(crate) mod family;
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
pub(crate) mod turn;
pub(crate) mod verdict;
pub(crate) mod wedge;
pub(crate) mod work;
pub(crate) mod workspace;

pub use authority::Power;
pub use decide::{Input, decide};
pub(crate) use peers::Pace;
pub use peers::{Host, PeerSummary, Rank};
pub use run::Run;
pub use state::{Counters, Session, SessionOptions, Spec};
pub use step::Decision;
pub(crate) use step::Step;
