//! The process table through `/proc` and pidfds.

use std::io::BufRead;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use crate::ProcessId;
use crate::process::{Invocation, Job, Process, Processes, as_pid, ignoring_gone, signal_by_pid, variables};

const LOOKS_FOR_A_LOCK: u32 = 3;
const PF_FORKNOEXEC: u64 = 0x40;

#[derive(Clone, Copy, Debug, Default)]
pub struct Linux;

impl Processes for Linux {
    fn boot(&self) -> io::Result<String> {
        static BOOT: OnceLock<String> = OnceLock::new();
        if let Some(boot) = BOOT.get() {
            return Ok(boot.clone());
        }
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
        Ok(BOOT.get_or_init(|| boot.trim().to_owned()).clone())
    }

    fn get(&self, pid: u32) -> io::Result<Option<Process>> {
        let stat = match fs::read(format!("/proc/{pid}/stat")) {
            Ok(stat) => stat,
            Err(error) if matches!(Errno::from_io_error(&error), Some(Errno::NOENT | Errno::SRCH)) => {
                // Without a mounted /proc every process would look gone.
                return fs::metadata("/proc/self/stat").map(|_| None);
            }
            Err(error) => return Err(error),
        };
        parse_stat(self.boot()?, pid, &String::from_utf8_lossy(&stat))
            .map(Some)
            .ok_or_else(|| io::Error::other(format!("/proc/{pid}/stat has an unknown form")))
    }

    fn all(&self) -> io::Result<Vec<Process>> {
        let mut all = Vec::new();
        for entry in fs::read_dir("/proc")? {
            let Some(pid) = entry?.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
            match self.get(pid) {
                Ok(process) => all.extend(process),
                // Other users' processes, under `hidepid`.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                Err(error) => return Err(error),
            }
        }
        Ok(all)
    }

    fn start_time(&self, id: &ProcessId) -> Option<SystemTime> {
        /// The unit of start times, on every architecture that is still in use.
        const TICK_MILLISECONDS: u64 = 10;
        let totals =
            fs::read_to_string("/proc/stat").ok().filter(|_| self.boot().is_ok_and(|it| it == id.boot))?;
        let booted = totals.lines().find_map(|line| line.strip_prefix("btime ")?.parse().ok())?;
        let since_boot = Duration::from_millis(id.started.checked_mul(TICK_MILLISECONDS)?);
        (UNIX_EPOCH + Duration::from_secs(booted)).checked_add(since_boot)
    }

    fn has_subreapers(&self) -> bool {
        true
    }

    fn children(&self, pid: u32) -> Vec<u32> {
        let mut children = Vec::new();
        for thread in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            children.extend(list.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        children
    }

    fn family(&self, pid: u32) -> Option<Vec<Process>> {
        // A kernel can be built without these lists.
        fs::metadata("/proc/thread-self/children").ok()?;
        let (mut family, mut pending) = (Vec::new(), vec![pid]);
        while let Some(pid) = pending.pop() {
            family.extend(self.get(pid).ok()?);
            pending.extend(self.children(pid));
        }
        Some(family)
    }

    fn variable(&self, pid: u32, name: &str) -> Option<String> {
        let environment = fs::read(format!("/proc/{pid}/environ")).ok()?;
        environment
            .split(|&byte| byte == 0)
            .find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
            .map(|value| String::from_utf8_lossy(value).into_owned())
    }

    fn invocation(&self, pid: u32) -> Option<Invocation> {
        let file = |name: &str| format!("/proc/{pid}/{name}");
        let (words, env) = (fs::read(file("cmdline")).ok()?, fs::read(file("environ")).ok()?);
        let words = String::from_utf8_lossy(&words).split_terminator('\0').map(str::to_owned).collect();
        Some(Invocation {
            program: fs::read_link(file("exe")).ok()?,
            words,
            env: variables(env.split(|&byte| byte == 0)),
            cwd: fs::read_link(file("cwd")).ok()?,
            at: self.start_time(&self.get(pid).ok()??.id)?,
        })
    }

    fn same_program(&self, pid: u32) -> Option<PathBuf> {
        Some(format!("/proc/{pid}/exe").into())
    }

    fn job(&self, pid: u32) -> Option<Job> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        match stat.rsplit_once(") ")?.1.split(' ').collect::<Vec<_>>()[..] {
            [_, _, group, _, terminal, foreground, ..] if terminal != "0" => Some(Job {
                terminal: terminal.to_owned(),
                group: group.parse().ok()?,
                is_foreground: foreground == group,
            }),
            _ => None,
        }
    }

