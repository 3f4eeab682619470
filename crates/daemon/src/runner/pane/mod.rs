//! The tmux pane of an external run, which stands in for a holder's terminal.

pub mod screen;
pub mod shell;
pub mod tmux;
pub mod writer;
