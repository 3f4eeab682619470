//! The input of somebody else's terminal. It is never read here.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{QueueSelector, tcflush};

/// How many bytes have been typed and not yet read.
pub fn unread(device: &Path) -> io::Result<u64> {
    let terminal = open(device)?;
    // Linux counts bytes that are still on their way in only after a poll.
    let _ = poll(&mut [PollFd::new(&terminal, PollFlags::IN)], Some(&Timespec::default()));
    Ok(rustix::io::ioctl_fionread(terminal)?)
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

/// The socket and the server's pid, from the value of `$TMUX`.
pub fn tmux_server_in(address: &str) -> Option<(&str, u32)> {
    let [_, pid, socket] = address.rsplitn(3, ',').collect::<Vec<_>>()[..] else { return None };
    Some((socket, pid.parse().ok()?))
}
