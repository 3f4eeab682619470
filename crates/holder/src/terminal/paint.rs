//! Turning a [`Model`] back into output for a real terminal.

use super::model::Model;
use super::modes::ORIGIN;
use crate::folder::Size;

/// The default attributes and character set, and the end of any hyperlink.
const PLAIN_PEN: &str = "\x1b[m\x1b(B\x0f\x1b]8;;\x1b\\";

impl Model {
    /// Fills the scrollback of a terminal whose screen is blank and whose cursor is at the top.
    pub fn paint_scrollback(&mut self, viewer: Size) -> Vec<u8> {
        self.parser.callbacks_mut().save();
        let mut out = self.parser.callbacks().lines();
        if !out.is_empty() {
            out.resize(out.len() + usize::from(viewer.rows.saturating_sub(1)), b'\n');
        }
        out
    }

    /// Takes a terminal in its default modes to this one's screens, cursor and modes.
    pub fn paint(&mut self, viewer: Size) -> String {
        let mut out = self.on_primary_screen(|model| model.paint_screen(viewer));
        if self.screen().alternate_screen() {
            out += "\x1b[m\x1b[?1049h";
            out += &self.paint_screen(viewer);
        }
        if let Some((row, col)) = self.saved_cursor {
            out += &format!("\x1b[m{}\x1b7", move_to(row, col));
        }
        out + &self.modes.redo() + &self.paint_cursor(viewer)
    }

    /// Draws the top row again, and leaves the cursor there.
    pub fn paint_top_row(&self) -> String {
        let row = self.screen().rows_formatted(0, self.size().cols).next();
        format!("\x1b[H\x1b[m\x1b[2K{}", row.unwrap_or_default())
    }

    /// Puts the cursor and the pen back after some other drawing.
    pub fn paint_cursor(&self, viewer: Size) -> String {
        let (row, col) = self.screen().cursor_position();
        let position = match self.modes.region {
            Some((top, _)) if self.modes.is_on(ORIGIN) => {
                format!("\x1b[{};{}H", (u32::from(row) + 2).saturating_sub(top), col + 1)
            }
            // Only drawing the last cell again leaves a cursor waiting to wrap.
            _ if col >= viewer.cols => self.screen().cursor_state_formatted(),
            _ => move_to(row, col),
        };
        format!("\x1b[m{position}{}", self.screen().attributes_formatted())
    }

    /// Takes a terminal that is in this state back to its default modes and primary screen.
    pub fn undo(&self) -> String {
        let keyboard = &self.modes.keyboard;
        let mut out = self.modes.undo();
        if self.screen().alternate_screen() {
            out += &keyboard.pops(true);
            out += "\x1b[?1049l";
        }
        out + &keyboard.pops(false) + PLAIN_PEN
    }

    /// Moves the cursor to the start of the line after the last one that shows anything.
    pub fn move_below_content(&self) -> String {
        let rows = (0..).zip(self.screen().rows(0, self.size().cols));
        match rows.filter(|(_, text)| !text.trim().is_empty()).last() {
            Some((row, _)) => move_to(row, 0) + "\r\n",
            None => move_to(0, 0),
        }
    }

    /// The screen that is showing, with its cursor and its own keyboard flags.
    fn paint_screen(&self, viewer: Size) -> String {
        let (screen, cols) = (self.screen(), self.size().cols);
        let cells = if viewer.cols == cols {
            screen.contents_formatted()
        } else {
            // At another width no row can be left to wrap into the next. Asking vt100 for more columns
            // than it has makes it draw each on its own.
            let rows = (0..).zip(screen.rows_formatted(0, cols + 1));
            let rows: String = rows.map(|(row, cells)| move_to(row, 0) + &cells + "\x1b[m").collect();
            let (row, col) = screen.cursor_position();
            format!("\x1b[m\x1b[H\x1b[J{rows}{}", move_to(row, col))
        };
        cells + &self.modes.keyboard.pushes(screen.alternate_screen())
    }
}

fn move_to(row: u16, col: u16) -> String {
    format!("\x1b[{};{}H", row + 1, col + 1)
}