    fn bytes_written(&self, pid: u32) -> Option<u64> {
        let counts = fs::read_to_string(format!("/proc/{pid}/io")).ok()?;
        counts.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse().ok())
    }

    fn memory(&self, pid: u32) -> Option<u64> {
        let kibibytes = |file: &str, labels: [&str; 2]| {
            let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
            let amount = |line: &str| {
                let rest = labels.iter().find_map(|label| line.strip_prefix(label))?;
                rest.split_whitespace().next()?.parse::<u64>().ok()
            };
            Some(text.lines().filter_map(amount).sum::<u64>())
        };
        // The first is closed to us if the process has changed its user.
        let shares = kibibytes("smaps_rollup", ["Pss:", "SwapPss:"]);
        Some(shares.or_else(|| kibibytes("status", ["VmRSS:", "VmSwap:"]))? << 10)
    }

    fn streams_of(&self, pid: u32) -> Option<[PathBuf; 2]> {
        let target = |fd: u8| fs::read_link(format!("/proc/{pid}/fd/{fd}")).ok();
        Some([target(0)?, target(1)?])
    }

    fn open_files(&self, pid: u32) -> Vec<PathBuf> {
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok()).collect()
    }

    fn holder_of_lock(&self, file: &Path) -> Option<ProcessId> {
        let (file, inode) = (file.canonicalize().ok()?, format!(":{}", file.metadata().ok()?.ino()));
        // The list's device numbers differ from `stat`'s on some file systems, so the open file decides.
        let has_it_open = |pid: &u32| self.open_files(*pid).contains(&file);
        let holder = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, _, _, _, pid, place, _, _] if place.ends_with(&inode) => pid.parse().ok().filter(has_it_open),
            _ => None,
        };
        // The list comes a page at a time, and a line is skipped if an earlier lock goes between two reads.
        let look = |_| {
            let list = io::BufReader::new(fs::File::open("/proc/locks").ok()?);
            list.lines().map_while(Result::ok).find_map(|line| holder(&line))
        };
        self.identify((0..LOOKS_FOR_A_LOCK).find_map(look)?).ok()?
    }

    fn signal(&self, id: &ProcessId, signal: Signal) -> io::Result<()> {
        match self.exit_notice(id) {
            Some(pidfd) => ignoring_gone(pidfd_send_signal(pidfd, signal)),
            None => signal_by_pid(self, id, signal),
        }
    }

    fn exit_notice(&self, id: &ProcessId) -> Option<OwnedFd> {
        // Open first and check after: then the descriptor can't be for a later owner of the pid.
        let pidfd = pidfd_open(as_pid(id.pid)?, PidfdFlags::empty()).ok()?;
        self.is_alive(id).ok()?.then_some(pidfd)
    }
}

fn parse_stat(boot: String, pid: u32, stat: &str) -> Option<Process> {
    // The name can itself hold spaces and brackets.
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    let number = |place_in_proc_5: usize| fields.get(place_in_proc_5 - 3)?.parse::<u64>().ok();
    // A leader shows as a zombie while its other threads may still be writing files.
    let exited = matches!(*fields.first()?, "Z" | "X") && number(20)? <= 1;
    Some(Process {
        id: ProcessId { boot, pid, started: number(22)? },
        name: name.to_owned(),
        parent: u32::try_from(number(4)?).unwrap_or(0),
        session: None,
        exited,
        stopped: *fields.first()? == "T",
        is_bare_fork: number(9)? & PF_FORKNOEXEC != 0,
        cpu: number(14)?.saturating_add(number(15)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_brackets_and_spaces_does_not_shift_the_fields() {
        let stat = "42 (a) Z 9 (b) S 7 42 42 0 -1 4194304 1 0 0 0 3 4 0 0 20 0 1 0 5555 1 1";
        let process = parse_stat("boot".into(), 42, stat).unwrap();
        assert_eq!((process.parent, process.id.started, process.cpu, process.exited), (7, 5555, 7, false));
    }
}
