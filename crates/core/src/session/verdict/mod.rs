//! Which state a session is shown in, given all the evidence.

mod judge;

pub(crate) use judge::{announce_status, judge, show_as_remote, show_as_starting};
