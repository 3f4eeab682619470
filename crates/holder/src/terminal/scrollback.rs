//! The lines that have scrolled off the screen, kept with their colours in a ring file.
//!
//! As cells in memory they would cost an idle holder a hundred times what all the rest does.

use std::fmt;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use vt100::capture::{BasicFormattedCaptureState, RowContents};

use super::history::History;

pub(super) const CAPACITY: u64 = 1 << 20;
const LARGEST_UNSAVED: usize = 16 << 10;

/// The default keeps nothing.
#[derive(Debug, Default)]
pub struct Scrollback {
    file: Option<File>,
    /// How much was ever saved. The file has the last `CAPACITY` bytes of it.
    saved: u64,
    unsaved: String,
    /// Takes the place of the file in a mirror.
    pub(super) history: Option<History>,
}

impl Scrollback {
    /// The file must be open for reading and writing.
    pub fn new(file: File) -> Self {
        Self { file: Some(file), ..Self::default() }
    }

    pub(super) fn in_memory(history: History) -> Self {
        Self { history: Some(history), ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.history = self.history.take().map(|_| History::default());
        (self.saved, self.unsaved) = (0, String::new());
    }

    pub fn save(&mut self) {
        let unsaved = std::mem::take(&mut self.unsaved);
        // With the disk full, no scrollback is better than one with holes in it.
        if self.write(unsaved.as_bytes()).is_err() {
            self.clear();
        }
    }

    /// Whole lines, oldest first, ready for a terminal.
    pub fn lines(&self) -> Vec<u8> {
        let mut lines = vec![0; self.saved.min(CAPACITY) as usize];
        if self.file.as_ref().is_none_or(|file| file.read_exact_at(&mut lines, 0).is_err()) {
            return Vec::new();
        }
        if self.saved > CAPACITY {
            lines.rotate_left((self.saved % CAPACITY) as usize);
            let cut_line = lines.iter().position(|&byte| byte == b'\n').map_or(lines.len(), |end| end + 1);
            lines.drain(..cut_line);
        }
        if lines.last().is_some_and(|&last| last != b'\n') {
            lines.extend(b"\r\n");
        }
        lines
    }

    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(file) = self.file.as_ref().filter(|_| !bytes.is_empty()) {
            let offset = self.saved % CAPACITY;
            let (fitting, rest) = bytes.split_at(bytes.len().min((CAPACITY - offset) as usize));
            file.write_all_at(fitting, offset)?;
            self.saved += fitting.len() as u64;
            bytes = rest;
        }
        Ok(())
    }
}

impl vt100::Callbacks for Scrollback {
    fn on_scroll(&mut self, row: RowContents<'_>, alternate_screen: bool) {
        if alternate_screen || (self.file.is_none() && self.history.is_none()) {
            return;
        }
        let start = self.unsaved.len();
        let mut state = BasicFormattedCaptureState::new();
        let _ = row.write_formatted_basic(&mut self.unsaved, &mut state);
        // Each row stands alone, since the one before it may be overwritten.
        if self.unsaved[start..].contains('\x1b') {
            self.unsaved += "\x1b[m";
        }
        // vt100 tells whether a row wrapped only by how it starts the next one.
        let mut next = StartsWithNewline(false);
        let _ = row.write_formatted_basic(&mut next, &mut state);
        if next.0 {
            self.unsaved += "\r\n";
        }
        if let Some(history) = &mut self.history {
            history.push(&self.unsaved);
            self.unsaved.clear();
        } else if self.unsaved.len() > LARGEST_UNSAVED {
            self.save();
        }
    }
}

/// Looks at the first thing written to it, and refuses the rest.
struct StartsWithNewline(bool);

impl fmt::Write for StartsWithNewline {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = text.starts_with('\n');
        Err(fmt::Error)
    }
}
