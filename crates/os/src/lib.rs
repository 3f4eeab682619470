//! All that dogwatch needs from the operating system.
//!
//! Linux has a fast path through `/proc` and pidfds. macOS takes the portable path, which the tests run on Linux too.

pub mod alarm;
pub mod attributes;
pub mod awake;
pub mod child;
pub mod clock;
pub mod desktop;
pub mod detach;
pub mod files;
#[cfg(target_os = "linux")]
mod linux;
mod machine;
pub mod memory;
pub mod open_files;
mod portable;
pub mod process;
pub mod socket;
pub mod streamed;
pub mod systemd;
pub mod tree;
pub mod tty;

pub use dogwatch_core::ProcessId;
#[cfg(all(target_os = "linux", not(feature = "portable")))]
pub use linux::Linux as Native;
pub use machine::{machine_id, pid_domain};
pub use portable::Portable;
#[cfg(any(not(target_os = "linux"), feature = "portable"))]
pub use portable::Portable as Native;
pub use process::Processes;
pub use rustix::process::Signal;

/// Whether [`Native`] is [`Portable`].
pub const IS_PORTABLE: bool = cfg!(any(not(target_os = "linux"), feature = "portable"));

/// Makes orphaned descendants children of this process, where the system can.
pub fn become_subreaper() -> std::io::Result<()> {
    #[cfg(all(target_os = "linux", not(feature = "portable")))]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    Ok(())
}

/// Ends this process as another has ended, so that its parent learns the same.
pub fn exit_like(status: std::process::ExitStatus) -> ! {
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    if let Some(signal) = signal
        .and_then(Signal::from_named_raw)
        .filter(|&signal| [Signal::KILL, Signal::TERM].contains(&signal))
    {
        let _ = rustix::process::kill_process(rustix::process::getpid(), signal);
    }
    // Others could leave a core dump of the wrong program, so they are told as a shell tells them.
    std::process::exit(status.code().or(signal.map(|signal| 128 + signal)).unwrap_or(1))
}

/// Kills the group that a child leads. Until the child is reaped, no other group can have its number.
pub fn kill_group_of_child(pid: u32) {
    if let Some(leader) = i32::try_from(pid).ok().and_then(rustix::process::Pid::from_raw) {
        let _ = rustix::process::kill_process_group(leader, Signal::KILL);
    }
}

/// Where this program is installed. Linux adds a suffix to the path once an upgrade has replaced the file.
pub fn own_program() -> std::io::Result<std::path::PathBuf> {
    let path = std::env::current_exe()?;
    let installed = path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(Into::into);
    // macOS gives the path that was run, which may be a package manager's link.
    Ok(installed.or_else(|| path.canonicalize().ok()).unwrap_or(path))
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn user_id() -> u32 {
    rustix::process::getuid().as_raw()
}
