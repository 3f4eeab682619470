//! `/metrics` and `/healthz`. Counters follow the event log from the daemon's start.

use std::collections::HashMap;
use std::sync::PoisonError;

use axum::Json;
use axum::extract::State;
use dogwatch_api as api;
use dogwatch_core::{EventKind, JobState, Jobs, Recovery, Session};
use dogwatch_remote::roster::Scope;
use dogwatch_store::{Period, Reader, StoredEvent};
use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};

use super::describe::OpenMetrics;
use super::{Reply, Shared};
use crate::engine::request::Request;
use crate::problem::Problem;

type Label = [(&'static str, String); 1];

pub struct Counters {
    start: Timestamp,
    /// The `seq` of the last event that has been counted.
    counted: Option<i64>,
    recoveries: Family<Label, Counter>,
    time_to_recover: Histogram,
    /// By name, the sessions that are dead or wedged, and since when.
    down: HashMap<String, Timestamp>,
}

pub async fn health(State(api): Shared) -> Reply<api::Health> {
    api.engine()?.request(|reply| Request::Ping { reply }).await?;
    match api.is_stale() {
        true => Err(Problem::Unavailable("the daemon can't save".to_owned())),
        false => Ok(Json(api::Health { status: api::HealthStatus::Ok })),
    }
}

pub async fn metrics(State(api): Shared) -> Result<OpenMetrics, Problem> {
    api.engine()?;
    let mut registry = Registry::with_prefix("dogwatch");
    let (snapshot, jobs) = (api.snapshot()?, api.jobs()?);
    register_gauges(
        &mut registry,
        &snapshot.sessions,
        &jobs,
        api.inbox(&snapshot, &jobs, &Scope::Local).len(),
    );
    let mut counters = api.counters.lock().unwrap_or_else(PoisonError::into_inner);
    api.read_any(|reader| reader.map_or(Ok(()), |reader| counters.catch_up(reader)))?;
    registry.register(
        "recoveries",
        "Automatic acts to get a session going again",
        counters.recoveries.clone(),
    );
    let help = "From dead or wedged to running again";
    registry.register_with_unit("time_to_recover", help, Unit::Seconds, counters.time_to_recover.clone());
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|error| Problem::Unavailable(error.to_string()))?;
    Ok(OpenMetrics(text))
}

fn register_gauges(registry: &mut Registry, sessions: &[Session], jobs: &Jobs, inbox: usize) {
    let mut by = |name, help, label, values: &mut dyn Iterator<Item = (&str, usize)>| {
        let family = Family::<Label, Gauge>::default();
        values.for_each(|(value, count)| {
            _ = family.get_or_create(&[(label, value.to_owned())]).set(count as i64)
        });
        registry.register(name, help, family);
    };
    let count = |is_counted: &dyn Fn(&Session) -> bool| sessions.iter().filter(|it| is_counted(it)).count();
    let states = dogwatch_core::State::ALL.iter();
    let mut states = states.map(|state| (state.as_str(), count(&|it| it.status.state == *state)));
    by("sessions", "Sessions in each state", "state", &mut states);
    let healths = dogwatch_core::Health::ALL.iter();
    let mut healths = healths.map(|health| (health.as_str(), count(&|it| it.health() == *health)));
    by("session_health", "Sessions of each health", "health", &mut healths);
    let with_state = |state| jobs.all().filter(|job| !job.is_pruned && job.status.state == state).count();
    let mut states = JobState::ALL.iter().map(|state| (state.as_str(), with_state(*state)));
    by("jobs", "Jobs in each state", "state", &mut states);
    let totals = [
        ("queued_messages", "Messages that wait in all queues", sessions.iter().map(Session::queued).sum()),
        ("inbox_items", "Things that wait for a person", inbox),
        ("pool_processes", "Lanes that have a process", count(&Session::is_in_pool)),
    ];
    for (name, help, total) in totals {
        let gauge = Gauge::<i64>::default();
        gauge.set(total as i64);
        registry.register(name, help, gauge);
    }
}

impl Counters {
    pub fn since(start: Timestamp) -> Self {
        let recoveries = Family::<Label, Counter>::default();
        for act in Recovery::ALL {
            drop(recoveries.get_or_create(&[("act", act.to_string())]));
        }
        Self {
            start,
            counted: None,
            recoveries,
            time_to_recover: Histogram::new(exponential_buckets(0.125, 4.0, 9)),
            down: HashMap::new(),
        }
    }

    fn catch_up(&mut self, reader: &Reader) -> Result<(), Problem> {
        let rest = match self.counted {
            Some(after) => Period { since: self.start, after },
            None => reader.period(self.start)?,
        };
        Ok(reader.each_event(None, rest, |event| self.count(&event))?)
    }

    fn count(&mut self, event: &StoredEvent) {
        use dogwatch_core::State::*;
        self.counted = Some(event.seq);
        if let Some(act) = event.recovery() {
            self.recoveries.get_or_create(&[("act", act.to_string())]).inc();
        }
        let Some(session) = &event.session else { return };
        match event.state() {
            Some(Dead | Wedged) => _ = self.down.entry(session.clone()).or_insert(event.at),
            Some(Working | Idle | Alive | NeedsInput | Limited) => {
                if let Some(since) = self.down.remove(session) {
                    self.time_to_recover.observe(event.at.duration_since(since).as_secs_f64().max(0.0));
                }
            }
            Some(Stopped | Failed | Asleep) => _ = self.down.remove(session),
            None if event.kind() == Some(EventKind::Removed) => _ = self.down.remove(session),
            Some(Starting | Detecting) | None => {}
        }
    }
}
