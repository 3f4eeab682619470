//! Arithmetic on times that never fails, and the spans that several rules share.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// File times and our clock differ by a little, and so do an exit and its record.
pub(crate) const CLOCK_SLACK: Duration = Duration::from_secs(1);
pub(crate) const INTERRUPT_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn after(start: Timestamp, span: Duration) -> Timestamp {
    start.checked_add(span).unwrap_or(Timestamp::MAX)
}

/// A fresh doubt is looked at often, and an old one seldom.
pub(crate) fn retry_pause(since: Timestamp, now: Timestamp) -> Duration {
    let age = now.duration_since(since).unsigned_abs();
    (age / 4).clamp(Duration::from_millis(500), Duration::from_secs(30))
}

pub(crate) fn is_within(at: Timestamp, span: Duration, now: Timestamp) -> bool {
    at <= now && now < after(at, span)
}

/// "6m", "1h 30m".
pub(crate) fn span(duration: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX))
}
