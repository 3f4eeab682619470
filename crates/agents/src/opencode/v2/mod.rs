//! OpenCode 2. A prompt waits in an inbox until an *execution* takes it, and each request to the model is a *step*.

mod asks;
pub mod claims;
mod commands;
mod delivery;
mod dialect;
mod errors;
mod forms;
mod opening;
mod others;
mod replay;
mod tags;
mod tools;
mod turns;

pub use self::dialect::OpenCodeDialect;
