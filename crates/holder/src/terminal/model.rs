//! What a terminal would show and remember after some output.

use std::char::REPLACEMENT_CHARACTER;
use std::num::NonZeroU16;

use super::modes::Modes;
use super::scrollback::Scrollback;
use super::sequence::sets_pen;
use super::split::Piece;
use crate::folder::Size;
use crate::protocol::Row;

/// vt100 is not safe on a screen too small for a wide character to wrap in.
const SMALLEST: Size = Size { cols: 4, rows: 2 };
/// The fullest screen of this size still fits in one frame.
const LARGEST: Size = Size { cols: 640, rows: 256 };
const EMOJI_SELECTOR: char = '\u{fe0f}';
pub const ERASE_SCROLLBACK: &[u8] = b"\x1b[3J";

pub struct Model {
    pub(super) parser: vt100::Parser<Scrollback>,
    pub(super) modes: Modes,
    /// The row and column that `ESC 8` goes back to, which vt100 keeps to itself.
    pub(super) saved_cursor: Option<(u16, u16)>,
}

impl Model {
    pub fn new(size: Size, scrollback: Scrollback) -> Self {
        let (rows, cols) = dimensions(size);
        let parser = vt100::Parser::new_with_callbacks(rows, cols, 0, scrollback);
        Self { parser, modes: Modes::default(), saved_cursor: None }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn modes(&self) -> &Modes {
        &self.modes
    }

    pub fn size(&self) -> Size {
        let (rows, cols) = self.screen().size();
        Size { cols: cols.get(), rows: rows.get() }
    }

    /// Returns whether the size changed, once it was brought within the limits.
    pub fn resize(&mut self, size: Size) -> bool {
        let (rows, cols) = dimensions(size);
        let changed = self.screen().size() != (rows, cols);
        if changed {
            self.parser.set_size(rows, cols);
            self.modes.region = None;
        }
        changed
    }

    /// Makes the screen grow at the bottom from now on. Otherwise it grows at the top by as many rows as
    /// have scrolled off, to keep in step with a real terminal that pulls those back.
    pub fn forget_scrolling(&mut self) {
        self.on_primary_screen(|model| model.parser.screen_mut().clear_scrollback());
    }

    /// vt100 gives access only to the screen that is showing. Mode 47 switches and changes neither.
    pub(super) fn on_primary_screen<T>(&mut self, visit: impl FnOnce(&mut Self) -> T) -> T {
        let back: &[u8] = if self.screen().alternate_screen() { b"\x1b[?47h" } else { b"" };
        self.parser.process(b"\x1b[?47l");
        let outcome = visit(self);
        self.parser.process(back);
        outcome
    }

    pub fn apply(&mut self, piece: Piece<'_>) {
        match piece {
            Piece::Text(text) => self.apply_text(text),
            Piece::Sequence(sequence) if sets_pen(sequence) => self.parser.process(sequence),
            Piece::Sequence(sequence) => self.apply_sequence(sequence),
        }
    }

    /// The screen's text, as drivers get it.
    pub fn rows(&self) -> Vec<Row> {
        (0..self.size().rows).map(|row| self.row(row)).collect()
    }

    fn apply_text(&mut self, text: &str) {
        if text.is_ascii() {
            return self.parser.process(text.as_bytes());
        }
        for run in text.split_inclusive([REPLACEMENT_CHARACTER, EMOJI_SELECTOR]) {
            self.parser.process(run.trim_end_matches([REPLACEMENT_CHARACTER, EMOJI_SELECTOR]).as_bytes());
            let at_edge = self.screen().cursor_position().1 >= self.size().cols;
            match run.chars().next_back() {
                // vt100 skips it, where a terminal gives it a column.
                Some(REPLACEMENT_CHARACTER) => self.parser.process(b"?"),
                // It widens the character before it. In the last column, that sets vt100 up for a panic.
                Some(EMOJI_SELECTOR) if !at_edge => {
                    self.parser.process(EMOJI_SELECTOR.encode_utf8(&mut [0; 4]).as_bytes());
                }
                _ => {}
            }
        }
    }

    fn apply_sequence(&mut self, sequence: &[u8]) {
        self.modes.apply(sequence, self.screen().alternate_screen(), self.size().rows);
        let for_vt100 = in_terms_of_vt100(sequence);
        match for_vt100 {
            b"\x1b7" => self.saved_cursor = Some(self.screen().cursor_position()),
            b"\x1bc" | b"\x1b[?1049h" | b"\x1b[?1049l" => self.saved_cursor = None,
            ERASE_SCROLLBACK => self.parser.callbacks_mut().clear(),
            _ => {}
        }
        self.parser.process(for_vt100);
    }

    fn row(&self, row: u16) -> Row {
        let (mut text, mut solid) = (String::new(), String::new());
        let cells = (0..self.size().cols).filter_map(|col| self.screen().cell(row, col));
        for cell in cells.filter(|cell| !cell.is_wide_continuation()) {
            let contents = if cell.has_contents() { cell.contents() } else { " " };
            text += contents;
            solid.extend(contents.chars().map(|character| if cell.dim() { ' ' } else { character }));
        }
        let (text, solid) = (text.trim_end_matches(' '), solid.trim_end_matches(' '));
        Row { text: text.to_owned(), solid: (solid != text).then(|| solid.to_owned()) }
    }
}

fn dimensions(size: Size) -> (NonZeroU16, NonZeroU16) {
    let within =
        |length: u16, least, most| NonZeroU16::new(length.clamp(least, most)).unwrap_or(NonZeroU16::MIN);
    (within(size.rows, SMALLEST.rows, LARGEST.rows), within(size.cols, SMALLEST.cols, LARGEST.cols))
}

/// Spells out what vt100 knows only in another form, and leaves out what can't change the screen.
fn in_terms_of_vt100(sequence: &[u8]) -> &[u8] {
    match sequence {
        b"\x1bD" => b"\n",
        b"\x1bE" => b"\r\n",
        b"\x1b[s" | b"\x1b[?1048h" => b"\x1b7",
        b"\x1b[u" | b"\x1b[?1048l" => b"\x1b8",
        b"\x1b[?1047h" => b"\x1b[?47h\x1b[2J",
        b"\x1b[?1047l" => b"\x1b[?47l",
        [_, b']' | b'P' | b'_' | b'^' | b'X', ..] => b"",
        _ => sequence,
    }
}
