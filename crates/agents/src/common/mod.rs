//! What the drivers of several vendors share.

pub mod account;
pub mod answers;
pub mod attachments;
pub mod commands;
pub mod elicitation;
pub mod gist;
pub mod handshake;
pub mod json;
pub mod patch;
pub mod provider;
pub mod release;
pub mod shell;
pub mod tool_calls;
pub mod wrapper;
