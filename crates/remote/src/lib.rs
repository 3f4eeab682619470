//! Other hosts. The [`roster`] has what is known of each. A task for each SSH host and one for the NATS hub keep it
//! current, and carry remote messages both ways. They reach this host's sessions only through [`Engine`].
//!
//! Nothing in the roster is ever acted on: a host's own daemon is the only judge of its sessions.

mod context;
pub mod environment;
mod liveness;
mod nats;
mod outbox;
pub mod qualify;
pub mod roster;
pub mod ssh;
mod tasks;

pub use context::{Context, Engine, Receipts, RemoteOutbox};
pub use tasks::run;

/// Ends the error of an act on a host that can't be reached.
pub const NOTHING_SENT: &str = " (nothing was sent)";
