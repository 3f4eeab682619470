//! Reaching the daemon: finding it, starting or replacing it, or reading without it.

pub mod connection;
pub mod environment;
pub mod service;
pub mod stored_state;
pub mod upgrade;
pub mod web_servers;
