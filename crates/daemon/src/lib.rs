//! The dogwatch daemon: it carries observations to the core, commits what the core decides, and then acts.

pub mod config;
mod discovery;
pub mod downtime;
mod engine;
mod fleet;
pub mod forge;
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
mod report;
mod runner;
pub mod secrets;
mod serve;
mod workspace;

pub use discovery::homes::homes_in_use;
pub use engine::teams::takeover::conversation_to_continue;
pub use http::stored_state_client;
pub use paths::Paths;
pub use programs::{Build, Programs};
pub use runner::launch::agent_program;
pub use runner::pane::tmux::client_for as tmux_client_for;
pub use serve::{Start, StartError, serve};

/// Names the session, inside a run.
pub const SESSION_VARIABLE: &str = "DOGWATCH_SESSION";
/// Marks every process of one run.
pub const RUN_VARIABLE: &str = "DOGWATCH_RUN";
pub const HOME_VARIABLE: &str = "DOGWATCH_HOME";

/// The id in a value of [`RUN_VARIABLE`]. A rename doesn't change it.
pub fn session_in_marker(marker: &str) -> &str {
    marker.split_once('.').map_or(marker, |(session, _)| session)
}
