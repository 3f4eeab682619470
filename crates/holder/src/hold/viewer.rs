//! A viewer's connection: its keys, and the output that it has yet to take.

use std::mem;
use std::time::Instant;

use crate::folder::Size;
use crate::keys::{Input, Scanner};
use crate::link::Link;
use crate::protocol::{Frame, FromHolder, ToHolder};
use crate::terminal::Model;

/// A viewer that falls this far behind skips ahead to the current screen.
const LARGEST_BACKLOG: usize = 1 << 20;

pub struct Viewer {
    pub link: Link,
    pub size: Size,
    pub last_key: Option<(Instant, Input)>,
    scanner: Scanner,
    feed: OutputState,
}

enum OutputState {
    /// Gets the agent's output. This is what it has not been sent yet.
    Live(Vec<u8>),
    /// Gets a whole picture, as soon as it has taken what it was sent. The first has the scrollback.
    Unpainted {
        first: bool,
    },
    /// Has given its terminal back to the shell.
    Suspended,
    Ended,
}

pub enum ViewerEvent<'a> {
    Input(Input, &'a [u8]),
    Continue,
}

impl Viewer {
    pub fn new(link: Link, size: Size) -> Self {
        Self {
            link,
            size,
            last_key: None,
            scanner: Scanner::default(),
            feed: OutputState::Unpainted { first: true },
        }
    }

    pub fn is_watching(&self) -> bool {
        matches!(self.feed, OutputState::Live(_) | OutputState::Unpainted { .. })
    }

    pub fn is_live(&self) -> bool {
        matches!(self.feed, OutputState::Live(_))
    }

    pub fn listen(&mut self, now: Instant, mut hear: impl FnMut(ViewerEvent<'_>)) {
        self.link.receive();
        while let Some(frame) = self.link.pop() {
            match frame {
                Frame::Bytes(bytes) => {
                    let mut emit = |input, bytes: &[u8]| {
                        if matches!(input, Input::Keys | Input::Ctrl(_)) {
                            self.last_key = Some((now, input));
                        }
                        hear(ViewerEvent::Input(input, bytes));
                    };
                    self.scanner.scan(&bytes, &mut emit);
                    // The viewer has already waited for the rest of any sequence.
                    self.scanner.release(emit);
                }
                Frame::Message(ToHolder::Resize { size }) => self.size = size,
                Frame::Message(ToHolder::Continue) => {
                    if matches!(self.feed, OutputState::Suspended) {
                        self.feed = OutputState::Unpainted { first: false };
                    }
                    hear(ViewerEvent::Continue);
                }
                Frame::Message(_) => {}
            }
        }
    }

    pub fn show(&mut self, output: &[u8]) {
        match &mut self.feed {
            OutputState::Live(backlog) if backlog.len() < LARGEST_BACKLOG => {
                backlog.extend_from_slice(output)
            }
            _ => self.repaint(),
        }
    }

    pub fn repaint(&mut self) {
        if self.is_live() {
            self.feed = OutputState::Unpainted { first: false };
        }
    }

    pub fn flush(&mut self, model: &mut Model) {
        self.link.flush();
        if self.link.is_flushed() {
            self.catch_up(model);
            self.link.flush();
        }
    }

    pub fn suspend(&mut self, model: &mut Model) {
        self.catch_up(model);
        self.link.send(&FromHolder::Suspended);
        (self.feed, self.last_key) = (OutputState::Suspended, None);
    }

    pub fn end(&mut self, model: &mut Model) {
        self.catch_up(model);
        self.link.send(&FromHolder::Ended);
        self.link.flush();
        self.feed = OutputState::Ended;
    }

    fn catch_up(&mut self, model: &mut Model) {
        match &mut self.feed {
            OutputState::Live(backlog) => self.link.send_bytes(&mem::take(backlog)),
            OutputState::Unpainted { first } => {
                self.link.send(&FromHolder::Repaint);
                if *first {
                    self.link.send_bytes(&model.paint_scrollback(self.size));
                }
                self.link.send_bytes(model.paint(self.size).as_bytes());
                self.feed = OutputState::Live(Vec::new());
            }
            OutputState::Suspended | OutputState::Ended => {}
        }
    }
}
