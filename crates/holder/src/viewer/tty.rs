//! This process's terminal, in raw mode for as long as the value lives.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

use crate::nonblocking::Wait;

const LARGEST_READ: usize = 16 << 10;

pub struct Tty {
    /// What to go back to, while the terminal is raw.
    original: Option<Termios>,
}

impl Tty {
    pub fn raw() -> io::Result<Self> {
        let mut tty = Self { original: None };
        tty.make_raw()?;
        Ok(tty)
    }

    pub fn make_raw(&mut self) -> io::Result<()> {
        let original = tcgetattr(stdin())?;
        let mut raw = original.clone();
        raw.make_raw();
        rustix::io::retry_on_intr(|| tcsetattr(stdin(), OptionalActions::Now, &raw))?;
        self.original = Some(original);
        Ok(())
    }

    /// Unread input is thrown away: mouse reports and answers meant for the agent would garble a shell.
    pub fn restore(&mut self) {
        if let Some(original) = self.original.take() {
            let _ = rustix::io::retry_on_intr(|| tcsetattr(stdin(), OptionalActions::Flush, &original));
        }
    }

    /// Blocks unless there is input. `None` means that the terminal is gone.
    pub fn read(&self) -> Option<Vec<u8>> {
        let mut bytes = [0; LARGEST_READ];
        match rustix::io::read(stdin(), &mut bytes) {
            Ok(length @ 1..) => Some(bytes[..length].to_vec()),
            Err(Errno::INTR | Errno::AGAIN) => Some(Vec::new()),
            Ok(0) | Err(_) => None,
        }
    }

    pub fn write(&self, mut bytes: &[u8]) -> io::Result<()> {
        let terminal = stdout();
        while !bytes.is_empty() {
            match rustix::io::write(terminal, bytes) {
                Ok(length) => bytes = &bytes[length..],
                // Another program can leave a terminal non-blocking.
                Err(Errno::INTR | Errno::AGAIN) => {
                    let mut wait = Wait::default();
                    wait.writable(&terminal);
                    wait.block();
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

impl AsFd for Tty {
    fn as_fd(&self) -> BorrowedFd<'_> {
        stdin()
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        self.restore();
    }
}
