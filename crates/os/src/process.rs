//! Looking at processes, and signalling only those whose identity is certain.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Pid, Signal};

use crate::ProcessId;

/// One row of the process table.
#[derive(Clone, Debug)]
pub struct Process {
    pub id: ProcessId,
    pub name: String,
    pub parent: u32,
    /// The pid that leads its session, where orphans must be found by that.
    pub session: Option<u32>,
    /// Ended, and not yet collected by its parent.
    pub exited: bool,
    /// Stopped by a signal.
    pub stopped: bool,
    /// It has forked, and not yet run a program of its own.
    pub is_bare_fork: bool,
    /// Processor time used, in the system's own unit.
    pub cpu: u64,
}

/// How a process was started. What isn't UTF-8 is left out of its environment.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub program: PathBuf,
    /// With its own name first.
    pub words: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// As it is now.
    pub cwd: PathBuf,
    pub at: SystemTime,
}

/// A process's place in its terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// Identifies the terminal. It is only ever compared.
    pub terminal: String,
    pub group: u32,
    /// What is typed there goes to its group.
    pub is_foreground: bool,
}

impl Process {
    /// It outlives whatever started it, and a person's own panes live in it.
    pub fn is_multiplexer(&self) -> bool {
        matches!(self.name.as_str(), "tmux" | "tmux: server" | "screen" | "SCREEN" | "zellij")
    }
}

/// The process table of one system. An `Err` means "could not tell", never "gone".
pub trait Processes {
    fn boot(&self) -> io::Result<String>;

    /// `None` if no process has this pid.
    fn get(&self, pid: u32) -> io::Result<Option<Process>>;

    fn all(&self) -> io::Result<Vec<Process>>;

    /// By the calendar, whether or not it still lives. `None` if it is of another boot.
    fn start_time(&self, id: &ProcessId) -> Option<SystemTime>;

    /// Whether a process can have its descendants' orphans given to it.
    fn has_subreapers(&self) -> bool {
        false
    }

    /// Cheap enough to ask many times a second.
    fn children(&self, pid: u32) -> Vec<u32>;

    /// The process and all below it, where the system tells that without a look at every other.
    fn family(&self, _pid: u32) -> Option<Vec<Process>> {
        None
    }

    /// A variable of the environment that the process started with, if that can be read.
    fn variable(&self, pid: u32, name: &str) -> Option<String>;

    /// `None` if that can't be read, as for another user's process.
    fn invocation(&self, pid: u32) -> Option<Invocation>;

    /// A path that runs the same program, even after an upgrade where the system allows.
    fn same_program(&self, pid: u32) -> Option<PathBuf> {
        Some(self.invocation(pid)?.program)
    }

    /// `None` if it has no terminal, or that has been hung up.
    fn job(&self, pid: u32) -> Option<Job>;

    /// How many bytes the process has written to anything, where the system counts that.
    fn bytes_written(&self, _pid: u32) -> Option<u64> {
        None
    }

    /// In bytes. Memory that it shares counts in part, where the system can tell.
    fn memory(&self, pid: u32) -> Option<u64>;

    /// What the process's standard input and output are connected to, where the system tells.
    fn streams_of(&self, _pid: u32) -> Option<[PathBuf; 2]> {
        None
    }

    fn open_files(&self, pid: u32) -> Vec<PathBuf>;

    /// The process that holds a lock on the file. The lock itself is not touched.
    fn holder_of_lock(&self, file: &Path) -> Option<ProcessId>;

    /// The program that a chain of launchers has started: each hands its standard streams down to the next.
    /// A helper that a script runs in the background gets only the output.
    fn launched_program(&self, pid: u32) -> Option<ProcessId> {
        let all = self.family(pid).or_else(|| self.all().ok()).unwrap_or_default();
        let streams = self.streams_of(pid);
        let is_heir = |child: &Process| {
            child.id.pid != pid
                && !child.exited
                && streams.is_some()
                && self.streams_of(child.id.pid) == streams
        };
        let first = all.iter().find(|process| process.id.pid == pid && !process.exited)?;
        last_program(first, &all, &is_heir).map(|program| program.id.clone())
    }

