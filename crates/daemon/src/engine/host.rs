//! What the engine keeps for the host as a whole: the time, when it was last up, and who stands where.

use std::time::{Duration, Instant};

use dogwatch_config::Paths;
use dogwatch_core::{Actor, Command, Host, PeerSummary, SessionId, State};
use dogwatch_os::files;
use jiff::Timestamp;

use super::Engine;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// So the time of a power cut is known to about a fiftieth of the window that counts from it.
const BEATS_A_WINDOW: u32 = 48;
const BEAT: std::ops::RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_mins(30);
/// So a power cut takes little from the record of work. An agent at work writes far more often.
const BEAT_AT_WORK: Duration = Duration::from_secs(5);

/// The note that the host is up.
#[derive(Default)]
pub struct Beat {
    last: Option<Instant>,
    /// No longer than any live session needs. `None` while there is no such session.
    pause: Option<Duration>,
}

impl Beat {
    pub fn allow_for(&mut self, supervised: &Supervised) {
        if !supervised.session.run.is_over() {
            let needed = (supervised.policy.window / BEATS_A_WINDOW).clamp(*BEAT.start(), *BEAT.end());
            let is_at_work = supervised.session.status.state == State::Working;
            let needed = if is_at_work { needed.min(BEAT_AT_WORK) } else { needed };
            self.pause = Some(self.pause.map_or(needed, |pause| pause.min(needed)));
        }
    }

    fn time_to_next(&self) -> Option<Duration> {
        let pause = self.pause?;
        Some(self.last.map_or(Duration::ZERO, |last| pause.saturating_sub(last.elapsed())))
    }
}

pub fn at_start(paths: &Paths, now: Timestamp) -> Host {
    let last_up = dogwatch_config::downtime::last_up(paths);
    Host { id: dogwatch_os::machine_id(), watching_since: now, last_up, ..Host::default() }
}

impl Engine {
    /// Every reading for a decision is taken here, so none can follow a monitoring gap unnoticed.
    pub fn now(&mut self) -> Timestamp {
        let now = Timestamp::now();
        if let Some(gap) = self.clock.gap(now, Instant::now()) {
            self.host.watching_since = now;
            self.due.extend(self.sessions.keys().cloned());
            self.beat.last = None;
            let span = jiff::SignedDuration::from_secs(gap.as_secs().saturating_abs());
            let what = if gap.is_negative() {
                format!("the clock was set back by {span:#}")
            } else {
                format!("{span:#} went by unobserved, as when the host sleeps or its clock is set")
            };
            self.notice(format!("{what}; that time counts against no session"));
        }
        now
    }

    pub fn set_summary(&mut self, id: &SessionId, summary: Option<PeerSummary>) {
        if self.host.summaries.get(id) == summary.as_ref() {
            return;
        }
        match summary {
            Some(summary) => self.host.summaries.insert(id.clone(), summary),
            None => self.host.summaries.remove(id),
        };
        self.due.extend(self.dependents.iter().filter(|other| *other != id).cloned());
        self.review_keep_awake();
    }

    pub fn review_keep_awake(&mut self) {
        let is_busy = self.host.summaries.values().any(|summary| summary.is_busy);
        self.keep_awake.set(is_busy && self.config.watch.keep_awake);
    }

    /// Notes that the host is up, if that is due and any session could die with it. Returns the next wait.
    pub fn beat(&mut self) -> Option<Duration> {
        if self.beat.time_to_next()?.is_zero() {
            self.beat.pause = None;
            self.sessions.values().for_each(|supervised| self.beat.allow_for(supervised));
            self.beat.last = self.beat.pause.map(|_| Instant::now());
            let note =
                || files::write_durably(&self.paths.last_up(), Timestamp::now().to_string().as_bytes());
            if let Some(Err(error)) = self.beat.last.map(|_| note()) {
                tracing::error!(%error, "can't note that the host is up");
            }
        }
        self.beat.time_to_next()
    }

    /// For every session, and for those that are started later.
    pub fn set_auto(&mut self, actor: &Actor, on: bool) -> Result<(), Problem> {
        let marker = self.paths.auto_off();
        let marked = match on {
            true if marker.exists() => std::fs::remove_file(marker),
            true => Ok(()),
            false => files::write_durably(&marker, b""),
        };
        marked.map_err(Problem::not_saved)?;
        let ids: Vec<SessionId> = self.sessions.keys().cloned().collect();
        ids.iter().try_for_each(|id| self.command_as(actor, id, Command::Auto(on)))
    }
}
