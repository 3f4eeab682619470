//! Reading an agent's screen, and typing into it.

pub mod keystroke;
pub mod screen_text;
pub mod status;
pub mod typing;
