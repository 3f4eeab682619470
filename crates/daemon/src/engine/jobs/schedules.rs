//! Adding the jobs of `[schedules]`. The engine checks the agents, a thread the repository, and the core the rest.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use dogwatch_api::NewJobs;
use dogwatch_config::{Schedule, TO_COME_BACK};
use dogwatch_core::{Actor, FireSchedule, ReviewSchedule, ScheduleNext, ScheduleRecord};
use dogwatch_remote::environment;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{apply, launches};
use crate::engine::cron::PreparedJob;
use crate::engine::report::Report;
use crate::engine::schedule::MAX_WAIT;
use crate::engine::{Engine, notes};
use crate::jobs::add;
use crate::jobs::settings::JobSettings;
use crate::problem::Problem;

const NO_ENVIRONMENT: &str = "this schedule has no environment for its jobs yet; run `dogwatch daemon start` in a \
                              shell that has the PATH and the keys that they need";

pub fn review_if_due(engine: &mut Engine) {
    if engine.cron.time_to_next() != Some(Duration::ZERO) {
        return;
    }
    engine.cron.review_at = None;
    let wait = review(engine).unwrap_or_else(|error| {
        tracing::error!(%error, "can't see to the schedules yet");
        Some(MAX_WAIT)
    });
    // The review may have reloaded the config.
    engine.cron.review_at = engine.cron.review_at.or(wait.map(|wait| Instant::now() + wait));
}

/// Returns the time until the next review.
fn review(engine: &mut Engine) -> Result<Option<Duration>, Problem> {
    let records = engine.store.read().schedules()?;
    let mut records: BTreeMap<_, _> =
        records.into_iter().map(|record| (record.name.clone(), record)).collect();
    let (schedules, zone) = (engine.config.schedules.clone(), TimeZone::system());
    let has_environment = engine.paths.schedule_environment().exists();
    let has_changed = engine.cron.has_environment.replace(has_environment) != Some(has_environment);
    let mut wait = MAX_WAIT;
    for (name, schedule) in &schedules {
        let (name, record) = (name.0.as_str(), records.remove(&name.0));
        // Now, while the person who wrote it may still be there.
        match has_environment {
            false if record.is_none() || has_changed => tell(engine, name, NO_ENVIRONMENT)?,
            true if has_changed => withdraw(engine, name, |text| text == NO_ENVIRONMENT)?,
            _ => {}
        }
        if engine.cron.firing.contains(name) {
            continue;
        }
        let next_after = &|time| schedule.cron.next(time, &zone);
        match engine.coordinate(ReviewSchedule { name, cron: schedule.cron.as_str(), record, next_after })? {
            ScheduleNext::Due => prepare(engine, name, schedule),
            ScheduleNext::At(Some(at)) => {
                wait = wait.min(Duration::try_from(at.duration_since(Timestamp::now())).unwrap_or_default())
            }
            ScheduleNext::At(None) => {}
        }
    }
    forget(engine, records.into_keys())?;
    Ok((!schedules.is_empty() || !engine.cron.missing.is_empty()).then_some(wait))
}

/// One that is configured again later must not catch up on the time in between.
fn forget(engine: &mut Engine, missing: impl Iterator<Item = String>) -> Result<(), Problem> {
    let earlier = std::mem::take(&mut engine.cron.missing);
    for name in missing {
        let since = earlier.get(&name).copied().unwrap_or_else(Instant::now);
        if since.elapsed() < TO_COME_BACK {
            engine.cron.missing.insert(name, since);
        } else {
            withdraw(engine, &name, |_| true)?;
            engine.store.forget_schedule(&name).map_err(Problem::not_saved)?;
        }
    }
    Ok(())
}

fn prepare(engine: &mut Engine, name: &str, schedule: &Schedule) {
    let env =
        environment::for_schedules(&engine.paths).ok_or_else(|| Problem::Invalid(NO_ENVIRONMENT.to_owned()));
    let planned = env.and_then(|env| {
        let new = NewJobs { env, ..schedule.new_jobs(name) };
        Ok((launches::plan(engine, &Actor::Dogwatch, new.clone())?, new))
    });
    let (name, cron) = (name.to_owned(), schedule.cron.as_str().to_owned());
    let (paths, handle) = (engine.paths.clone(), engine.handle.clone());
    engine.cron.firing.insert(name.clone());
    engine.handle.runtime.spawn_blocking(move || {
        let job = planned.and_then(|(plan, new)| add::prepare(&paths, Actor::Dogwatch, new, plan));
        handle.report(Report::ScheduledJob(PreparedJob { name, cron, job: job.map(|(job, _)| job) }.into()));
    });
}

pub fn fire(engine: &mut Engine, PreparedJob { name, cron, job }: PreparedJob) {
    engine.cron.firing.remove(&name);
    let (name, cron) = (name.as_str(), cron.as_str());
    let added = job.and_then(|job| {
        let settings = JobSettings::file(&engine.paths, &job.options.settings);
        let added = apply(engine, FireSchedule { name, cron, job: Some(job) });
        if !matches!(added, Ok(Some(_))) {
            let _ = std::fs::remove_file(settings);
        }
        added
    });
    let ended = match added {
        Ok(_) => withdraw(engine, name, |_| true),
        // The note comes first, so that no crash can end the turn in silence.
        Err(why) => tell(engine, name, &format!("a job was due and wasn't added: {why}"))
            .and_then(|()| engine.coordinate(FireSchedule { name, cron, job: None }).map(drop)),
    };
    match ended {
        Ok(()) => engine.cron.make_due(),
        Err(error) => tracing::error!(%error, "can't end the turn of the schedule {name} yet"),
    }
}

/// A schedule has one note in the inbox at most, its newest.
fn tell(engine: &mut Engine, name: &str, text: &str) -> Result<(), Problem> {
    withdraw(engine, name, |earlier| earlier != text)?;
    notes::leave(engine, &ScheduleRecord::source(name), text)
}

fn withdraw(engine: &mut Engine, name: &str, is_outdated: impl Fn(&str) -> bool) -> Result<(), Problem> {
    let (sender, waiting) = (ScheduleRecord::source(name), engine.store.read().notifications()?);
    let mut outdated = waiting.iter().filter(|note| note.sender == sender && is_outdated(&note.text));
    outdated.try_for_each(|note| notes::dismiss(engine, &note.id).map(drop))
}
