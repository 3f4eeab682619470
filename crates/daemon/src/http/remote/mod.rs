//! The routes and requests that concern other hosts.

pub mod address;
pub mod forward;
pub mod hosts;
pub mod job_names;
pub mod messages;
pub mod mirror;
