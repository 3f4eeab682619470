//! A command on a terminal of its own, whose other end is ours.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;

use dogwatch_testkit::Sandbox;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

pub struct Terminal {
    pub process: Child,
    ours: File,
}

impl Terminal {
    pub fn open(sandbox: &Sandbox, words: &[&str]) -> Self {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).expect("a terminal");
        fcntl_setfd(&ours, FdFlags::CLOEXEC).expect("a descriptor that no child gets");
        let size = Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
        grantpt(&ours).and(unlockpt(&ours)).and(tcsetwinsize(&ours, size)).expect("a usable terminal");
        let name = ptsname(&ours, Vec::new()).expect("its name").to_string_lossy().into_owned();
        let mut command = sandbox.command("setsid");
        // A session's leader takes the first terminal that it opens for its own.
        command.args(["sh", "-c", r#"exec "$@" <>"$0" >&0 2>&0"#, &name]).args(words);
        Self { process: command.spawn().expect("it runs"), ours: ours.into() }
    }

    pub fn press(&mut self, keys: &str) {
        self.ours.write_all(keys.as_bytes()).expect("the terminal takes keys");
    }

    /// So that nothing drawn earlier is taken for an answer.
    pub fn skip_output(&mut self) {
        while let Ok(waiting @ 1..) = rustix::io::ioctl_fionread(&self.ours) {
            self.ours.read_exact(&mut vec![0; waiting as usize]).expect("the terminal is open");
        }
    }

    /// Reads until this character has been drawn.
    pub fn see(&mut self, mark: char) {
        let (mark, mut buffer) = (mark.to_string().into_bytes(), vec![0; 1 << 16]);
        let mut kept = 0;
        loop {
            let end = kept + self.ours.read(&mut buffer[kept..]).expect("the terminal is open");
            if memchr::memmem::find(&buffer[..end], &mark).is_some() {
                return;
            }
            kept = end.min(mark.len() - 1);
            buffer.copy_within(end - kept..end, 0);
        }
    }

    /// Takes all output from now on, and answers what a program may wait for: which terminal this is.
    pub fn run_unwatched(&self) {
        let mut ours = self.ours.try_clone().expect("a second descriptor");
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = ours.read(&mut buffer) {
                for _ in memchr::memmem::find_iter(&buffer[..length], b"\x1b[c") {
                    let _ = ours.write_all(b"\x1b[?62;22c");
                }
            }
        });
    }
}
