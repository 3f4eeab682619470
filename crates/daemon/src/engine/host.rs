//! What every step is told about the host: since when it has been watched, and how the other sessions are doing.

use std::time::{Duration, Instant};

use dogwatch_config::{Paths, downtime};
use dogwatch_core::{Host, PeerSummary, Relative, SessionId};
use dogwatch_os::awake::KeepAwake;
use dogwatch_os::clock::Clock;
use jiff::{SignedDuration, Timestamp};

pub struct HostState {
    host: Host,
    clock: Clock,
    keep_awake: KeepAwake,
    /// A check, or a job that waits for its time, has no session to say so.
    pub has_active_jobs: bool,
}

impl HostState {
    pub fn new(paths: &Paths) -> Self {
        let (now, last_up) = (Timestamp::now(), downtime::last_up(paths));
        Self {
            host: Host { id: dogwatch_os::machine_id(), watching_since: now, last_up, ..Host::default() },
            clock: Clock::new(now, Instant::now()),
            keep_awake: KeepAwake::default(),
            has_active_jobs: false,
        }
    }

    pub fn for_core(&self) -> &Host {
        &self.host
    }

    /// The time, and a notice for the event log if there was a monitoring gap since the last reading.
    pub fn read_clock(&mut self) -> (Timestamp, Option<String>) {
        let now = Timestamp::now();
        let Some(gap) = self.clock.gap(now, Instant::now()) else { return (now, None) };
        self.restart_watch(now);
        let span = SignedDuration::from_secs(gap.as_secs().saturating_abs());
        let what = match gap.is_negative() {
            true => format!("the clock was set back by {span:#}"),
            false => format!("{span:#} went by unobserved, as when the host sleeps or its clock is set"),
        };
        (now, Some(format!("{what}; that time counts against no session")))
    }

    pub fn intend_to_wait(&mut self, at_most: Duration) {
        self.clock.intend_to_wait(at_most);
    }

    /// The time before `now` counts toward no timeout.
    pub fn restart_watch(&mut self, now: Timestamp) {
        self.host.watching_since = now;
    }

    /// Returns whether it has changed.
    pub fn set_summary(&mut self, id: &SessionId, summary: Option<PeerSummary>) -> bool {
        if self.host.summaries.get(id) == summary.as_ref() {
            return false;
        }
        match summary {
            Some(summary) => self.host.summaries.insert(id.clone(), summary),
            None => self.host.summaries.remove(id),
        };
        true
    }

    /// Returns the ancestors and descendants that the change concerns.
    pub fn set_relative(&mut self, id: &SessionId, relative: Option<Relative>) -> Vec<SessionId> {
        let relatives = &mut self.host.relatives;
        if relatives.get(id) == relative.as_ref() {
            return Vec::new();
        }
        let before = relatives.remove(id);
        let mut concerned =
            Vec::from_iter(before.iter().chain(&relative).flat_map(|it| it.ancestors.clone()));
        if before.as_ref().map(|it| &it.limits) != relative.as_ref().map(|it| &it.limits) {
            let descendants = relatives.iter().filter(|(_, other)| other.ancestors.contains(id));
            concerned.extend(descendants.map(|(other, _)| other.clone()));
        }
        relatives.extend(relative.map(|relative| (id.clone(), relative)));
        concerned
    }

    /// Keeps the host from idle sleep while any session or job is busy, if `is_enabled`.
    pub fn review_keep_awake(&mut self, is_enabled: bool) {
        let is_busy = self.has_active_jobs || self.host.summaries.values().any(|summary| summary.is_busy);
        self.keep_awake.set(is_busy && is_enabled);
    }
}
