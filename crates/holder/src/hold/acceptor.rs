//! Accepts connections, and keeps each until its first message says what kind it is.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use crate::link::Link;
use crate::nonblocking::Wait;
use crate::protocol::{Frame, ToHolder};

/// The limit for each kind of connection. The three together stay under the lowest usual limit on descriptors.
pub const MOST_CONNECTIONS: usize = 64;
/// A connection that can't be accepted stays ready, and would spin the loop.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub struct Acceptor {
    listener: UnixListener,
    waiting: VecDeque<Link>,
    paused_until: Option<Instant>,
}

impl Acceptor {
    pub fn new(listener: UnixListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self { listener, waiting: VecDeque::new(), paused_until: None })
    }

    /// The connections whose first message has now arrived, each with that message.
    pub fn identified(&mut self, now: Instant) -> Vec<(Link, ToHolder)> {
        self.accept(now);
        let mut identified = Vec::new();
        for mut link in std::mem::take(&mut self.waiting) {
            link.receive();
            match std::iter::from_fn(|| link.pop()).find_map(first_message) {
                Some(message) => identified.push((link, message)),
                None if link.is_open() => self.waiting.push_back(link),
                None => {}
            }
        }
        identified
    }

    pub fn register<'fd>(&'fd self, wait: &mut Wait<'fd>) {
        self.waiting.iter().for_each(|link| link.register(wait));
        match self.paused_until {
            None => wait.readable(&self.listener),
            paused => wait.until(paused),
        }
    }

    /// Accepts one connection per loop, so that each is read before it can be pushed out.
    fn accept(&mut self, now: Instant) {
        self.paused_until = None;
        match self.listener.accept().and_then(|(stream, _)| Link::new(stream)) {
            Ok(link) => {
                if self.waiting.len() == MOST_CONNECTIONS {
                    self.waiting.pop_front();
                }
                self.waiting.push_back(link);
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => self.paused_until = Some(now + PAUSE_AFTER_FAILURE),
        }
    }
}

fn first_message(frame: Frame<ToHolder>) -> Option<ToHolder> {
    match frame {
        Frame::Message(ToHolder::Unknown) | Frame::Bytes(_) => None,
        Frame::Message(message) => Some(message),
    }
}
