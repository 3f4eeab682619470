//! The dashboard's jobs, and which of them is selected.

use std::collections::BTreeMap;

use dogwatch_api::{Job, JobState};

#[derive(Default)]
pub struct JobList {
    /// By name, each with its place in the order in which they came.
    jobs: BTreeMap<String, (u64, Job)>,
    arrivals: u64,
    /// The names of those that are listed, the most pressing first.
    listed: Vec<String>,
    place: usize,
}

impl JobList {
    pub fn apply(&mut self, is_whole: bool, changed: Vec<Job>, removed: &[String]) {
        if is_whole {
            self.jobs.clear();
        }
        removed.iter().for_each(|name| drop(self.jobs.remove(name)));
        for job in changed {
            self.arrivals += 1;
            let arrival = self.jobs.get(&job.name).map_or(self.arrivals, |(arrival, _)| *arrival);
            self.jobs.insert(job.name.clone(), (arrival, job));
        }
    }

    /// The cursor stays with its job.
    pub fn relist(&mut self, is_listed: impl Fn(&Job) -> bool) {
        let selected = self.listed.get(self.place).cloned();
        let mut listed: Vec<&(u64, Job)> = self.jobs.values().filter(|(_, job)| is_listed(job)).collect();
        listed.sort_by_cached_key(|(arrival, job)| {
            (JobState::KNOWN.iter().position(|it| *it == job.state), *arrival)
        });
        self.listed = listed.into_iter().map(|(_, job)| job.name.clone()).collect();
        self.place =
            self.listed.iter().position(|name| Some(name) == selected.as_ref()).unwrap_or(self.place);
        self.step(0);
    }

    pub fn step(&mut self, by: isize) {
        self.place = self.place.saturating_add_signed(by).min(self.listed.len().saturating_sub(1));
    }

    pub fn all(&self) -> impl Iterator<Item = &Job> {
        self.jobs.values().map(|(_, job)| job)
    }

    pub fn named(&self, name: &str) -> Option<&Job> {
        self.jobs.get(name).map(|(_, job)| job)
    }

    pub fn selected(&self) -> Option<&Job> {
        self.named(self.listed.get(self.place)?)
    }

    pub fn count(&self) -> usize {
        self.listed.len()
    }

    /// The page of `height` rows that has the cursor, and the cursor's place on it. There can be thousands.
    pub fn page(&self, height: usize) -> (Vec<&Job>, usize) {
        let place = self.place % height.max(1);
        let names = self.listed.iter().skip(self.place - place).take(height.max(1));
        (names.filter_map(|name| self.named(name)).collect(), place)
    }
}
