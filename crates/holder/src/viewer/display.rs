//! What is written to the person's terminal.
//!
//! A mirror of that terminal follows all of it. So the viewer can draw over the agent's screen and put
//! it back, and can undo the agent's modes even when the holder has vanished.

use std::mem;
use std::time::{Duration, Instant};

use unicode_width::UnicodeWidthChar;

use crate::folder::Size;
use crate::terminal::{ERASE_SCROLLBACK, Model, ORIGIN, SYNCHRONIZED_UPDATE, Scrollback, Splitter};

/// How long the banner shows, and the person's scrollback is guarded.
const GREETING: Duration = Duration::from_secs(3);
const SAVE_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";

pub struct Display {
    splitter: Splitter,
    mirror: Model,
    output: Vec<u8>,
    banner: String,
    /// The banner is on the terminal, where the mirror has the top row.
    banner_is_up: bool,
    greeting_until: Option<Instant>,
}

impl Display {
    /// Scrolls away what the terminal shows, which leaves it as blank as the mirror.
    pub fn open(size: Size, banner: Option<&str>, now: Instant) -> Self {
        Self {
            splitter: Splitter::default(),
            mirror: Model::new(size, Scrollback::default()),
            output: format!("{SAVE_TITLE}\x1b[m{}\x1b[H", "\n".repeat(size.rows.into())).into_bytes(),
            banner: banner.unwrap_or_default().replace(char::is_control, " "),
            banner_is_up: false,
            greeting_until: Some(now + GREETING),
        }
    }

    pub fn banner_until(&self) -> Option<Instant> {
        self.greeting_until
    }

    pub fn show(&mut self, bytes: &[u8]) {
        // Otherwise the output could scroll the banner, or draw into it.
        self.hide_banner();
        self.splitter.split(bytes, |piece| {
            // An agent may answer the resize that attaching causes by wiping all scrollback.
            if self.greeting_until.is_none() || piece.bytes() != ERASE_SCROLLBACK {
                self.mirror.apply(piece);
                self.output.extend(piece.bytes());
            }
        });
    }

    /// Goes back to the default modes, ready for a whole picture.
    pub fn start_over(&mut self) {
        self.splitter = Splitter::default();
        self.show(self.mirror.undo().as_bytes());
    }

    pub fn resize(&mut self, size: Size) {
        self.mirror.resize(size);
        self.hide_banner();
    }

    /// All that is to be written now. In one write, the banner is lifted and put back without a flicker.
    pub fn take_output(&mut self, now: Instant) -> Vec<u8> {
        if self.greeting_until.take_if(|until| *until <= now).is_some() {
            self.hide_banner();
        }
        if self.greeting_until.is_some() && !self.banner_is_up && self.has_room_for_banner() {
            self.draw_top_row(&format!("\x1b[H\x1b[m\x1b[2K\x1b[7m{}", self.fitted_banner()));
            self.banner_is_up = true;
        }
        mem::take(&mut self.output)
    }

    /// The last output, which leaves the terminal fit for a shell.
    pub fn close(mut self) -> Vec<u8> {
        self.start_over();
        self.output.extend(self.mirror.move_below_content().as_bytes());
        self.output.extend(RESTORE_TITLE.as_bytes());
        self.output
    }

    /// Not in the middle of the agent's own update, nor while the top row is out of the cursor's reach.
    fn has_room_for_banner(&self) -> bool {
        let modes = self.mirror.modes();
        !self.banner.is_empty() && !modes.is_on(SYNCHRONIZED_UPDATE) && !modes.is_on(ORIGIN)
    }

    fn hide_banner(&mut self) {
        if mem::take(&mut self.banner_is_up) {
            self.draw_top_row(&self.mirror.paint_top_row());
        }
    }

    fn draw_top_row(&mut self, row: &str) {
        self.output.extend(row.as_bytes());
        self.output.extend(self.mirror.paint_cursor(self.mirror.size()).as_bytes());
    }

    fn fitted_banner(&self) -> String {
        let mut width = 0;
        let fits = |character: &char| {
            width += character.width().unwrap_or(0);
            width <= usize::from(self.mirror.size().cols)
        };
        self.banner.chars().take_while(fits).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: Size = Size { cols: 12, rows: 3 };

    /// A stand-in for the person's terminal, with scrollback.
    fn terminal() -> vt100::Parser {
        vt100::Parser::new(SIZE.rows.try_into().unwrap(), SIZE.cols.try_into().unwrap(), 100)
    }

    fn everything(terminal: &vt100::Parser) -> String {
        use vt100::capture::{BasicFormattedCaptureRange, BasicFormattedCaptureState};
        let (mut text, mut state) = (String::new(), BasicFormattedCaptureState::new());
        let range = BasicFormattedCaptureRange::Full(&mut state);
        terminal.screen().write_contents_formatted_basic(&mut text, range).unwrap();
        text
    }

    #[test]
    fn the_banner_rides_on_top_of_scrolling_output_and_leaves_no_trace() {
        let (mut terminal, start) = (terminal(), Instant::now());
        terminal.process(b"$ attach\r\n");
        let mut display = Display::open(SIZE, Some("attached, and much more"), start);
        for output in ["one\r\ntwo\r\nthr", "ee\r\nfour\x1b[3J"] {
            display.show(output.as_bytes());
            terminal.process(&display.take_output(start));
            assert!(terminal.screen().contents().starts_with("attached, an\n"));
        }
        terminal.process(&display.take_output(start + GREETING));
        assert_eq!(everything(&terminal), "$ attach\n\none\ntwo\nthree\nfour");
        assert_eq!(terminal.screen().cursor_position(), (2, 4));
    }

    #[test]
    fn closing_undoes_every_mode_even_in_the_middle_of_a_sequence() {
        let (mut terminal, start) = (terminal(), Instant::now());
        let mut display = Display::open(SIZE, Some("attached"), start);
        display.show(b"said\x1b[?1049h\x1b[?1003;1006;2004h\x1b[?25l\x1b=\x1b[5 q\x1b[31mfull\x1b]0;cut");
        terminal.process(&display.take_output(start));
        terminal.process(&display.close());
        let mut plain = self::terminal();
        plain.process(b"said\r\n");
        assert_eq!(terminal.screen().state_formatted(), plain.screen().state_formatted());
    }
}
