//! The process table through `sysinfo`, for systems without `/proc`.

use std::io;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::ProcessId;
use crate::process::{Process, Processes, as_pid};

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
