//! The dogwatch daemon: it carries observations to the core, commits what the core decides, and then acts.

pub mod config;
pub mod downtime;
mod engine;
mod fleet;
pub mod forge;
mod homes;
pub mod hosts;
mod http;
mod https;
mod inbox;
mod log;
pub mod notify;
mod paths;
mod pool;
mod problem;
mod programs;
mod records;
pub mod secrets;
mod serve;
mod tmux;

pub use engine::{agent_program, conversation_to_continue};
pub use homes::homes_in_use;
pub use http::stored_state_client;
pub use paths::Paths;
pub use programs::{Build, Programs};
pub use serve::{Start, StartError, serve};
pub use tmux::client_for as tmux_client_for;

/// Names the session, inside a run.
pub const SESSION_VARIABLE: &str = "DOGWATCH_SESSION";
/// Marks every process of one run.
pub const RUN_VARIABLE: &str = "DOGWATCH_RUN";
pub const HOME_VARIABLE: &str = "DOGWATCH_HOME";

/// The id in a value of [`RUN_VARIABLE`]. A rename doesn't change it.
pub fn session_in_marker(marker: &str) -> &str {
    marker.split_once('.').map_or(marker, |(session, _)| session)
}
