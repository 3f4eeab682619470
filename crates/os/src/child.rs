//! Running a helper program that may hang.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

const TERMINATION_GRACE: Duration = Duration::from_secs(5);

/// After the timeout it is ended, with all that it has started, and the error is `TimedOut`.
pub fn output_within(command: &mut Command, timeout: Duration) -> io::Result<Output> {
    finish_within(command.stdin(Stdio::null()), timeout, Child::wait_with_output)
}

/// Like [`output_within`], with this as its standard input.
pub fn output_for_input(command: &mut Command, input: Vec<u8>, timeout: Duration) -> io::Result<Output> {
    finish_within(command.stdin(Stdio::piped()), timeout, move |mut child| {
        if let Some(mut pipe) = child.stdin.take() {
            std::thread::spawn(move || pipe.write_all(&input));
        }
        child.wait_with_output()
    })
}

/// Like [`output_within`], but its standard output is closed after `most` bytes, which may make it fail.
pub fn start_of_output(command: &mut Command, most: u64, timeout: Duration) -> io::Result<Output> {
    finish_within(command.stdin(Stdio::null()), timeout, move |mut child| {
        let pipe = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let (rest, mut stdout) = (std::thread::spawn(move || child.wait_with_output()), Vec::new());
        pipe.take(most).read_to_end(&mut stdout)?;
        Ok(Output { stdout, ..rest.join().map_err(|_| io::ErrorKind::BrokenPipe)?? })
    })
}

fn finish_within(
    command: &mut Command,
    timeout: Duration,
    finish: impl FnOnce(Child) -> io::Result<Output> + Send + 'static,
) -> io::Result<Output> {
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn()?;
    let (group, (ended, ending)) = (Pid::from_child(&child), mpsc::channel());
    std::thread::spawn(move || ended.send(finish(child)));
    ending.recv_timeout(timeout).unwrap_or_else(|_| {
        // Not KILL at first, so that git takes its lock files away.
        let _ = kill_process_group(group, Signal::TERM);
        let _ = kill_process_group(group, Signal::CONT);
        std::thread::spawn(move || {
            if ending.recv_timeout(TERMINATION_GRACE).is_err() {
                let _ = kill_process_group(group, Signal::KILL);
            }
        });
        Err(io::Error::new(io::ErrorKind::TimedOut, format!("it took more than {} s", timeout.as_secs())))
    })
}

/// Without the entries that stand for the working directory, whose files may be anybody's.
pub fn absolute_path_entries(path: &str) -> OsString {
    std::env::join_paths(std::env::split_paths(path).filter(|entry| entry.is_absolute())).unwrap_or_default()
}

/// Looks as a shell in `directory` would, except that an empty entry of `path` stands for nothing.
pub fn find_program(name: &str, path: impl AsRef<OsStr>, directory: &Path) -> Option<PathBuf> {
    let folders = std::env::split_paths(&path).filter(|folder| !folder.as_os_str().is_empty());
    folders.map(|folder| directory.join(folder).join(name)).find(|path| is_program(path))
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_given_up_on() {
        let output = output_within(Command::new("sleep").arg("600"), Duration::from_millis(10));
        assert_eq!(output.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }

    #[test]
    fn the_working_directory_is_never_searched() {
        assert_eq!(absolute_path_entries(".:/usr/bin::node_modules/.bin:/bin"), "/usr/bin:/bin");
    }
}
