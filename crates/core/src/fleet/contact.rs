//! Whether another host is there. Only the observer's clock counts, and silence is never death.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::explain::{Incident, IncidentDetail, IncidentKind};
use crate::model::{Reach, after};

/// A host is unreachable once it has been silent for this many of its heartbeats.
pub const MISSED_BEATS: u32 = 4;

/// What this host knows of its own ability to hear the other.
#[derive(Clone, Copy, Debug)]
pub struct Reception {
    /// Since when it could have heard the host without a break. `None` while it can't.
    pub since: Option<Timestamp>,
    /// When it last had proof that it would have. Without that, a silence may be a fault of its own connection.
    pub proven_at: Option<Timestamp>,
    pub heartbeat: Duration,
    /// Something says outright that the host can't be reached, such as a refused connection.
    pub has_fault: bool,
}

/// It is stored, so that a restart neither forgets an absence nor reports it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contact {
    pub seen_at: Option<Timestamp>,
    /// When its silence became a matter for a person.
    pub missed_at: Option<Timestamp>,
}

impl Contact {
    pub fn hear(&mut self, now: Timestamp) {
        *self = Self { seen_at: Some(now), missed_at: None };
    }

    /// Returns the verdict, and when it will change if nothing is heard.
    pub fn judge(&mut self, reception: Reception, now: Timestamp) -> (Reach, Option<Timestamp>) {
        let Some(since) = reception.since else { return (Reach::Unreachable, None) };
        // A time in the future is from before the clock was set back.
        let heard = self.seen_at.filter(|at| (since..=now).contains(at));
        let deadline = after(heard.unwrap_or(since), reception.heartbeat * MISSED_BEATS);
        if reception.proven_at.is_some_and(|at| (deadline..=now).contains(&at)) {
            self.missed_at.get_or_insert(now);
        }
        match heard {
            _ if self.missed_at.is_some() || now >= deadline => (Reach::Unreachable, None),
            _ if reception.has_fault => (Reach::Unreachable, Some(deadline)),
            Some(_) => (Reach::Reachable, Some(deadline)),
            None => (Reach::Connecting, Some(deadline)),
        }
    }

    /// One for each absence, however long.
    pub fn incident(&self, of: &str, headline: &'static str, detail: String) -> Option<Incident> {
        let at = self.missed_at?;
        let news =
            IncidentDetail::new(IncidentKind::Unreachable, headline, detail, self.seen_at.unwrap_or(at));
        Some(Incident { key: format!("@{of}/unreachable/{at}"), news: Some(news) })
    }
}
