//! A viewer's terminal, for a viewer that has none.

use std::mem;

use super::history::History;
use super::{Piece, RoutedOutput, Scrollback, Terminal};
use crate::folder::Size;

/// Every picture has this near its start, and the scrollback that comes before it has none.
const CURSOR_HOME: &[u8] = b"\x1b[H";

pub struct Mirror {
    terminal: Terminal,
    awaits_picture: bool,
}

impl Mirror {
    pub fn new(size: Size) -> Self {
        Self::with_history(size, History::default())
    }

    fn with_history(size: Size, history: History) -> Self {
        Self { terminal: Terminal::new(size, Scrollback::in_memory(history)), awaits_picture: true }
    }

    /// Gets ready for a whole picture. The scrollback stays, since a holder replays that only once.
    pub fn start_over(&mut self) {
        *self = Self::with_history(self.size(), self.take_history());
    }

    /// Returns what a terminal would answer.
    pub fn feed(&mut self, output: &[u8]) -> Vec<u8> {
        let mut sorted = RoutedOutput::default();
        self.terminal.feed(output, &mut sorted);
        if self.awaits_picture && output.windows(CURSOR_HOME.len()).any(|bytes| bytes == CURSOR_HOME) {
            // As the holder has, so that both screens grow at the same end.
            self.terminal.model.forget_scrolling();
            self.awaits_picture = false;
        }
        if self.is_scrolled_by_program() {
            self.scroll_to_bottom();
        }
        sorted.answers
    }

    pub fn resize(&mut self, size: Size) {
        let (old, cursor_row) = (self.size(), self.screen().cursor_position().0);
        self.terminal.model.resize(size);
        if self.size().cols != old.cols {
            self.rewrap();
        }
        if !self.screen().alternate_screen() {
            self.pull_back(self.screen().cursor_position().0.saturating_sub(cursor_row));
        }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.terminal.model.screen()
    }

    /// Whether it has the mouse or the alternate screen.
    pub fn is_scrolled_by_program(&self) -> bool {
        self.terminal.model.wheel_step(true, 0, 0).is_some()
    }

    /// Turns the wheel over that cell, up if `rows` is positive. Returns what the program is to get.
    pub fn turn_wheel(&mut self, rows: i16, col: u16, row: u16) -> Vec<u8> {
        let Some(step) = self.terminal.model.wheel_step(rows > 0, col, row) else {
            self.scroll(rows.into());
            return Vec::new();
        };
        step.repeat(rows.unsigned_abs().min(self.size().rows).into())
    }

    pub fn scroll_to_bottom(&mut self) {
        self.scroll(isize::MIN);
    }

    pub fn rows_back(&self) -> usize {
        self.history().map_or(0, History::rows_back)
    }

    /// A screen whose first [`rows_back`](Self::rows_back) rows are those in view above [`screen`](Self::screen).
    pub fn scrollback_in_view(&self) -> vt100::Screen {
        let mut blank = Terminal::new(self.size(), Scrollback::default());
        let rows = self.history().into_iter().flat_map(History::in_view);
        let drawn: String = (0..self.size().rows).zip(rows).map(|(at, row)| draw_row(at, row)).collect();
        blank.feed(format!("\x1b[?25l{drawn}").as_bytes(), &mut RoutedOutput::default());
        blank.model.screen().clone()
    }

    /// A screen that grows at the top gets blank rows there from vt100, and its old ones in a real terminal.
    fn pull_back(&mut self, count: u16) {
        let cursor = self.terminal.model.paint_cursor(self.size());
        let Some(history) = self.history_mut().filter(|_| count > 0) else { return };
        let rows = (0..count)
            .rev()
            .map_while(|at| Some(draw_row(at, history.pop()?.trim_end_matches(['\r', '\n']))));
        let drawn: String = rows.collect();
        self.terminal.model.apply(Piece::Text(&(drawn + &cursor)));
    }

    fn rewrap(&mut self) {
        let old = self.take_history();
        let mut other = Self::new(Size { rows: 2, ..self.size() });
        // With two rows, one more line feed takes the last line off the screen.
        other.feed(old.replay().as_bytes());
        other.feed(if old.is_empty() { b"" } else { b"\n" });
        if let Some(history) = self.history_mut() {
            *history = other.take_history();
            history.scroll(old.rows_back().cast_signed());
        }
    }

    fn scroll(&mut self, rows: isize) {
        self.history_mut().into_iter().for_each(|history| history.scroll(rows));
    }

    fn size(&self) -> Size {
        self.terminal.model.size()
    }

    fn history(&self) -> Option<&History> {
        self.terminal.model.parser.callbacks().history.as_ref()
    }

    fn history_mut(&mut self) -> Option<&mut History> {
        self.terminal.model.parser.callbacks_mut().history.as_mut()
    }

    fn take_history(&mut self) -> History {
        self.history_mut().map(mem::take).unwrap_or_default()
    }
}

fn draw_row(at: u16, row: &str) -> String {
    format!("\x1b[{}H\x1b[m{row}", at + 1)
}
