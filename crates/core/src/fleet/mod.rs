//! Other hosts: whether they are there, and the messages that go between them. No session of theirs is judged here.

mod address;
mod arrival;
mod contact;
mod name_conflict;
mod remote_message;
mod resend;

pub use address::{
    BadHostName, LONGEST_ADDRESS, host_name_from, leaving, parse_host_name, returning, split_address,
};
pub use arrival::{Arrival, EnvelopeAction, EnvelopeMatch};
pub use contact::{Contact, MISSED_BEATS, Reception};
pub use name_conflict::NameClaim;
pub use remote_message::{
    EnvelopeKind, MOST_OPEN_REMOTE_MESSAGES, REMOTE_MESSAGE_TTL, Receipt, RemoteMessage, RemoteMessageKind,
    Transmission,
};
pub use resend::ResendSchedule;

use crate::session::Session;

/// The session whose health makes its host's degraded. That is the first, for as long as it stays so.
pub fn first_degraded<'a>(sessions: impl IntoIterator<Item = &'a Session>) -> Option<&'a Session> {
    sessions.into_iter().filter(|it| it.degraded().is_some()).min_by_key(|it| it.degraded_at())
}
