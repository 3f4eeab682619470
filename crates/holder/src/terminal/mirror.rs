//! A viewer's terminal, for a viewer that has none.

use super::{RoutedOutput, Scrollback, Terminal};
use crate::folder::Size;

pub struct Mirror(Terminal);

impl Mirror {
    pub fn new(size: Size) -> Self {
        Self(Terminal::new(size, Scrollback::default()))
    }

    /// Returns what a terminal would answer.
    pub fn feed(&mut self, output: &[u8]) -> Vec<u8> {
        let mut sorted = RoutedOutput::default();
        self.0.feed(output, &mut sorted);
        sorted.answers
    }

    pub fn resize(&mut self, size: Size) {
        self.0.model.resize(size);
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.0.model.screen()
    }
}
