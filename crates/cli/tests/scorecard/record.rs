//! What happened in a round. Only `claims`, `unconfirmed` and the alerts are dogwatch's own words.

use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::alerts::Alert;
use crate::census::Life;
use crate::faults::Fault;

/// Milliseconds since the Unix epoch.
pub type Time = u64;

pub fn now() -> Time {
    UNIX_EPOCH.elapsed().unwrap().as_millis() as Time
}

/// A message, known by the session that it is for and by its number there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub session: String,
    pub number: u32,
}

impl Job {
    pub fn word(&self) -> String {
        format!("job:{}:{}", self.session, self.number)
    }

    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        text.split_whitespace().filter_map(|word| {
            let (session, number) = word.strip_prefix("job:")?.split_once(':')?;
            Some(Self { session: session.to_owned(), number: number.parse().ok()? })
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Submission {
    pub job: Job,
    /// When `send` was first called for it.
    pub at: Time,
}

/// A request that the model got, and what it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    pub at: Time,
    pub session: String,
    /// The numbers of the jobs in the conversation, as often and in the order that they stand there.
    pub history: Vec<u32>,
    /// Whether the newest prompt is the last of them, and not a continuation or a tool's result.
    pub is_the_job: bool,
    /// Whether the job comes with a note that an earlier try has used tools.
    pub is_warned: bool,
    pub fault: Option<Fault>,
    pub reply: String,
    /// Whether the reply ends a turn, and was sent to its end.
    pub is_final: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blow {
    pub at: Time,
    /// `None` if it hits the whole host.
    pub session: Option<String>,
    pub fault: Fault,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub at: Time,
    pub session: Option<String>,
    pub state: Option<String>,
    pub summary: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// The sessions that are slow, and get no fault of their own.
    pub controls: Vec<String>,
    pub slow_turns: u64,
    pub jobs: Vec<Submission>,
    pub exchanges: Vec<Exchange>,
    /// A job, for each time that its tool began.
    pub tool_runs: Vec<Job>,
    pub faults: Vec<Blow>,
    pub lives: Vec<Life>,
    /// When the sessions were told to stop, and when the last process should have gone.
    pub stopped_at: Time,
    pub ended_at: Time,
    pub claims: Vec<Claim>,
    /// With when dogwatch said so.
    pub unconfirmed: Vec<(Job, Time)>,
    pub inbox: Vec<Alert>,
    pub notifications: Vec<Alert>,
}

impl Record {
    pub fn exchanges_of(&self, session: &str) -> impl DoubleEndedIterator<Item = &Exchange> {
        self.exchanges.iter().filter(move |exchange| exchange.session == session)
    }

    /// Those in which this job is the newest.
    pub fn exchanges_for(&self, job: &Job) -> impl DoubleEndedIterator<Item = &Exchange> {
        self.exchanges_of(&job.session).filter(|exchange| exchange.history.last() == Some(&job.number))
    }

    pub fn jobs_of(&self, session: &str) -> impl Iterator<Item = &Job> {
        self.jobs.iter().map(|submission| &submission.job).filter(move |job| job.session == session)
    }

    pub fn unconfirmed_at(&self, job: &Job) -> Option<Time> {
        self.unconfirmed.iter().find(|(other, _)| other == job).map(|(_, at)| *at)
    }

    /// The newest job that the model has heard of from this session, or 0.
    pub fn reached(&self, session: &str) -> u32 {
        self.reached_by(session, Time::MAX)
    }

    pub fn reached_by(&self, session: &str, at: Time) -> u32 {
        let so_far = self.exchanges_of(session).filter(|exchange| exchange.at <= at);
        so_far.filter_map(|exchange| exchange.history.last().copied()).max().unwrap_or(0)
    }

    /// All sides in the order of time, a line for each thing.
    pub fn story(&self, is_wanted: impl Fn(Option<&str>) -> bool) -> String {
        let mut lines: Vec<(Time, Option<&str>, String)> = Vec::new();
        for Exchange { at, session, history, is_the_job, reply, .. } in &self.exchanges {
            let (newest, what) = (history.last().unwrap_or(&0), if *is_the_job { "job" } else { "more of" });
            lines.push((*at, Some(session), format!("MODEL {what} {newest} of {}: {reply}", history.len())));
        }
        for Blow { at, session, fault } in &self.faults {
            lines.push((*at, session.as_deref(), format!("FAULT {fault:?}")));
        }
        for Alert { at, session, kind, .. } in &self.notifications {
            lines.push((*at, Some(session), format!("NOTIFIED {kind}")));
        }
        for life in self.lives.iter().filter(|life| life.is_agent) {
            for (at, seen) in [(life.first_seen, "first"), (life.last_seen, "last")] {
                lines.push((at, life.session.as_deref(), format!("AGENT {} {seen} seen", life.pid)));
            }
        }
        lines.extend(
            self.claims.iter().map(|claim| (claim.at, claim.session.as_deref(), claim.summary.clone())),
        );
        lines.retain(|line| is_wanted(line.1));
        lines.sort_by_key(|line| line.0);
        let line = |(at, session, what): &(Time, Option<&str>, String)| {
            format!("{} {:<18}{what}\n", clock(*at), session.unwrap_or("-"))
        };
        lines.iter().map(line).collect()
    }
}

pub fn clock(at: Time) -> String {
    format!("{:02}:{:02}.{:03}", at / 60_000 % 60, at / 1000 % 60, at % 1000)
}

/// A record that threads write together, and wait on.
#[derive(Clone, Default)]
pub struct Log(Arc<(Mutex<Record>, Condvar)>);

impl Log {
    pub fn read(&self) -> MutexGuard<'_, Record> {
        self.0.0.lock().unwrap()
    }

    pub fn write(&self, change: impl FnOnce(&mut Record)) {
        change(&mut self.read());
        self.0.1.notify_all();
    }

    /// Whether it came to hold before `deadline`.
    pub fn wait(&self, deadline: Time, holds: impl Fn(&Record) -> bool) -> bool {
        let timeout = Duration::from_millis(deadline.saturating_sub(now()));
        !self.0.1.wait_timeout_while(self.read(), timeout, |record| !holds(record)).unwrap().1.timed_out()
    }
}
