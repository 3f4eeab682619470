//! What waits to be written to the agent. It is one queue, so nothing lands inside anything else.

use std::fs::File;

use crate::nonblocking::{Queue, Wait};

/// An agent that leaves this much unread gets nothing more until it has read some.
const LARGEST_QUEUE: usize = 4 << 20;

pub struct AgentInput {
    /// `None` once the agent has exited or closed its end.
    sink: Option<File>,
    queue: Queue,
}

impl AgentInput {
    pub fn new(sink: File) -> Self {
        Self { sink: Some(sink), queue: Queue::default() }
    }

    pub fn has_room(&self) -> bool {
        self.sink.is_some() && self.queue.len() < LARGEST_QUEUE
    }

    /// Takes all of the bytes, or none of them if there is no room.
    pub fn push(&mut self, bytes: &[u8]) {
        if self.has_room() {
            self.queue.push(bytes);
        }
    }

    pub fn flush(&mut self) {
        if self.sink.as_ref().is_some_and(|sink| self.queue.write_to(sink).is_err()) {
            self.close();
        }
    }

    pub fn close(&mut self) {
        *self = Self { sink: None, queue: Queue::default() };
    }

    pub fn register<'fd>(&'fd self, wait: &mut Wait<'fd>) {
        if let Some(sink) = self.sink.as_ref().filter(|_| !self.queue.is_empty()) {
            wait.writable(sink);
        }
    }
}
