//! Running a program that may take long, with its output passed on as it comes.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::detach::end_with_this_thread;

const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
/// As at a Ctrl-C first. A shell's background jobs ignore that. Each signal has its time to work.
const POLITE_SIGNALS: [(Signal, Duration); 2] =
    [(Signal::INT, Duration::from_secs(1)), (Signal::TERM, Duration::from_secs(4))];
/// No pipe holds more, so one read empties it.
const LARGEST_PIPE: usize = 1 << 20;

/// `on_output` gets standard output and standard error together. Once `is_cancelled`, the program is ended with all
/// that it has started. Otherwise what it leaves in the background runs on.
pub fn run(
    mut command: Command,
    on_output: impl FnMut(&[u8]),
    is_cancelled: impl Fn() -> bool,
) -> io::Result<ExitStatus> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0);
    end_with_this_thread(&mut command);
    let mut child = command.spawn()?;
    // It holds the pipe open.
    drop(command);
    let mut output = Output { pipe: Some(reader), buffer: vec![0; LARGEST_PIPE], on_output };
    while !has_exited(&child) {
        if is_cancelled() {
            end_group(&child, &mut output);
            return child.wait();
        }
        output.forward(BETWEEN_LOOKS);
    }
    output.finish();
    child.wait()
}

/// It isn't reaped, so the number of its group stays its own.
fn has_exited(child: &Child) -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(waitid(WaitId::Pid(Pid::from_child(child)), options), Ok(None))
}

fn end_group(leader: &Child, output: &mut Output<impl FnMut(&[u8])>) {
    let group = Pid::from_child(leader);
    for (signal, grace) in POLITE_SIGNALS {
        let _ = kill_process_group(group, signal);
        let deadline = Instant::now() + grace;
        while (output.pipe.is_some() || !has_exited(leader)) && Instant::now() < deadline {
            output.forward(BETWEEN_LOOKS);
        }
    }
    let _ = kill_process_group(group, Signal::KILL);
}

struct Output<F> {
    /// `None` once every writer has closed it.
    pipe: Option<PipeReader>,
    buffer: Vec<u8>,
    on_output: F,
}

impl<F: FnMut(&[u8])> Output<F> {
    fn forward(&mut self, timeout: Duration) {
        let Some(pipe) = &mut self.pipe else { return std::thread::sleep(timeout) };
        let timeout = Timespec::try_from(timeout).unwrap_or_default();
        if poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&timeout)).is_ok_and(|ready| ready > 0) {
            match pipe.read(&mut self.buffer) {
                Ok(0) | Err(_) => self.pipe = None,
                Ok(length) => (self.on_output)(&self.buffer[..length]),
            }
        }
    }

    fn finish(mut self) {
        // The first read empties the pipe, and the second finds its end.
        (0..2).for_each(|_| self.forward(Duration::ZERO));
        // A process in the background would die at its next write to a pipe that has no reader.
        if let Some(pipe) = self.pipe {
            let mut sink = Command::new("cat");
            let _ = sink.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null()).current_dir("/").spawn();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// It is cancelled once it has printed `cancel_at`.
    fn shell(script: &str, cancel_at: &str) -> (Option<i32>, String) {
        let (mut command, printed) = (Command::new("/bin/sh"), RefCell::new(String::new()));
        command.args(["-c", script]);
        let note = |bytes: &[u8]| printed.borrow_mut().push_str(str::from_utf8(bytes).unwrap());
        let status = run(command, note, || printed.borrow().contains(cancel_at)).unwrap();
        (status.code(), printed.take())
    }

    #[test]
    fn both_streams_arrive_in_order() {
        assert_eq!(shell("echo a; echo b >&2; echo c; exit 3", "never"), (Some(3), "a\nb\nc\n".to_owned()));
    }

    #[test]
    fn a_cancelled_program_may_clean_up() {
        let script = "trap 'echo clean; exit 7' INT TERM; echo up; while :; do sleep 1; done";
        let (code, printed) = shell(script, "up");
        assert!(code == Some(7) && printed.ends_with("clean\n"), "{code:?} {printed}");
    }
}
