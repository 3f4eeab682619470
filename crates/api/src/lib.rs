//! The dogwatch API: its wire types, and a client.
//!
//! Programs are written against these types, so fields and values are only ever added. Each enum has an
//! `Unknown` variant, which lets an older client read a newer daemon.

mod answers;
mod client;
mod digest;
mod enums;
mod handoff;
mod hosts;
mod jobs;
mod launch;
mod live;
mod log;
mod open_enum;
mod problem;
mod pruning;
mod requests;
mod schema;
mod search;
mod session_diff;
mod suggestions;
mod teams;
mod uploads;
mod usage;
mod views;

pub use answers::*;
pub use client::{Client, Error, LARGEST_ANSWER, Stream, Updates};
pub use digest::*;
pub use dogwatch_core::LONGEST_TEXT;
pub use enums::*;
pub use handoff::*;
pub use hosts::*;
pub use jobs::*;
pub use launch::*;
pub use live::*;
pub use log::*;
pub use problem::*;
pub use pruning::*;
pub use requests::*;
pub use search::*;
pub use session_diff::*;
pub use suggestions::*;
pub use teams::*;
pub use uploads::*;
pub use usage::*;
pub use views::*;

pub const PREFIX: &str = "/api/v1";
/// The longest text, with every byte escaped, and an environment.
pub const LARGEST_BODY: usize = 6 * LONGEST_TEXT + (2 << 20);
