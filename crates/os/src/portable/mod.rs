//! The process table of macOS: `sysinfo`, and the kernel itself for what that leaves out.

#[cfg_attr(target_os = "macos", path = "darwin.rs")]
#[cfg_attr(target_os = "linux", path = "simulated.rs")]
mod kernel;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::ProcessId;
use crate::process::{Invocation, Job, Process, Processes, as_pid, variables};

const MOST_REMEMBERED_LOCKS: usize = 1024;

/// What the kernel tells of any process, even a zombie or another user's.
struct Row {
    name: String,
    parent: u32,
    /// In seconds of the calendar. 0 for another user's.
    started: u64,
    exited: bool,
    stopped: bool,
}

struct OpenFile {
    path: PathBuf,
    /// A lock has been taken through this descriptor, and may have been given up since.
    has_locked: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Portable;

impl Processes for Portable {
    fn boot(&self) -> io::Result<String> {
        static BOOT: OnceLock<String> = OnceLock::new();
        match BOOT.get() {
            Some(boot) => Ok(boot.clone()),
            None => kernel::boot().map(|boot| BOOT.get_or_init(|| boot).clone()),
        }
    }

    fn get(&self, pid: u32) -> io::Result<Option<Process>> {
        let key = Pid::from_u32(pid);
        let system = read(ProcessesToUpdate::Some(&[key]), ProcessRefreshKind::nothing().with_cpu())?;
        if let Some(process) = describe(self.boot()?, pid, system.process(key)) {
            return Ok(Some(process));
        }
        // Both leave out what they fail to read, so a missing process is confirmed another way.
        match as_pid(pid).map(rustix::process::test_kill_process) {
            None | Some(Err(rustix::io::Errno::SRCH)) => Ok(None),
            Some(_) => Err(io::Error::other(format!("process {pid} exists but can't be read"))),
        }
    }

    fn all(&self) -> io::Result<Vec<Process>> {
        let (boot, system) =
            (self.boot()?, read(ProcessesToUpdate::All, ProcessRefreshKind::nothing().with_cpu())?);
        if system.processes().is_empty() {
            return Err(io::Error::other("the process table can't be read"));
        }
        let all =
            system.processes().iter().filter_map(|(pid, it)| describe(boot.clone(), pid.as_u32(), Some(it)));
        Ok(all.filter(|process| !process.exited).collect())
    }

    fn start_time(&self, id: &ProcessId) -> Option<SystemTime> {
        let is_known = id.started != 0 && self.boot().is_ok_and(|boot| id.may_be_of(&boot));
        UNIX_EPOCH.checked_add(Duration::from_secs(id.started)).filter(|_| is_known)
    }

    fn children(&self, pid: u32) -> Vec<u32> {
        kernel::children(pid)
    }

    fn open_files(&self, pid: u32) -> Vec<PathBuf> {
        kernel::open_files(pid).into_iter().map(|file| file.path).collect()
    }

    /// The kernel says only that a file is locked, so the holder is looked for among those who have it open.
    fn holder_of_lock(&self, file: &Path) -> Option<ProcessId> {
        // That search reads every process's descriptors, and the same lock is asked about again and again.
        static FOUND: Mutex<BTreeMap<PathBuf, ProcessId>> = Mutex::new(BTreeMap::new());
        let file = file.canonicalize().ok().filter(|file| kernel::is_locked(file))?;
        let holds =
            |id: &ProcessId| kernel::open_files(id.pid).iter().any(|it| it.has_locked && it.path == file);
        let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(last) = found.get(&file).filter(|id| holds(id) && self.is_alive(id).unwrap_or(false)) {
            return Some(last.clone());
        }
        let mut holders = self.all().ok()?;
        holders.retain(|process| holds(&process.id));
        // A child may have inherited the descriptor.
        let took_it = |it: &&Process| holders.iter().all(|other| other.id.pid != it.parent);
        let holder = holders.iter().filter(took_it).min_by_key(|it| (it.id.started, it.id.pid))?.id.clone();
        if found.len() >= MOST_REMEMBERED_LOCKS {
            found.clear();
        }
        found.insert(file, holder.clone());
        Some(holder)
    }

