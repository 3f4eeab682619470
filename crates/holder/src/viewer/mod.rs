//! Attaching this process's terminal to a holder.

mod detach_key;

use std::io;

pub use detach_key::{BadDetachKey, DetachKey};

use crate::folder::{RunFolder, Size};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub detach_key: DetachKey,
    /// One line, shown over the top row for a moment.
    pub banner: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The person left, or this process was told to end. The agent goes on.
    Detached,
    /// The agent exited.
    Ended,
    /// The holder went away without a word.
    Lost,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("attaching needs a terminal on standard input and output")]
    NotATerminal,
    #[error("can't reach the agent's holder: {0}")]
    Connect(io::Error),
    #[error("this agent runs without a terminal, so there is nothing to attach to")]
    Headless,
    #[error("can't use this terminal: {0}")]
    Terminal(#[from] io::Error),
}

pub fn attach(_folder: &RunFolder, _options: &Options) -> Result<Outcome, Error> {
    Err(Error::Headless)
}

/// The size of this process's terminal, if it has one that knows its size.
pub fn terminal_size() -> Option<Size> {
    let size = rustix::termios::tcgetwinsize(io::stdout()).ok()?;
    Some(Size { cols: size.ws_col, rows: size.ws_row })
}
