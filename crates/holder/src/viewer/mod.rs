//! Attaching this process's terminal to a holder.

mod detach_key;
mod display;
mod signals;
mod tty;

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

pub use detach_key::{BadDetachKey, DetachKey};

use self::display::Display;
use self::signals::Signals;
use self::tty::Tty;
use crate::folder::{RunFolder, Size};
use crate::keys::{Input, Scanner};
use crate::link::Link;
use crate::nonblocking::Wait;
use crate::protocol::{Frame, FromHolder, ToHolder, VERSION};

/// How long the start of a sequence waits for its end. A lone Esc never waits.
const SEQUENCE_TIMEOUT: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub detach_key: DetachKey,
    /// One line, shown over the top row for a moment.
    pub banner: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The person detached, or this process was told to end. The agent goes on.
    Detached,
    /// The agent exited.
    Ended,
    /// The holder closed the connection without saying why.
    Lost,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("attaching needs a terminal on standard input and output")]
    NotATerminal,
    #[error("can't reach the agent's holder: {0}")]
    Connect(io::Error),
    #[error("this agent runs without a terminal, so there is nothing to attach to")]
    Headless,
    #[error("can't use this terminal: {0}")]
    Terminal(#[from] io::Error),
}

/// Shows the agent on this process's terminal and passes keys to it, until either side leaves.
/// However it returns, the terminal is as it was, with the cursor below what the agent showed.
pub fn attach(folder: &RunFolder, options: &Options) -> Result<Outcome, Error> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::NotATerminal);
    }
    let link = dogwatch_os::socket::connect(&folder.socket()).and_then(Link::new).map_err(Error::Connect)?;
    let mut attachment = Attachment {
        signals: Signals::catch()?,
        tty: Tty::raw()?,
        link,
        display: None,
        banner: Some(&options.banner),
        detach_key: Input::Ctrl(options.detach_key.0),
        scanner: Scanner::default(),
        release_at: None,
    };
    attachment.link.send(&ToHolder::View { version: VERSION, size: size() });
    let outcome = attachment.run();
    // The terminal may be gone by now, and then there is nothing to restore.
    let _ = attachment.close_display();
    outcome
}

/// The size of this process's terminal, if it has one that knows its size.
pub fn terminal_size() -> Option<Size> {
    use rustix::stdio::{stderr, stdin, stdout};
    let size =
        [stdout(), stdin(), stderr()].into_iter().find_map(|tty| rustix::termios::tcgetwinsize(tty).ok())?;
    (size.ws_col > 0 && size.ws_row > 0).then_some(Size { cols: size.ws_col, rows: size.ws_row })
}

fn size() -> Size {
    terminal_size().unwrap_or(Size::USUAL)
}

struct Attachment<'a> {
    /// Declared before `signals`, so that it is restored while they are still caught.
    tty: Tty,
    signals: Signals,
    link: Link,
    /// `None` while the screen is the person's own: before the first picture, and when suspended.
    display: Option<Display>,
    /// The banner, until it has been shown.
    banner: Option<&'a str>,
    detach_key: Input,
    scanner: Scanner,
    release_at: Option<Instant>,
}

impl Attachment<'_> {
    fn run(&mut self) -> Result<Outcome, Error> {
        loop {
            self.link.flush();
            let has_input = self.wait();
            if self.signals.should_exit() || self.pass_keys(has_input) {
                return Ok(Outcome::Detached);
            }
            if self.signals.take_resize() {
                self.resize();
            }
            if let Some(outcome) = self.read_holder()? {
                return Ok(outcome);
            }
            if let Some(display) = &mut self.display {
                self.tty.write(&display.take_output(Instant::now()))?;
            }
        }
    }

    /// Returns whether the terminal has input.
    fn wait(&self) -> bool {
        let mut wait = Wait::default();
        wait.readable(&self.tty);
        self.signals.register(&mut wait);
        self.link.register(&mut wait);
        wait.until(self.release_at);
        wait.until(self.display.as_ref().and_then(Display::banner_until));
        wait.block()
    }

    /// Returns whether the person has left, by the detach key or by closing the terminal.
    fn pass_keys(&mut self, has_input: bool) -> bool {
        let (mut keys, mut left) = (Vec::new(), false);
        let pass = |input, bytes: &[u8]| {
            left |= input == self.detach_key;
            if !left {
                keys.extend_from_slice(bytes);
            }
        };
        if has_input {
            let Some(bytes) = self.tty.read() else { return true };
            self.scanner.scan(&bytes, pass);
            self.release_at = self.scanner.is_holding().then(|| Instant::now() + SEQUENCE_TIMEOUT);
        } else if self.release_at.take_if(|at| *at <= Instant::now()).is_some() {
            self.scanner.release(pass);
        }
        self.link.send_bytes(&keys);
        self.link.flush();
        left
    }

    fn read_holder(&mut self) -> Result<Option<Outcome>, Error> {
        self.link.receive();
        while let Some(frame) = self.link.pop() {
            match (frame, &mut self.display) {
                (Frame::Bytes(bytes), Some(display)) => display.show(&bytes),
                (Frame::Message(FromHolder::Repaint), Some(display)) => display.start_over(),
                (Frame::Message(FromHolder::Repaint), None) => {
                    self.display = Some(Display::open(size(), self.banner.take(), Instant::now()));
                }
                (Frame::Message(FromHolder::Suspended), _) => self.suspend()?,
                (Frame::Message(FromHolder::Ended), _) => return Ok(Some(Outcome::Ended)),
                (Frame::Message(FromHolder::Headless), _) => return Err(Error::Headless),
                _ => {}
            }
        }
        Ok((!self.link.is_open()).then_some(Outcome::Lost))
    }

    fn resize(&mut self) {
        let size = size();
        self.link.send(&ToHolder::Resize { size });
        if let Some(display) = &mut self.display {
            display.resize(size);
        }
    }

    /// Hands the terminal to the shell until `fg`, as the agent would have if it ran here.
    fn suspend(&mut self) -> io::Result<()> {
        self.close_display()?;
        self.tty.restore();
        self.signals.stop_until_continued();
        // After `kill %1`, touching the terminal from the background would only stop this process again.
        if !self.signals.should_exit() {
            self.tty.make_raw()?;
            self.resize();
            self.link.send(&ToHolder::Continue);
        }
        Ok(())
    }

    fn close_display(&mut self) -> io::Result<()> {
        self.display.take().map_or(Ok(()), |display| self.tty.write(&display.close()))
    }
}
