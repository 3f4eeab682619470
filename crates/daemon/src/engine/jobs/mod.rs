//! Stepping the jobs, and all that follows a commit of theirs.

pub mod launches;
pub mod refs;
pub mod schedules;

use std::mem::take;

use dogwatch_core::{AdvanceJobs, Advanced, Operation};
use jiff::Timestamp;

use super::Engine;
use super::schedule::RETRY;
use crate::problem::Problem;

pub fn load(engine: &mut Engine) -> Result<(), dogwatch_store::Error> {
    let table = engine.store.read().jobs()?;
    table.unreadable.iter().for_each(|why| engine.notice(why.clone()));
    engine.jobs.changed = Some(table.all().filter(|job| !job.is_closed()).map(|job| job.id).collect());
    engine.jobs.table = table.into();
    engine.jobs.make_due();
    carry_out(engine);
    Ok(())
}

pub fn advance_if_due(engine: &mut Engine) {
    let now = Timestamp::now();
    if !take(&mut engine.jobs.is_due) && engine.jobs.wake_at.is_none_or(|at| now < at) {
        return;
    }
    let (results, refs) = (take(&mut engine.jobs.results), take(&mut engine.jobs.ref_news));
    let (outlook, news) = (engine.jobs.outlook.take(), take(&mut engine.jobs.session_news));
    let since = outlook.as_ref().zip(Some(&news));
    match engine.coordinate(AdvanceJobs { results: &results, refs: &refs, since }) {
        Ok(Advanced { wake_at, outlook }) => (engine.jobs.wake_at, engine.jobs.outlook) = (wake_at, outlook),
        Err(error) => {
            tracing::error!(%error, "can't step the jobs yet");
            (engine.jobs.results, engine.jobs.ref_news) = (results, refs);
            (engine.jobs.is_due, engine.jobs.wake_at) = (false, now.checked_add(RETRY).ok());
        }
    }
    carry_out(engine);
}

/// For an operation that a request asks for. It is committed when this returns.
pub fn apply<O: Operation>(engine: &mut Engine, operation: O) -> Result<O::Output, Problem> {
    let output = engine.coordinate(operation);
    carry_out(engine);
    // Only that step sets the alarm.
    engine.jobs.make_due();
    output
}

fn carry_out(engine: &mut Engine) {
    let Some(changed) = engine.jobs.changed.take() else { return };
    let table = engine.jobs.table.clone();
    engine.jobs.tasks.sync(table.open_tasks(), &engine.config);
    refs::watch(engine, &changed);
    engine.host.has_active_jobs = table.is_under_way();
    engine.host.review_keep_awake(engine.config.watch.keep_awake);
    engine.announcer.note_jobs(&table);
    engine.status.send_modify(|status| status.jobs = table);
}
