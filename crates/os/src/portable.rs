//! The process table through `sysinfo`, for systems without `/proc`.

use std::io;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::ProcessId;
use crate::process::{Invocation, Job, Process, Processes, as_pid, variables};

/// Start times here are calendar times, which already differ from boot to boot.
const ANY_BOOT: &str = "any";

#[derive(Clone, Copy, Debug, Default)]
pub struct Portable;

impl Processes for Portable {
    fn boot(&self) -> io::Result<String> {
        Ok(ANY_BOOT.to_owned())
    }

    fn get(&self, pid: u32) -> io::Result<Option<Process>> {
        let key = Pid::from_u32(pid);
        let system = read(ProcessesToUpdate::Some(&[key]), ProcessRefreshKind::nothing().with_cpu())?;
        if let Some(process) = system.process(key) {
            return Ok(Some(row(process)));
        }
        // `sysinfo` leaves out what it fails to read, so absence needs a second witness.
        match as_pid(pid).map(rustix::process::test_kill_process) {
            None | Some(Err(rustix::io::Errno::SRCH)) => Ok(None),
            Some(_) => Err(io::Error::other(format!("process {pid} exists but can't be read"))),
        }
    }

    fn all(&self) -> io::Result<Vec<Process>> {
        let system = read(ProcessesToUpdate::All, ProcessRefreshKind::nothing().with_cpu())?;
        if system.processes().is_empty() {
            return Err(io::Error::other("the process table can't be read"));
        }
        Ok(system.processes().values().map(row).collect())
    }

    fn invocation(&self, pid: u32) -> Option<Invocation> {
        let (key, always) = (Pid::from_u32(pid), UpdateKind::Always);
        let wanted = ProcessRefreshKind::nothing().with_environ(always).with_cmd(always).with_cwd(always);
        let system = read(ProcessesToUpdate::Some(&[key]), wanted.with_exe(always)).ok()?;
        let process = system.process(key)?;
        Some(Invocation {
            program: process.exe()?.to_owned(),
            words: process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            env: variables(process.environ().iter().map(|entry| entry.as_encoded_bytes())),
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
        let mut entries = system.process(key)?.environ().iter();
        entries.find_map(|entry| Some(entry.to_str()?.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }
}

fn read(which: ProcessesToUpdate<'_>, what: ProcessRefreshKind) -> io::Result<System> {
    let mut system = System::new().map_err(|error| io::Error::other(error.to_string()))?;
    system.refresh_processes_specifics(which, true, what.without_tasks());
    Ok(system)
}

fn row(process: &sysinfo::Process) -> Process {
    Process {
        id: ProcessId {
            boot: ANY_BOOT.to_owned(),
            pid: process.pid().as_u32(),
            started: process.start_time(),
        },
        name: process.name().to_string_lossy().into_owned(),
        parent: process.parent().map_or(0, Pid::as_u32),
        exited: matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead),
        stopped: process.status() == ProcessStatus::Stop,
        is_bare_fork: false,
        cpu: process.accumulated_cpu_time(),
    }
}