    fn invocation(&self, pid: u32) -> Option<Invocation> {
        let (key, always) = (Pid::from_u32(pid), UpdateKind::Always);
        let wanted = ProcessRefreshKind::nothing().with_environ(always).with_cmd(always).with_cwd(always);
        let system = read(ProcessesToUpdate::Some(&[key]), wanted.with_exe(always)).ok()?;
        let process = system.process(key).filter(|_| kernel::shows_details(pid))?;
        Some(Invocation {
            program: process.exe()?.to_owned(),
            words: process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            env: environment(process),
            cwd: process.cwd()?.to_owned(),
            at: UNIX_EPOCH + Duration::from_secs(process.start_time()),
        })
    }

    /// `sysinfo` knows nothing of terminals.
    fn job(&self, pid: u32) -> Option<Job> {
        let columns = ["-o", "tty=", "-o", "pgid=", "-o", "tpgid=", "-p"];
        let listed = Command::new("/bin/ps").args(columns).arg(pid.to_string()).output().ok()?;
        match String::from_utf8_lossy(&listed.stdout).split_whitespace().collect::<Vec<_>>()[..] {
            [terminal, group, foreground] if !terminal.starts_with('?') => Some(Job {
                terminal: terminal.to_owned(),
                group: group.parse().ok()?,
                is_foreground: foreground == group,
            }),
            _ => None,
        }
    }

    fn memory(&self, pid: u32) -> Option<u64> {
        let key = Pid::from_u32(pid);
        let system =
            read(ProcessesToUpdate::Some(&[key]), ProcessRefreshKind::nothing().with_memory()).ok()?;
        Some(system.process(key)?.memory())
    }

    fn variable(&self, pid: u32, name: &str) -> Option<String> {
        let key = Pid::from_u32(pid);
        let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        let system = read(ProcessesToUpdate::Some(&[key]), wanted).ok()?;
        environment(system.process(key).filter(|_| kernel::shows_details(pid))?).remove(name)
    }
}

fn read(which: ProcessesToUpdate<'_>, what: ProcessRefreshKind) -> io::Result<System> {
    let mut system = System::new().map_err(|error| io::Error::other(error.to_string()))?;
    system.refresh_processes_specifics(which, true, what.without_tasks());
    Ok(system)
}

/// Empty for the system's own programs, such as its shells.
fn environment(process: &sysinfo::Process) -> BTreeMap<String, String> {
    let entries = kernel::shows_environment(process.pid().as_u32()).then(|| process.environ());
    variables(entries.unwrap_or_default().iter().map(|entry| entry.as_encoded_bytes()))
}

/// `sysinfo` omits a zombie, and has neither the start nor the parent of another user's process.
fn describe(boot: String, pid: u32, listed: Option<&sysinfo::Process>) -> Option<Process> {
    let listed = listed.filter(|process| process.start_time() != 0 && kernel::shows_details(pid));
    let Row { name, parent, started, exited, stopped } = match listed {
        Some(process) => Row {
            name: process.name().to_string_lossy().into_owned(),
            parent: process.parent().map_or(0, Pid::as_u32),
            started: process.start_time(),
            exited: matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead),
            stopped: process.status() == ProcessStatus::Stop,
        },
        None => kernel::row(pid)?,
    };
    let cpu = listed.map_or(0, sysinfo::Process::accumulated_cpu_time);
    let (id, session) = (ProcessId { boot, pid, started }, session_of(pid));
    Some(Process { id, name, parent, session, exited, stopped, is_bare_fork: false, cpu })
}

#[allow(unsafe_code, reason = "rustix's call rules out the 0 that a leader outside a container has")]
fn session_of(pid: u32) -> Option<u32> {
    // SAFETY: the call only reads the process table.
    let leader = unsafe { libc::getsid(as_pid(pid)?.as_raw_pid()) };
    u32::try_from(leader).ok().filter(|&leader| leader != 0)
}
