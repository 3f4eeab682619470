//! A mirror's scrollback, and how far back in it a person is looking.

use std::collections::VecDeque;

/// As much as a holder replays, with room for the colours that each wrapped row repeats.
const CAPACITY: usize = 2 << 20;
const MOST_ROWS: usize = 50_000;

#[derive(Debug, Default)]
pub struct History {
    /// Ready for a terminal, oldest first. One that wraps into the next has no line end.
    rows: VecDeque<Box<str>>,
    bytes: usize,
    back: usize,
}

impl History {
    pub fn push(&mut self, row: &str) {
        self.rows.push_back(row.into());
        self.bytes += row.len();
        while self.bytes > CAPACITY || self.rows.len() > MOST_ROWS {
            self.bytes -= self.rows.pop_front().map_or(0, |oldest| oldest.len());
        }
        // What a person is reading stays where it is.
        self.scroll(isize::from(self.back > 0));
    }

    pub fn pop(&mut self) -> Option<Box<str>> {
        let newest = self.rows.pop_back()?;
        self.bytes -= newest.len();
        self.scroll(-1);
        Some(newest)
    }

    /// Towards the past, or the present if negative.
    pub fn scroll(&mut self, rows: isize) {
        self.back = self.back.saturating_add_signed(rows).min(self.rows.len());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn rows_back(&self) -> usize {
        self.back
    }

    /// From the row at the top of the view to the newest.
    pub fn in_view(&self) -> impl Iterator<Item = &str> {
        self.rows.range(self.rows.len() - self.back..).map(|row| row.trim_end_matches(['\r', '\n']))
    }

    /// As output that leaves the cursor on a line of its own.
    pub fn replay(&self) -> String {
        let rows = self.rows.iter().map(|row| &**row);
        let is_open = self.rows.back().is_some_and(|last| !last.ends_with('\n'));
        rows.chain(is_open.then_some("\r\n")).collect()
    }
}
