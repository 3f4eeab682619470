//! Reading, writing and waiting for a loop that blocks in one place only.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::Instant;

use rustix::event::{FdSetElement, FdSetIter, Timespec, fd_set_insert, fd_set_num_elements, select};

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
    to_read: Vec<BorrowedFd<'fd>>,
    to_write: Vec<BorrowedFd<'fd>>,
    deadline: Option<Instant>,
}

impl<'fd> Wait<'fd> {
    pub fn readable(&mut self, source: &'fd impl AsFd) {
        self.to_read.push(source.as_fd());
    }

    pub fn writable(&mut self, sink: &'fd impl AsFd) {
        self.to_write.push(sink.as_fd());
    }

    pub fn readable_or_writable(&mut self, both: &'fd impl AsFd) {
        self.readable(both);
        self.writable(both);
    }

    pub fn until(&mut self, deadline: Option<Instant>) {
        self.deadline = self.deadline.into_iter().chain(deadline).min();
    }

    /// Returns whether the first source can be read. It may also return early, with nothing ready.
    ///
    /// With `select`, because on macOS `poll` and kqueue refuse `/dev/tty`.
    #[allow(unsafe_code)]
    pub fn block(self) -> bool {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        let bound = self.to_read.iter().chain(&self.to_write).map(|fd| fd.as_raw_fd() + 1).max().unwrap_or(0);
        let [mut to_read, mut to_write] = [&self.to_read, &self.to_write].map(|descriptors| {
            let mut set = vec![FdSetElement::default(); fd_set_num_elements(descriptors.len(), bound)];
            descriptors.iter().for_each(|fd| fd_set_insert(&mut set, fd.as_raw_fd()));
            set
        });
        // SAFETY: the descriptors are borrowed, so they are open.
        let waited =
            unsafe { select(bound, Some(&mut to_read), Some(&mut to_write), None, timeout.as_ref()) };
        let is_ready = |source: &BorrowedFd| FdSetIter::new(&to_read).any(|fd| fd == source.as_raw_fd());
        waited.is_ok() && self.to_read.first().is_some_and(is_ready)
    }
}
