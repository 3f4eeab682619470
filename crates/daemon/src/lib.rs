//! The dogwatch daemon: it carries observations to the core, commits what the core decides, and then acts.

mod adding_jobs;
mod attachments;
mod brief;
mod discovery;
mod engine;
mod final_diff;
mod http;
mod inbox;
mod jobs;
mod launch;
mod log;
mod notify;
mod outage;
mod pool;
mod problem;
mod remote;
mod report;
mod runner;
mod serve;
mod session_diff;
mod session_folder;
mod start_error;
mod workspace;

pub use attachments::fit_image;
pub use http::stored_state_client;
pub use serve::{Start, serve};
pub use start_error::StartError;
