//! OpenCode 1, whose events are updates to messages and their parts.

mod asks;
mod commands;
mod delivery;
mod dialect;
mod handshake;
mod others;
pub mod password;
mod round;
mod tags;
mod turns;

pub use self::dialect::OpenCodeDialect;
