//! One end of a connection to a holder, which never blocks.

use std::io;
use std::os::unix::net::UnixStream;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::nonblocking::{Queue, Wait, read_available};
use crate::protocol::{Decoder, Frame, encode_bytes, encode_message};

/// How much one connection may read or frame at a time, so that it starves no other.
const SHARE: usize = 64 << 10;
/// A peer that leaves this much unread is cut off.
const LARGEST_OUTBOX: usize = 32 << 20;

pub struct Link {
    stream: UnixStream,
    inbox: Decoder,
    outbox: Queue,
    open: bool,
}

impl Link {
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self { stream, inbox: Decoder::default(), outbox: Queue::default(), open: true })
    }

    /// Frames that came before the end can still be popped once this is false.
    pub fn is_open(&self) -> bool {
        self.open
    }

    pub fn is_flushed(&self) -> bool {
        self.outbox.is_empty()
    }

    pub fn receive(&mut self) {
        self.open = self.open && read_available(&self.stream, SHARE, |bytes| self.inbox.push(bytes));
    }

    pub fn pop<M: DeserializeOwned>(&mut self) -> Option<Frame<M>> {
        self.inbox.pop().unwrap_or_else(|_too_large| {
            self.open = false;
            None
        })
    }

    pub fn send(&mut self, message: &impl Serialize) {
        self.enqueue(&encode_message(message));
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        bytes.chunks(SHARE).for_each(|chunk| self.enqueue(&encode_bytes(chunk)));
    }

    pub fn flush(&mut self) {
        // A peer that is gone may have left frames behind, so only reading finds the end.
        let _ = self.outbox.write_to(&self.stream);
    }

    pub fn register<'fd>(&'fd self, wait: &mut Wait<'fd>) {
        if self.is_flushed() {
            wait.readable(&self.stream);
        } else {
            wait.readable_or_writable(&self.stream);
        }
    }

    fn enqueue(&mut self, frame: &[u8]) {
        self.open &= self.outbox.len() < LARGEST_OUTBOX;
        if self.open {
            self.outbox.push(frame);
        }
    }
}
