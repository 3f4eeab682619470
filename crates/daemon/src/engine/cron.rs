//! When the config's schedules are next looked at, and which of them are adding a job.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use dogwatch_core::AddJobs;

use crate::problem::Problem;

pub struct Cron {
    /// `None` while there is no schedule.
    pub review_at: Option<Instant>,
    /// Those whose job a thread is preparing.
    pub firing: BTreeSet<String>,
    /// Since when each has had a record but no entry in the config.
    pub missing: BTreeMap<String, Instant>,
    /// As at the last review.
    pub has_environment: Option<bool>,
}

pub struct PreparedJob {
    pub name: String,
    pub cron: String,
    pub job: Result<AddJobs, Problem>,
}

impl Cron {
    /// The first review is due at once.
    pub fn new() -> Self {
        Self {
            review_at: Some(Instant::now()),
            firing: BTreeSet::new(),
            missing: BTreeMap::new(),
            has_environment: None,
        }
    }

    pub fn make_due(&mut self) {
        self.review_at = Some(Instant::now());
    }

    pub fn time_to_next(&self) -> Option<Duration> {
        Some(self.review_at?.saturating_duration_since(Instant::now()))
    }
}
