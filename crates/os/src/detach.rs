//! A process's ties to whatever started it: its terminal, its pipes and its life.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Leaves the caller's session, and closes what the caller left open beyond the standard streams.
///
/// Call it first in `main`, before anything has opened a file of its own.
pub fn detach_from_caller() {
    // It fails only for a group leader, which a spawned child is not.
    let _ = rustix::process::setsid();
    close_inherited_descriptors();
}

/// Call it before anything has opened a file of its own, or started a thread.
pub fn close_inherited_descriptors() {
    let listed = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let inherited: Vec<RawFd> = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // The listing's own descriptor is among them, and is closed by now.
    for fd in inherited.into_iter().filter(|fd| *fd > 2 && fs::metadata(format!("/dev/fd/{fd}")).is_ok()) {
        #[allow(unsafe_code)]
        // SAFETY: the descriptor is open, and was inherited, so no object in this process owns it.
        unsafe {
            rustix::io::close(fd);
        }
    }
}

/// Points the standard streams at `/dev/null`, so that whoever reads them sees their end.
pub fn release_standard_streams() -> io::Result<()> {
    let null = OpenOptions::new().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}

/// Has the command's process killed when the thread that spawns it ends, where the system can do that.
pub fn end_with_this_thread(command: &mut Command) {
    let prepare = || {
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        Ok(())
    };
    #[allow(unsafe_code)]
    // SAFETY: the closure makes one async-signal-safe system call, and allocates nothing.
    unsafe {
        command.pre_exec(prepare);
    }
}
