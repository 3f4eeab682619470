//! The dogwatch API: its wire types, and a client.
//!
//! Programs are written against these types, so fields and words are only ever added. Words such as
//! states travel as strings, which lets an older client read a newer daemon.

mod accounts;
mod client;
mod requests;
mod views;

pub use accounts::*;
pub use client::{Client, Error, Stream};
pub use requests::*;
pub use views::*;

pub const PREFIX: &str = "/api/v1";
/// The longest message or answer, in bytes.
pub const LONGEST_TEXT: usize = 512 << 10;
