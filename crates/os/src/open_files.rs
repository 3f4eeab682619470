//! The limit on open files, which is often lower than a few hundred sessions need.

use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The limits to try, in order. The second is the most that macOS allows.
const PREFERRED_LIMITS: [u64; 2] = [65_536, 10_240];

static INHERITED: OnceLock<u64> = OnceLock::new();

/// As far as the hard limit allows.
pub fn raise_limit() {
    let Rlimit { current: Some(current), maximum } = getrlimit(Resource::Nofile) else { return };
    let mut wishes = PREFERRED_LIMITS.into_iter().map(|wish| wish.min(maximum.unwrap_or(wish)));
    if wishes.any(|wish| wish > current && set_limit(wish)) {
        INHERITED.get_or_init(|| current);
    }
}

/// What the limit was before it was raised. Programs that still use `select` break above the usual one.
pub fn inherited_limit() -> Option<u64> {
    INHERITED.get().copied()
}

/// Returns whether the system allowed it.
pub fn set_limit(limit: u64) -> bool {
    setrlimit(Resource::Nofile, Rlimit { current: Some(limit), ..getrlimit(Resource::Nofile) }).is_ok()
}
