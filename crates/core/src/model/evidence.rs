//! What each source last said about one run, and what that adds up to.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::observation::{Activity, Source};
use super::request::Need;
use super::status::Reason;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub claims: BTreeMap<Source, Claim>,
    pub reading: Reading,
    /// When the reading last changed.
    pub since: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub activity: Activity,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    Working,
    Idle,
    Alive,
    Waiting(Need),
    /// Some say working and some say idle, as they do for a moment at each end of a turn.
    Mixed,
    Unclear(Reason),
}

impl Source {
    /// Reports every change. Hooks miss some, such as an interrupt, and a screen can be misread.
    fn misses_nothing(self) -> bool {
        match self {
            Self::Protocol | Self::Status | Self::Registry | Self::History => true,
            Self::Hooks | Self::Screen => false,
        }
    }
}

impl Evidence {
    pub(crate) fn none(now: Timestamp) -> Self {
        Self { claims: BTreeMap::new(), reading: Reading::Unclear(Reason::NoEvidence), since: now }
    }

    pub(crate) fn record(
        &mut self,
        source: Source,
        activity: Option<Activity>,
        at: Timestamp,
        now: Timestamp,
    ) {
        match activity {
            Some(activity) if self.activity(source) == Some(activity) => return,
            Some(activity) => self.claims.insert(source, Claim { activity, at }),
            None => self.claims.remove(&source),
        };
        let reading = self.weigh();
        if reading != self.reading {
            // Not `at`: the other sources get their time to agree from when this one was heard.
            (self.reading, self.since) = (reading, now);
        }
    }

    /// The word of a source that comes through the spool. After the daemon was away, only such a source
    /// has told every change, with its true time.
    pub(crate) fn spooled(&self) -> Option<&Claim> {
        self.claims.get(&Source::Protocol).or_else(|| self.claims.get(&Source::Status))
    }

    /// When the agent went idle, if it is, by its promptest source and without waiting for the others.
    pub(crate) fn went_idle(&self) -> Option<Timestamp> {
        match self.spooled() {
            Some(claim) => (claim.activity == Activity::Idle).then_some(claim.at),
            None => (self.reading == Reading::Idle).then_some(self.since),
        }
    }

    pub(crate) fn activity(&self, source: Source) -> Option<Activity> {
        self.claims.get(&source).map(|claim| claim.activity)
    }

    fn strong(&self) -> impl Iterator<Item = Activity> {
        self.claims.iter().filter(|(source, _)| source.misses_nothing()).map(|(_, claim)| claim.activity)
    }

    fn weigh(&self) -> Reading {
        let spoken = self.strong().map(Reading::from).reduce(Reading::with).or_else(|| self.weigh_hooks());
        // The screen never proves idleness, but it can rule it out.
        match (spoken, self.activity(Source::Screen)) {
            (Some(Reading::Idle) | None, Some(Activity::Waiting(need))) => Reading::Waiting(need),
            (Some(Reading::Idle), Some(Activity::Unknown)) => Reading::Unclear(Reason::UnknownScreen),
            (Some(reading), _) => reading,
            (None, _) => Reading::Unclear(Reason::NoEvidence),
        }
    }

    /// The last hook, unless the screen has since shown a change that no hook reports.
    fn weigh_hooks(&self) -> Option<Reading> {
        let hook = self.claims.get(&Source::Hooks)?;
        let newer_screen = self
            .claims
            .get(&Source::Screen)
            .filter(|screen| screen.at >= hook.at && screen.activity != Activity::Unknown);
        Some(newer_screen.unwrap_or(hook).activity.into())
    }
}

impl From<Activity> for Reading {
    fn from(activity: Activity) -> Self {
        match activity {
            Activity::Working => Self::Working,
            Activity::Idle => Self::Idle,
            Activity::Alive => Self::Alive,
            Activity::Waiting(need) => Self::Waiting(need),
            Activity::Unknown => Self::Unclear(Reason::EvidenceDisagrees),
        }
    }
}

impl Reading {
    fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Waiting(need), _) | (_, Self::Waiting(need)) => Self::Waiting(need),
            (Self::Unclear(reason), _) | (_, Self::Unclear(reason)) => Self::Unclear(reason),
            (one, other) if one == other => one,
            _ => Self::Mixed,
        }
    }
}
