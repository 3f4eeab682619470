//! Sums of times that never fail.

use std::time::Duration;

use jiff::Timestamp;

pub(crate) fn after(start: Timestamp, span: Duration) -> Timestamp {
    start.checked_add(span).unwrap_or(Timestamp::MAX)
}
