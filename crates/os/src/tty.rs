//! The input of somebody else's terminal. It is never read here.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::termios::{QueueSelector, tcflush};

/// How many bytes have been typed and not yet read.
pub fn unread(device: &Path) -> io::Result<u64> {
    Ok(rustix::io::ioctl_fionread(open(device)?)?)
}

pub fn discard_unread(device: &Path) -> io::Result<()> {
    Ok(tcflush(open(device)?, QueueSelector::IFlush)?)
}

fn open(device: &Path) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(
        device,
        OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    )?)
}
