//! The terminal that an agent sees. It does no I/O apart from its scrollback file.
//!
//! vt100 keeps the cells. What it lacks is here: modes, keyboard protocols, answers to queries, and
//! the output that brings a real terminal to the same state.

mod history;
mod keyboard;
mod mirror;
mod model;
mod modes;
mod paint;
mod queries;
mod scrollback;
mod sequence;
mod split;
#[cfg(test)]
mod tests;
mod wheel;

pub use mirror::Mirror;
pub use model::{ERASE_SCROLLBACK, Model};
pub use modes::{ORIGIN, SYNCHRONIZED_UPDATE};
pub use queries::ASK_ATTRIBUTES;
use queries::Route;
pub use scrollback::Scrollback;
pub use sequence::Csi;
use sequence::sets_pen;
pub use split::{ESC, Piece, Splitter};

use crate::folder::Size;
use crate::protocol::Row;

pub struct Terminal {
    splitter: Splitter,
    pub model: Model,
}

/// An agent's output, sorted by where it goes. Each part holds only whole sequences and characters.
#[derive(Debug, Default, PartialEq)]
pub struct RoutedOutput {
    /// For every viewer.
    pub shown: Vec<u8>,
    /// For one viewer to answer.
    pub questions: Vec<u8>,
    /// For the agent.
    pub answers: Vec<u8>,
    /// For the spool.
    pub reports: Vec<String>,
}

impl Terminal {
    pub fn new(size: Size, scrollback: Scrollback) -> Self {
        Self { splitter: Splitter::default(), model: Model::new(size, scrollback) }
    }

    pub fn feed(&mut self, output: &[u8], sorted: &mut RoutedOutput) {
        self.splitter.split(output, |piece| {
            let route = match piece {
                Piece::Sequence(sequence) if !sets_pen(sequence) => queries::route(sequence, &self.model),
                _ => Route::Show,
            };
            match route {
                Route::Show => {
                    self.model.apply(piece);
                    sorted.shown.extend(piece.bytes());
                }
                Route::Answer(answer) => sorted.answers.extend(answer.as_bytes()),
                Route::AskViewer => sorted.questions.extend(piece.bytes()),
                Route::Status(report) => sorted.reports.push(report),
            }
        });
        self.model.parser.callbacks_mut().save();
    }
}

/// What a screen of that size shows after this output.
pub fn rows_of(size: Size, output: &[u8]) -> Vec<Row> {
    let mut terminal = Terminal::new(size, Scrollback::default());
    terminal.feed(output, &mut RoutedOutput::default());
    terminal.model.rows()
}