    /// Does nothing if the process is gone, or its pid now belongs to another.
    fn signal(&self, id: &ProcessId, signal: Signal) -> io::Result<()> {
        signal_by_pid(self, id, signal)
    }

    /// A descriptor that turns readable when the process ends, where the system has such a thing.
    fn exit_notice(&self, _id: &ProcessId) -> Option<OwnedFd> {
        None
    }

    /// Returns once the process has ended, or after about `limit`.
    fn wait_for_exit(&self, id: &ProcessId, limit: Duration) {
        const STEP: Duration = Duration::from_millis(10);
        if let Some(notice) = self.exit_notice(id) {
            let mut fds = [rustix::event::PollFd::new(&notice, rustix::event::PollFlags::IN)];
            let start = Instant::now();
            let left = || limit.saturating_sub(start.elapsed()).try_into().ok();
            let _ = rustix::io::retry_on_intr(|| rustix::event::poll(&mut fds, left().as_ref()));
            return;
        }
        let mut waited = Duration::ZERO;
        while waited < limit && self.is_alive(id).unwrap_or(true) {
            std::thread::sleep(STEP);
            waited += STEP;
        }
    }

    /// The identity of the live process that has this pid now.
    fn identify(&self, pid: u32) -> io::Result<Option<ProcessId>> {
        Ok(self.get(pid)?.filter(|process| !process.exited).map(|process| process.id))
    }

    fn is_alive(&self, id: &ProcessId) -> io::Result<bool> {
        // An earlier boot is proof enough, even if the table can't be read.
        if !id.may_be_of(&self.boot()?) {
            return Ok(false);
        }
        Ok(self.identify(id.pid)?.as_ref() == Some(id))
    }

    /// The process, then its parent, and so on up.
    fn lineage(&self, pid: u32) -> Vec<ProcessId> {
        self.with_ancestors(pid).into_iter().map(|process| process.id).collect()
    }

    fn with_ancestors(&self, pid: u32) -> Vec<Process> {
        const DEEPEST: usize = 256;
        let lookup = |pid| self.get(pid).ok().flatten();
        std::iter::successors(lookup(pid), |process| lookup(process.parent)).take(DEEPEST).collect()
    }
}

pub(crate) fn variables<'a>(entries: impl Iterator<Item = &'a [u8]>) -> BTreeMap<String, String> {
    let pairs = entries.filter_map(|entry| str::from_utf8(entry).ok()?.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

pub(crate) fn as_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(i32::try_from(pid).ok()?)
}

pub(crate) fn signal_by_pid(
    table: &(impl Processes + ?Sized),
    id: &ProcessId,
    signal: Signal,
) -> io::Result<()> {
    match as_pid(id.pid) {
        Some(pid) if table.is_alive(id)? => ignoring_gone(rustix::process::kill_process(pid, signal)),
        _ => Ok(()),
    }
}

pub(crate) fn ignoring_gone(result: rustix::io::Result<()>) -> io::Result<()> {
    match result {
        Err(rustix::io::Errno::SRCH) => Ok(()),
        other => Ok(other?),
    }
}

/// Every child has its parent's streams between fork and exec, so a child that has only forked doesn't count.
fn last_program<'a>(
    process: &'a Process,
    all: &'a [Process],
    is_heir: &impl Fn(&Process) -> bool,
) -> Option<&'a Process> {
    let mut heirs: Vec<_> =
        all.iter().filter(|child| child.parent == process.id.pid && is_heir(child)).collect();
    heirs.sort_by_key(|heir| (heir.id.started, heir.id.pid));
    let later = heirs.into_iter().find_map(|heir| last_program(heir, all, is_heir));
    later.or((!process.is_bare_fork).then_some(process))
}
