//! The small process that owns one run of an agent: its terminal or pipes, its process tree and its
//! exit status. It outlives the daemon, knows no vendor and decides nothing.
//!
//! [`folder`], [`record`] and [`protocol`] are the contract with the daemon. A newer daemon must adopt
//! an older holder, so they only ever grow.

pub mod folder;
pub mod protocol;
pub mod record;
pub mod spool;
pub mod viewer;

/// The whole of the `dogwatch-holder` program.
pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
