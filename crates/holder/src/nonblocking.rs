//! Reading, writing and waiting for a loop that blocks in one place only.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec};

/// Small, because a stack page that was used once stays in memory.
const CHUNK: usize = 4096;

/// Passes on what can be read now, up to about `limit` bytes. Returns false once the source has ended.
pub fn read_available(mut source: impl Read, limit: usize, mut take: impl FnMut(&[u8])) -> bool {
    let mut chunk = [0; CHUNK];
    let mut total = 0;
    while total < limit {
        match source.read(&mut chunk) {
            Ok(0) => return false,
            Ok(length) => {
                take(&chunk[..length]);
                total += length;
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return error.kind() == ErrorKind::WouldBlock,
        }
    }
    true
}

/// Bytes that wait for their reader. It holds no memory while it is empty.
#[derive(Debug, Default)]
pub struct Queue(VecDeque<u8>);

impl Queue {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Writes what the sink takes now. After an error the queue is empty.
    pub fn write_to(&mut self, mut sink: impl Write) -> io::Result<()> {
        let mut outcome = Ok(());
        while !self.is_empty() && outcome.is_ok() {
            match sink.write(self.0.as_slices().0) {
                Ok(0) => return Ok(()),
                Ok(length) => drop(self.0.drain(..length)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => outcome = Err(error),
            }
        }
        *self = Self::default();
        outcome
    }
}

/// All that should end one wait. With no deadline, nothing but a descriptor does.
#[derive(Default)]
pub struct Wait<'fd> {
    descriptors: Vec<PollFd<'fd>>,
    deadline: Option<Instant>,
}

impl<'fd> Wait<'fd> {
    pub fn readable(&mut self, source: &'fd impl AsFd) {
        self.add(source.as_fd(), PollFlags::IN);
    }

    pub fn writable(&mut self, sink: &'fd impl AsFd) {
        self.add(sink.as_fd(), PollFlags::OUT);
    }

    pub fn readable_or_writable(&mut self, both: &'fd impl AsFd) {
        self.add(both.as_fd(), PollFlags::IN | PollFlags::OUT);
    }

    pub fn until(&mut self, deadline: Option<Instant>) {
        self.deadline = self.deadline.into_iter().chain(deadline).min();
    }

    /// Returns whether the first descriptor is ready. It may also return early, with nothing ready.
    pub fn block(mut self) -> bool {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        rustix::event::poll(&mut self.descriptors, timeout.as_ref()).is_ok()
            && self.descriptors.first().is_some_and(|first| !first.revents().is_empty())
    }

    fn add(&mut self, descriptor: BorrowedFd<'fd>, flags: PollFlags) {
        self.descriptors.push(PollFd::from_borrowed_fd(descriptor, flags));
    }
}
