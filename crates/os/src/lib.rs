//! All that dogwatch needs from the operating system.
//!
//! Linux has a fast path through `/proc` and pidfds. Every other system takes the portable path, which
//! the tests run on Linux too.

pub mod awake;
pub mod detach;
pub mod files;
#[cfg(target_os = "linux")]
mod linux;
mod machine;
pub mod memory;
mod portable;
pub mod process;
pub mod socket;
pub mod systemd;
pub mod tree;

pub use dogwatch_core::ProcessId;
#[cfg(target_os = "linux")]
pub use linux::Linux as Native;
pub use machine::machine_id;
pub use portable::Portable;
#[cfg(not(target_os = "linux"))]
pub use portable::Portable as Native;
pub use process::Processes;
pub use rustix::process::Signal;

/// Makes orphaned descendants children of this process, where the system can.
pub fn become_subreaper() -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    Ok(())
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn user_id() -> u32 {
    rustix::process::getuid().as_raw()
}
