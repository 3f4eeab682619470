//! Which of two daemons keeps a host's name on a hub.

use jiff::Timestamp;

/// A daemon that speaks under the name. The lesser keeps it, so the younger gives way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claimant {
    pub started_at: Option<Timestamp>,
    /// Of its records, so a copy of them has the same.
    pub instance: String,
}

impl Claimant {
    pub fn gives_way_to(&self, other: &Self) -> bool {
        other < self
    }

    /// Whether one whose heartbeat the hub has kept could be another machine, which must then be listened for.
    /// One with a copy of these records looks like this host's own last daemon, until it has been heard live.
    pub fn suspects(&self, kept: &Self, has_met_namesake: bool) -> bool {
        kept.instance != self.instance || (has_met_namesake && kept != self)
    }
}
