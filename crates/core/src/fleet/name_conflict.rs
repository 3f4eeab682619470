//! Which of two daemons keeps a host's name on a hub.

use jiff::Timestamp;

/// A daemon that uses the name. Of two, the one that started first keeps it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameClaim {
    pub started_at: Option<Timestamp>,
    /// The id of its database, which a copy of that has too.
    pub instance: String,
}

impl NameClaim {
    pub fn gives_way_to(&self, other: &Self) -> bool {
        other < self
    }

    /// Whether one whose heartbeat the hub has kept could be another machine, which must then be listened for.
    /// One with a copy of these records looks like this host's own last daemon, until it has been heard live.
    pub fn suspects(&self, kept: &Self, has_seen_name_clash: bool) -> bool {
        kept.instance != self.instance || (has_seen_name_clash && kept != self)
    }
}
