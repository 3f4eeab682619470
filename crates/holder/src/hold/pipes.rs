//! The output of an agent that runs on pipes.

use std::fs::File;
use std::mem;

use crate::nonblocking::{Wait, read_available};
use crate::record::Entry;

const LONGEST_LINE: u64 = 4 << 20;
pub const OUTPUT_TAIL: usize = 2048;
const OUTPUT_HEAD: usize = 200;

pub struct Pipes {
    /// Each is `None` once it has ended.
    stdout: Option<File>,
    stderr: Option<File>,
    lines: Lines,
    stderr_tail: Vec<u8>,
    /// The start of the output, once the tail has lost it. An error about a flag may be followed by pages of help.
    first_line: Option<String>,
}

impl Pipes {
    pub fn new(stdout: File, stderr: File) -> Self {
        Self {
            stdout: Some(stdout),
            stderr: Some(stderr),
            lines: Lines::default(),
            stderr_tail: Vec::new(),
            first_line: None,
        }
    }

    pub fn read(&mut self, limit: usize, mut record: impl FnMut(Entry)) {
        self.stdout.take_if(|pipe| !read_available(pipe, limit, |bytes| self.lines.push(bytes, &mut record)));
        self.stderr.take_if(|pipe| {
            !read_available(pipe, limit, |bytes| {
                self.stderr_tail.extend(bytes);
                if self.first_line.is_none() && self.stderr_tail.len() > OUTPUT_TAIL {
                    let start = String::from_utf8_lossy(&self.stderr_tail[..OUTPUT_HEAD]);
                    self.first_line = Some(start.trim().lines().next().unwrap_or_default().to_owned());
                }
                self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(OUTPUT_TAIL));
            })
        });
    }

    /// A last line that the agent never ended.
    pub fn unfinished_line(&mut self) -> Option<Entry> {
        (self.lines.length > 0).then(|| self.lines.finish())
    }

    pub fn output_tail(&self) -> String {
        // The cut at the front may have gone through a character.
        let tail = String::from_utf8_lossy(&self.stderr_tail);
        let tail = tail.trim_start_matches('\u{fffd}').trim();
        let Some(first) = &self.first_line else { return tail.to_owned() };
        let start = format!("{first}\n…\n");
        let excess = (start.len() + tail.len()).saturating_sub(OUTPUT_TAIL);
        start + &tail[tail.ceil_char_boundary(excess)..]
    }

    pub fn register<'fd>(&'fd self, wait: &mut Wait<'fd>) {
        self.stdout.iter().chain(&self.stderr).for_each(|pipe| wait.readable(pipe));
    }
}

/// The line that is being read. Past the limit it is only counted.
#[derive(Default)]
struct Lines {
    kept: Vec<u8>,
    length: u64,
}

impl Lines {
    fn push(&mut self, bytes: &[u8], record: &mut impl FnMut(Entry)) {
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            let text = part.strip_suffix(b"\n").unwrap_or(part);
            self.length += text.len() as u64;
            if self.length <= LONGEST_LINE {
                self.kept.extend_from_slice(text);
            } else {
                self.kept = Vec::new();
            }
            if text.len() < part.len() {
                record(self.finish());
            }
        }
    }

    fn finish(&mut self) -> Entry {
        match mem::take(self) {
            Self { length, .. } if length > LONGEST_LINE => Entry::Oversized { bytes: length },
            Self { kept, .. } => Entry::Line { text: String::from_utf8_lossy(&kept).into_owned() },
        }
    }
}
