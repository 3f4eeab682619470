//! Reading a part of a file backwards, in blocks of whole lines.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::{memchr, memrchr};

use crate::records::jsonl::LONGEST_LINE;

/// A search for a common word needs no more of most files.
const FIRST_BLOCK: u64 = 32 << 10;
/// It stays in the processor's cache while it is scanned.
const USUAL_BLOCK: u64 = 512 << 10;

pub struct Blocks<'a> {
    file: File,
    /// Lines that end within this are still to come.
    left: Range<u64>,
    /// Whether `left` ends in a line that isn't to be given: one of the next part's, or one that is too long.
    ends_within_line: bool,
    size: u64,
    buffer: &'a mut Vec<u8>,
}

impl<'a> Blocks<'a> {
    /// A line belongs to the part that has its last byte.
    pub fn open(path: &Path, part: Range<u64>, buffer: &'a mut Vec<u8>) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let (left, ends_within_line) = (part.start..part.end.min(length), part.end < length);
        Ok(Self { file, left, ends_within_line, size: FIRST_BLOCK, buffer })
    }

    /// With where it starts. Lines over [`LONGEST_LINE`] are passed over.
    pub fn previous(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        while !self.left.is_empty() {
            let from = self.left.end.saturating_sub(self.size);
            let size = (self.left.end - from) as usize;
            if self.buffer.len() < size {
                self.buffer.resize(size, 0);
            }
            let read = &mut self.buffer[..size];
            self.file.read_exact_at(read, from)?;
            let end = if self.ends_within_line { memrchr(b'\n', read).map_or(0, |at| at + 1) } else { size };
            self.ends_within_line = end == 0;
            self.left.end = from + end as u64;
            if end == 0 || self.left.is_empty() {
                continue;
            }
            let start = match self.left.start.checked_sub(from) {
                Some(ours) if let Some(at) = memrchr(b'\n', &read[..ours as usize]) => Some(at + 1),
                _ if from == 0 => Some(0),
                _ => memchr(b'\n', &read[..end - 1]).map(|at| at + 1),
            };
            match start {
                Some(start) => {
                    (self.left.end, self.size) = (from + start as u64, USUAL_BLOCK.min(4 * self.size));
                    return Ok(Some((self.left.end, &self.buffer[start..end])));
                }
                None if self.size < LONGEST_LINE => self.size = LONGEST_LINE.min(4 * self.size),
                None => (self.left.end, self.ends_within_line, self.size) = (from, true, USUAL_BLOCK),
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wherever_a_file_is_divided_each_line_comes_once() {
        let sizes = [0, 5, FIRST_BLOCK - 1, FIRST_BLOCK, 7, 3 * USUAL_BLOCK, 0, 0, 100_000, 9];
        let text = sizes.map(|size| "x".repeat(size as usize)).join("\n");
        let (file, length) = (tempfile::NamedTempFile::new().unwrap(), text.len() as u64);
        std::fs::write(&file, &text).unwrap();
        let newlines = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u64);
        for cut in newlines.flat_map(|at| [at, at + 1, at + 2]).chain([USUAL_BLOCK]) {
            let mut unread = length;
            for part in [cut..length, 0..cut] {
                let mut buffer = Vec::new();
                let mut blocks = Blocks::open(file.path(), part, &mut buffer).unwrap();
                while let Some((start, block)) = blocks.previous().unwrap() {
                    assert_eq!(block, &text.as_bytes()[start as usize..unread as usize], "cut at {cut}");
                    assert!(start == 0 || text.as_bytes()[start as usize - 1] == b'\n');
                    unread = start;
                }
            }
            assert_eq!(unread, 0, "cut at {cut}");
        }
    }
}
