//! Stands in for `darwin.rs` on Linux, and tells no more than macOS would.

use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{fs, io};

use super::{OpenFile, Row};
use crate::Processes;
use crate::linux::Linux;

/// Where macOS has its restricted programs.
const SYSTEM_FOLDERS: [&str; 5] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/libexec"];

pub fn boot() -> io::Result<String> {
    Linux.boot()
}

/// Not of a zombie, or of another user's process.
pub fn shows_details(pid: u32) -> bool {
    is_ours(pid) && fs::read_link(format!("/proc/{pid}/exe")).is_ok()
}

pub fn shows_environment(pid: u32) -> bool {
    let program = fs::read_link(format!("/proc/{pid}/exe"));
    program.is_ok_and(|program| !SYSTEM_FOLDERS.iter().any(|folder| program.starts_with(folder)))
}

pub fn row(pid: u32) -> Option<Row> {
    let (is_ours, process) = (is_ours(pid), Linux.get(pid).ok()??);
    let started = Linux.start_time(&process.id)?.duration_since(UNIX_EPOCH).ok()?.as_secs();
    Some(Row {
        name: process.name,
        parent: process.parent,
        started: if is_ours { started } else { 0 },
        exited: process.exited,
        stopped: process.stopped,
    })
}

pub fn children(pid: u32) -> Vec<u32> {
    Linux.children(pid)
}

pub fn open_files(pid: u32) -> Vec<OpenFile> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let describe = |descriptor: fs::DirEntry| {
        let path = fs::read_link(descriptor.path()).ok().filter(|path| path.is_absolute())?;
        let info = fs::read_to_string(format!("/proc/{pid}/fdinfo/{}", descriptor.file_name().display()));
        Some(OpenFile { path, has_locked: info.ok()?.contains("\nlock:") })
    };
    descriptors.filter(|_| is_ours(pid)).filter_map(describe).collect()
}

pub fn is_locked(file: &Path) -> bool {
    Linux.holder_of_lock(file).is_some()
}

/// By its status, since the folder of a zombie is root's.
fn is_ours(pid: u32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let user =
        status.lines().find_map(|line| line.strip_prefix("Uid:")?.split_whitespace().nth(1)?.parse().ok());
    user == Some(rustix::process::geteuid().as_raw())
}
