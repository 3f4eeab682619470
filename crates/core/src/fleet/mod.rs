//! Other hosts: whether they are there, and the messages that go between them. No session of theirs is judged here.

mod address;
mod contact;
mod intake;
mod letter;
mod namesake;
mod round;

pub use address::{BadHostName, host_name_from, leaving, parse_host_name, returning, split_address};
pub use contact::{Contact, MISSED_BEATS, Reach, Watching};
pub use intake::{Arrival, Fit, Intake, Postmark};
pub use letter::{LETTER_LASTS, Letter, LetterKind, MOST_OPEN_LETTERS, PostKind, Posting, Receipt};
pub use namesake::Claimant;
pub use round::Round;

use crate::Session;

/// The session whose health makes its host's degraded. That is the first, for as long as it stays so.
pub fn first_degraded<'a>(sessions: impl IntoIterator<Item = &'a Session>) -> Option<&'a Session> {
    sessions.into_iter().filter(|it| it.degraded.is_some()).min_by_key(|it| it.degraded_at)
}
