//! Bounded waiting.

use std::thread;
use std::time::{Duration, Instant};

/// Only a failing test waits this long, so it can be generous to a loaded machine.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(20);
const LONGEST_POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Polls until `probe` returns something. For conditions that have no event to wait on.
#[track_caller]
pub fn eventually<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    match poll(probe) {
        Some(found) => found,
        None => panic!("waited {TIMEOUT:?} in vain for {what}"),
    }
}

pub(crate) fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let found = probe();
        if found.is_some() || start.elapsed() >= TIMEOUT {
            return found;
        }
        // Many probes start a process, which takes the processor from what a long wait is for.
        thread::sleep((start.elapsed() / 10).clamp(POLL_INTERVAL, LONGEST_POLL_INTERVAL));
    }
}
