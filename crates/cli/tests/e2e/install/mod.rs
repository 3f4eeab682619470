//! Installing, replacing and removing the programs, and running the daemon as a service.

mod installations;
mod service;
