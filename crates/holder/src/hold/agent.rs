//! Starting the agent, on a terminal or on pipes.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Command;

use dogwatch_os::{ProcessId, files};
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd, ioctl_fionbio};
use rustix::process::Pid;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, InputModes, OptionalActions};

use super::console::Console;
use super::input::AgentInput;
use super::pipes::Pipes;
use super::{identify, process};
use crate::folder::{Launch, RunFolder, Size};
use crate::terminal::{Scrollback, Terminal};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("can't start in {}: {source}", cwd.display())]
    Directory { cwd: PathBuf, source: io::Error },
    #[error("can't open a terminal or pipes for the agent: {0}")]
    Wiring(io::Error),
    #[error("can't start {}: {source}", program.display())]
    Program { program: PathBuf, source: io::Error },
}

/// The holder's end of the agent's output.
pub enum AgentOutput {
    Pipes(Pipes),
    Console(Box<Console>),
}

pub struct Started {
    pub id: ProcessId,
    /// Also the id of its process group.
    pub pid: Pid,
    pub input: AgentInput,
    pub agent_output: AgentOutput,
}

pub fn start(launch: Launch, folder: &RunFolder) -> Result<Started, Error> {
    let Launch { program, args, env, cwd, terminal, opening, open_files, attributes, .. } = launch;
    if let Some(limit) = open_files {
        dogwatch_os::open_files::set_limit(limit);
    }
    // Checked separately, because a failed spawn doesn't say whether the directory or the program is missing.
    if let Err(source) = cwd.join(".").metadata() {
        return Err(Error::Directory { cwd, source });
    }
    let mut command = Command::new(&program);
    command.args(args).env_clear().envs(env).current_dir(cwd);
    process::start_as_job(&mut command, terminal.is_some(), attributes);
    let (mut input, agent_output) = match terminal {
        Some(size) => wire_terminal(&mut command, size, folder),
        None => wire_pipes(&mut command),
    }
    .map_err(Error::Wiring)?;
    input.push(opening.as_bytes());

    let failed = |source| Error::Program { program: program.clone(), source };
    let mut child = command.spawn().map_err(failed)?;
    // An agent that the daemon can't name could never be ended, so it must not run.
    let id = identify(child.id()).inspect_err(|_| drop(child.kill())).map_err(failed)?;
    Ok(Started { id, pid: Pid::from_child(&child), input, agent_output })
}

fn wire_pipes(command: &mut Command) -> io::Result<(AgentInput, AgentOutput)> {
    let (their_stdin, stdin) = io::pipe()?;
    let (stdout, their_stdout) = io::pipe()?;
    let (stderr, their_stderr) = io::pipe()?;
    command.stdin(their_stdin).stdout(their_stdout).stderr(their_stderr);
    let pipes = Pipes::new(nonblocking(stdout)?, nonblocking(stderr)?);
    Ok((AgentInput::new(nonblocking(stdin)?), AgentOutput::Pipes(pipes)))
}

fn wire_terminal(
    command: &mut Command,
    size: Size,
    folder: &RunFolder,
) -> io::Result<(AgentInput, AgentOutput)> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    fcntl_setfd(&master, FdFlags::CLOEXEC)?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let slave = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;
    // The holder leads the session, as a shell would. If the agent did, its process group would be an
    // orphan, and the system drops the SIGTSTP with which such a group tries to suspend itself.
    rustix::process::ioctl_tiocsctty(&slave)?;
    let mut settings = termios::tcgetattr(&slave)?;
    settings.input_modes |= InputModes::IUTF8;
    termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
    command.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave.try_clone()?);

    let scrollback = files::private().read(true).open(folder.scrollback_file());
    let terminal = Terminal::new(size, scrollback.map(Scrollback::new).unwrap_or_default());
    let master = nonblocking(master)?;
    let input = AgentInput::new(master.try_clone()?);
    Ok((input, AgentOutput::Console(Box::new(Console::new(master, slave, terminal)))))
}

fn nonblocking(descriptor: impl Into<OwnedFd>) -> io::Result<File> {
    let descriptor = descriptor.into();
    ioctl_fionbio(&descriptor, true)?;
    Ok(descriptor.into())
}
