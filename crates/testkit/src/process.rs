//! Finding, signalling and outwaiting the processes of a sandbox.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use rustix::io::Errno;
pub use rustix::process::Signal;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::sandbox::namespaces;
use crate::wait::{self, eventually};

thread_local! {
    /// Tests share a process but not a thread, so the thread tells whose sandbox is meant.
    static SANDBOX_ROOT: RefCell<Option<PathBuf>> = const { RefCell::new(None) };
}

/// Sends SIGKILL. The process may take a moment to die: see [`wait_until_gone`].
#[track_caller]
pub fn kill9(pid: u32) {
    signal(pid, Signal::KILL);
}

/// Signals one process. It is no error if that has already gone.
#[track_caller]
pub fn signal(pid: u32, signal: Signal) {
    if let Err(error) = try_signal(pid, signal) {
        assert!(error == Errno::SRCH, "can't send {signal:?} to process {pid}: {error}");
    }
}

/// Keeps the process's main thread from running, with no word to its parent. Kill it before this is dropped.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "ptrace has no safe API")]
pub fn hang(pid: u32) -> impl Drop {
    struct Traced(i32);
    impl Drop for Traced {
        fn drop(&mut self) {
            // SAFETY: it takes no memory of ours. Its parent hears of the end only once its tracer has.
            unsafe { libc::waitpid(self.0, std::ptr::null_mut(), libc::__WALL) };
        }
    }
    let (pid, none) = (pid.cast_signed(), std::ptr::null_mut::<libc::c_void>());
    // SAFETY: none of these calls takes memory of ours.
    let is_stopped = unsafe {
        libc::ptrace(libc::PTRACE_SEIZE, pid, none, none) == 0
            && libc::ptrace(libc::PTRACE_INTERRUPT, pid, none, none) == 0
            && libc::waitpid(pid, none.cast(), libc::__WALL) == pid
    };
    assert!(is_stopped, "can't trace process {pid}: {}", std::io::Error::last_os_error());
    Traced(pid)
}

fn try_signal(pid: u32, signal: Signal) -> Result<(), Errno> {
    // Zero and negative numbers would address whole groups of processes.
    let pid = i32::try_from(pid).ok().and_then(rustix::process::Pid::from_raw).ok_or(Errno::INVAL)?;
    rustix::process::kill_process(pid, signal)
}

/// Whether the process exists. A zombie counts as gone.
pub fn is_alive(pid: u32) -> bool {
    let id = Pid::from_u32(pid);
    let table = snapshot(ProcessesToUpdate::Some(&[id]));
    table.process(id).is_some_and(|process| !has_exited(process) || has_other_threads(pid))
}

#[track_caller]
pub fn wait_until_gone(pid: u32) {
    eventually(&format!("process {pid} to end"), || (!is_alive(pid)).then_some(()));
}

/// The live processes of this test's sandbox whose arguments, joined by spaces, contain `needle`.
///
/// In a scratch sandbox, call it from the test's own thread.
#[track_caller]
pub fn find(needle: &str) -> Vec<u32> {
    let matches = |process: &Process| process.cmd().join(" ".as_ref()).to_string_lossy().contains(needle);
    if namespaces::are_entered() {
        return live_processes(|process| process.pid().as_u32() != 1 && matches(process));
    }
    let root = SANDBOX_ROOT.with_borrow(Clone::clone).expect("process::find needs a sandbox on this thread");
    live_processes(|process| belongs_to(&root, process) && matches(process))
}

/// While it lives, [`find`] looks at the processes that belong to `root`. Dropping it ends them.
pub(crate) struct Scope {
    root: PathBuf,
    enclosing_root: Option<PathBuf>,
}

impl Scope {
    pub(crate) fn enter(root: &Path) -> Self {
        Self { root: root.to_owned(), enclosing_root: SANDBOX_ROOT.replace(Some(root.to_owned())) }
    }

    /// Returns whether there was nothing left to kill.
    fn sweep(&self) -> bool {
        let survivors = live_processes(|process| belongs_to(&self.root, process));
        for &pid in &survivors {
            let _ = try_signal(pid, Signal::KILL);
        }
        survivors.is_empty()
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        SANDBOX_ROOT.set(self.enclosing_root.take());
        // A process shows no environment in the middle of an exec, so one clean sweep proves little.
        let mut clean_sweeps = 0;
        let ended = wait::poll(|| {
            clean_sweeps = if self.sweep() { clean_sweeps + 1 } else { 0 };
            (clean_sweeps == 2).then_some(())
        });
        assert!(ended.is_some() || thread::panicking(), "processes of {} won't end", self.root.display());
    }
}

fn live_processes(wanted: impl Fn(&Process) -> bool) -> Vec<u32> {
    let table = snapshot(ProcessesToUpdate::All);
    let live = table.processes().values().filter(|process| !has_exited(process) && wanted(process));
    let mut pids: Vec<u32> = live.map(|process| process.pid().as_u32()).collect();
    pids.retain(|&pid| pid != std::process::id());
    pids.sort_unstable();
    pids
}

fn snapshot(which: ProcessesToUpdate) -> System {
    let details = ProcessRefreshKind::nothing().without_tasks();
    let details = details.with_cmd(UpdateKind::Always).with_environ(UpdateKind::Always);
    let mut table = System::new().expect("can't read the process table");
    table.refresh_processes_specifics(which, true, details);
    table
}

fn belongs_to(root: &Path, process: &Process) -> bool {
    // A holder has no environment, so only its run folder tells whose it is.
    if process.environ().is_empty() {
        return process.cmd().iter().any(|argument| Path::new(argument).starts_with(root));
    }
    let mut homes = process.environ().iter().filter_map(|entry| entry.to_str()?.strip_prefix("HOME="));
    homes.any(|home| Path::new(home).starts_with(root))
}

fn has_exited(process: &Process) -> bool {
    matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
}

/// Linux reports a zombie once the main thread is dead, while the others may still hold locks and sockets.
fn has_other_threads(pid: u32) -> bool {
    fs::read_dir(format!("/proc/{pid}/task")).is_ok_and(|threads| threads.count() > 1)
}
