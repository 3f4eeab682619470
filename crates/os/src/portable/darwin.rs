//! What macOS tells, and `sysinfo` doesn't pass on.

#![allow(unsafe_code, reason = "libproc and sysctl have no safe API")]

use std::ffi::{CStr, OsString, c_char, c_int};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use super::{OpenFile, Row};

/// From XNU's `sys/proc_info.h` and `sys/fcntl.h`, which `libc` has only in part.
const PROC_PIDFDVNODEPATHINFO: c_int = 2;
const PROC_PPID_ONLY: u32 = 6;
const FWASLOCKED: u32 = 0x4000;
/// As the argument of the two calls for a process's row.
const ZOMBIES_TOO: u64 = 1;
/// Of one process. The rest are not looked at.
const MOST_DESCRIPTORS: usize = 16_384;
const MOST_CHILDREN: usize = 1024;

/// `struct vnode_fdinfowithpath`.
#[repr(C)]
struct DescriptorInfo {
    open_flags: u32,
    _status: u32,
    _offset: i64,
    _kind: i32,
    _guard_flags: u32,
    vnode: libc::vnode_info_path,
}

const _: () = assert!(size_of::<DescriptorInfo>() == 1200);

pub fn boot() -> io::Result<String> {
    let mut id = [0_u8; 64];
    let (name, mut length) = (c"kern.bootsessionuuid", id.len());
    // SAFETY: the name ends in a NUL, and `length` is that of the buffer.
    let failed = unsafe {
        libc::sysctlbyname(name.as_ptr(), id.as_mut_ptr().cast(), &mut length, std::ptr::null_mut(), 0) != 0
    };
    if failed {
        return Err(io::Error::last_os_error());
    }
    Ok(CStr::from_bytes_until_nul(&id).map_err(io::Error::other)?.to_string_lossy().into_owned())
}

/// The kernel has already left out whatever it hides.
pub fn shows_details(_pid: u32) -> bool {
    true
}

pub fn shows_environment(_pid: u32) -> bool {
    true
}

pub fn row(pid: u32) -> Option<Row> {
    let row = |name: &[c_char], parent, status, started| Row {
        name: text(name).to_string_lossy().into_owned(),
        parent,
        started,
        exited: status == libc::SZOMB,
        stopped: status == libc::SSTOP,
    };
    let pid = c_int::try_from(pid).ok()?;
    // SAFETY: each struct is all integers, and is the one that its flavour fills.
    unsafe {
        let ask = |flavour| move |buffer, size| libc::proc_pidinfo(pid, flavour, ZOMBIES_TOO, buffer, size);
        if let Some(it) = filled::<libc::proc_bsdinfo>(ask(libc::PROC_PIDTBSDINFO)) {
            return Some(row(&it.pbi_comm, it.pbi_ppid, it.pbi_status, it.pbi_start_tvsec));
        }
        // Any other failure must not make one of our own processes look like another with the same pid.
        if io::Error::last_os_error().raw_os_error() != Some(libc::EPERM) {
            return None;
        }
        let it = filled::<libc::proc_bsdshortinfo>(ask(libc::PROC_PIDT_SHORTBSDINFO))?;
        Some(row(&it.pbsi_comm, it.pbsi_ppid, it.pbsi_status, 0))
    }
}

pub fn children(pid: u32) -> Vec<u32> {
    let mut list = [0_u32; MOST_CHILDREN];
    let size = size_of_val(&list) as c_int;
    // SAFETY: `size` is that of the buffer.
    let written = unsafe { libc::proc_listpids(PROC_PPID_ONLY, pid, list.as_mut_ptr().cast(), size) };
    list.into_iter().take(usize::try_from(written).unwrap_or(0) / size_of::<u32>()).collect()
}

pub fn open_files(pid: u32) -> Vec<OpenFile> {
    let Ok(pid) = c_int::try_from(pid) else { return Vec::new() };
    let mut list = vec![libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; MOST_DESCRIPTORS];
    let size = size_of_val(&list[..]) as c_int;
    // SAFETY: `size` is that of the buffer.
    let written =
        unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, list.as_mut_ptr().cast(), size) };
    list.truncate(usize::try_from(written).unwrap_or(0) / size_of::<libc::proc_fdinfo>());
    let describe = |descriptor: &libc::proc_fdinfo| {
        // SAFETY: the struct is all integers, and is the one that this flavour fills.
        let info: DescriptorInfo = unsafe {
            filled(|buffer, size| {
                libc::proc_pidfdinfo(pid, descriptor.proc_fd, PROC_PIDFDVNODEPATHINFO, buffer, size)
            })
        }?;
        let path = text(info.vnode.vip_path.as_flattened()).into();
        Some(OpenFile { path, has_locked: info.open_flags & FWASLOCKED != 0 })
    };
    list.iter().filter(|it| it.proc_fdtype == libc::PROX_FDTYPE_VNODE as u32).filter_map(describe).collect()
}

/// Here `F_GETLK` sees the locks of `flock` too, though not whose they are.
pub fn is_locked(file: &Path) -> bool {
    let Ok(file) = File::open(file) else { return false };
    let mut wanted = libc::flock { l_start: 0, l_len: 0, l_pid: 0, l_type: libc::F_WRLCK, l_whence: 0 };
    // SAFETY: the descriptor is open, and this command takes a `flock`.
    let is_answered = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETLK, &raw mut wanted) != -1 };
    is_answered && wanted.l_type != libc::F_UNLCK
}

/// `fill` gets a buffer and its size, and returns how much it wrote.
///
/// # Safety
///
/// Any bytes must be a valid `T`.
unsafe fn filled<T>(fill: impl FnOnce(*mut libc::c_void, c_int) -> c_int) -> Option<T> {
    let (mut value, size) = (MaybeUninit::<T>::zeroed(), size_of::<T>() as c_int);
    // SAFETY: its bytes are initialised, and the caller vouches for the rest.
    (fill(value.as_mut_ptr().cast(), size) == size).then(|| unsafe { value.assume_init() })
}

fn text(padded: &[c_char]) -> OsString {
    OsString::from_vec(padded.iter().map(|byte| byte.cast_unsigned()).take_while(|&byte| byte != 0).collect())
}
