//! The decisions of dogwatch, as a pure function: see [`decide`].
//!
//! Nothing here does I/O, reads a clock or names a vendor.

mod command;
mod control;
mod evidence;
mod explain;
mod ids;
mod ledger;
mod liveness;
mod message;
mod name;
mod obey;
mod observation;
mod observe;
mod output;
mod policy;
mod recovery;
mod reorientation;
mod run;
mod session;
mod status;
mod step;
mod stranger;
mod turn;
mod verdict;

pub use command::*;
pub use evidence::*;
pub use explain::Next;
pub use ids::*;
pub use ledger::MOST_OPEN_MESSAGES;
pub use message::*;
pub use name::*;
pub use observation::*;
pub use output::*;
pub use policy::*;
pub use run::*;
pub use session::*;
pub use status::{Cause, Mode, Reason, State, Status, Task};
pub use step::{Decision, Input, decide};
