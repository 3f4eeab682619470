//! The holder as a Unix process: its session, signals and descriptors, and what its agent inherits.

#![allow(unsafe_code, reason = "signal dispositions and pre_exec have no safe API")]

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use dogwatch_os::attributes::Attributes;
use libc::{SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGXFSZ, c_int};
use rustix::process::{Pid, getpid, setpgid, setsid};
use rustix::stdio;

use crate::nonblocking::{Wait, read_available};

/// SIGTERM is among them so that the holder can record its agent's exit when the host shuts down.
const IGNORED: [c_int; 9] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGTSTP, SIGTTIN, SIGTTOU, SIGXFSZ];
const HIGHEST_SIGNAL: c_int = 64;

/// Cuts every tie to whatever started the holder. It must come before any file is opened.
pub fn daemonize() -> io::Result<()> {
    dogwatch_os::memory::release_freed_memory_promptly();
    dogwatch_os::detach::close_inherited_descriptors();
    IGNORED.into_iter().for_each(|signal| set_disposition(signal, libc::SIG_IGN));
    unblock_signals();
    lead_a_session()?;
    dogwatch_os::become_subreaper()
}

/// Makes the command start as a shell would start it: in its own process group, with default signals,
/// and in the foreground of the terminal on its standard input, if it has one.
pub fn start_as_job(command: &mut Command, on_terminal: bool, attributes: Attributes) {
    let prepare = move || {
        attributes.apply();
        setpgid(None, None)?;
        if on_terminal {
            // A background process may do this only because SIGTTOU is still ignored.
            rustix::termios::tcsetpgrp(stdio::stdin(), getpid())?;
        }
        (1..=HIGHEST_SIGNAL).for_each(|signal| set_disposition(signal, libc::SIG_DFL));
        Ok(())
    };
    // SAFETY: the closure makes only async-signal-safe system calls, and allocates nothing.
    unsafe { command.pre_exec(prepare) };
}

/// Ends a wait when a child exits, stops or continues.
pub struct ChildSignals(UnixStream);

impl ChildSignals {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(libc::SIGCHLD, writer)?;
        Ok(Self(reader))
    }

    pub fn register<'fd>(&'fd self, wait: &mut Wait<'fd>) {
        wait.readable(&self.0);
    }

    pub fn clear(&self) {
        read_available(&self.0, 1, |_| {});
    }
}

fn lead_a_session() -> io::Result<()> {
    // In a container these ids are 0 where the leader is outside it, which rustix's calls rule out.
    // SAFETY: the calls only read the process table.
    let (session, parents_group) = unsafe { (libc::getsid(0), libc::getpgid(libc::getppid())) };
    if Pid::from_raw(session.max(0)) != Some(getpid()) && setsid().is_err() {
        // The leader of a process group can't start a session until it has left that group.
        setpgid(None, Pid::from_raw(parents_group.max(0)))?;
        setsid()?;
    }
    Ok(())
}

fn set_disposition(signal: c_int, disposition: libc::sighandler_t) {
    // SAFETY: the disposition is SIG_IGN or SIG_DFL, so no handler runs. A signal that doesn't exist or
    // can't be changed gives an error and nothing else.
    unsafe { libc::signal(signal, disposition) };
}

fn unblock_signals() {
    let mut none = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before `sigprocmask` reads it.
    unsafe {
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut());
    }
}
