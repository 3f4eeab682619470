//! Appending to the spool, in a way that a full disk delays but doesn't break.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use dogwatch_os::files;

use super::segment_path;
use crate::folder::RunFolder;
use crate::record::{Entry, Record};

/// A segment ends with the record that takes it past this.
pub(super) const SEGMENT_BYTES: u64 = 4 << 20;
pub(super) const KEPT_SEGMENTS: u64 = 4;
pub(super) const LARGEST_BACKLOG: usize = 8 << 20;
const RETRY: Duration = Duration::from_millis(500);

pub struct Writer {
    folder: PathBuf,
    segment: u64,
    /// Opened by the segment's first record.
    file: Option<File>,
    /// Where the last whole line ends. A line that was cut short is written again from here.
    offset: u64,
    last_seq: u64,
    stored_seq: u64,
    backlog: VecDeque<Line>,
    backlog_bytes: usize,
    retry_at: Option<Instant>,
    owes_sync: bool,
}

struct Line {
    seq: u64,
    bytes: Vec<u8>,
    /// Nothing else can tell the daemon what this record does.
    vital: bool,
}

impl Writer {
    pub fn new(folder: &RunFolder) -> Self {
        Self {
            folder: folder.path().to_owned(),
            segment: 1,
            file: None,
            offset: 0,
            last_seq: 0,
            stored_seq: 0,
            backlog: VecDeque::new(),
            backlog_bytes: 0,
            retry_at: None,
            owes_sync: false,
        }
    }

    /// The last record that was appended, even if it still waits for the disk.
    pub fn last_seq(&self) -> u64 {
        self.last_seq
    }

    /// The last record that a reader can see.
    pub fn stored_seq(&self) -> u64 {
        self.stored_seq
    }

    /// When to call [`Self::retry`], if any record waits for the disk.
    pub fn retry_at(&self) -> Option<Instant> {
        self.retry_at
    }

    pub fn append(&mut self, entry: Entry) {
        let vital = matches!(entry, Entry::Started { .. } | Entry::NotStarted { .. } | Entry::Exited { .. });
        self.last_seq += 1;
        let record = Record { seq: self.last_seq, at: unix_milliseconds(), entry };
        // A record has only string keys, so this can't fail.
        let mut bytes = serde_json::to_vec(&record).unwrap_or_default();
        bytes.push(b'\n');
        self.backlog_bytes += bytes.len();
        self.backlog.push_back(Line { seq: record.seq, bytes, vital });
        if self.retry_at.is_none() || vital {
            self.store_backlog();
        }
        self.drop_oldest();
    }

    pub fn retry(&mut self, now: Instant) {
        if self.retry_at.is_some_and(|due| due <= now) {
            self.store_backlog();
        }
    }

    /// Makes all records so far survive a power cut: now, or as soon as the disk takes them.
    pub fn sync(&mut self) {
        self.owes_sync = !self.backlog.is_empty();
        // Nothing can be done about a failure, and the records are still there to be read.
        let _ = self.file.as_ref().map(File::sync_all);
        let _ = File::open(&self.folder).and_then(|folder| folder.sync_all());
    }

    fn store_backlog(&mut self) {
        while let Some(line) = self.backlog.pop_front() {
            match self.store(&line.bytes) {
                Ok(()) => self.stored_seq = line.seq,
                // The run folder was deleted, so nobody will ever read this.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(_) => {
                    self.backlog.push_front(line);
                    self.retry_at = Some(Instant::now() + RETRY);
                    return;
                }
            }
            self.backlog_bytes -= line.bytes.len();
        }
        self.backlog = VecDeque::new();
        self.retry_at = None;
        if self.owes_sync {
            self.sync();
        }
    }

    fn store(&mut self, line: &[u8]) -> io::Result<()> {
        if self.offset >= SEGMENT_BYTES {
            (self.segment, self.file, self.offset) = (self.segment + 1, None, 0);
            if let Some(oldest) = self.segment.checked_sub(KEPT_SEGMENTS) {
                let _ = fs::remove_file(segment_path(&self.folder, oldest));
            }
        }
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(files::private().open(segment_path(&self.folder, self.segment))?),
        };
        file.write_all_at(line, self.offset)?;
        self.offset += line.len() as u64;
        Ok(())
    }

    /// Drops the oldest records that can be spared. The very first can't: part of it may be on disk.
    fn drop_oldest(&mut self) {
        while self.backlog_bytes > LARGEST_BACKLOG
            && let Some(spare) = self.backlog.iter().skip(1).position(|line| !line.vital)
            && let Some(line) = self.backlog.remove(spare + 1)
        {
            self.backlog_bytes -= line.bytes.len();
        }
    }
}

fn unix_milliseconds() -> i64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_millis()).unwrap_or(i64::MAX)
}
