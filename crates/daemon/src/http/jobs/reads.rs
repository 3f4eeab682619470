//! Routes that only read jobs.

use std::cmp::Reverse;

use axum::Json;
use axum::extract::{Path, Query, State};
use dogwatch_api as api;
use dogwatch_core::{JobId, Jobs};

use super::views_of;
use crate::http::{Reply, Shared};
use crate::jobs::views;

/// Those that need a person first, and then as they would start.
fn in_order(jobs: &Jobs, ids: impl IntoIterator<Item = JobId>) -> Vec<api::Job> {
    let mut ids = Vec::from_iter(ids);
    ids.sort_by_cached_key(|&id| {
        (jobs.job(id).status.state, id.batch, Reverse(jobs.job(id).options.priority), id)
    });
    views_of(jobs, ids)
}

pub async fn jobs(State(api): Shared, Query(query): Query<api::JobQuery>) -> Reply<Vec<api::Job>> {
    let jobs = api.jobs()?;
    let shown = jobs.all().filter(|job| !job.is_closed() || (query.all && !job.is_pruned));
    Ok(Json(in_order(&jobs, shown.map(|job| job.id))))
}

pub async fn job(State(api): Shared, Path(name): Path<String>) -> Reply<api::JobDetails> {
    let jobs = api.jobs()?;
    Ok(Json(views::details(&jobs, jobs.named(&name)?)))
}

pub async fn batches(State(api): Shared, Query(query): Query<api::JobQuery>) -> Reply<Vec<api::Batch>> {
    let (jobs, policy) = (api.jobs()?, api.config().job_policy());
    let shown = jobs
        .batches()
        .filter(|it| jobs.is_open(it.id) || (query.all && jobs.of(it.id).any(|job| !job.is_pruned)));
    Ok(Json(shown.map(|batch| views::batch(&jobs, batch, &policy)).collect()))
}

pub async fn wait(State(api): Shared, Json(wait): Json<api::JobWait>) -> Reply<Vec<api::Job>> {
    let jobs = api.jobs()?;
    let mut ids = match &wait.jobs[..] {
        [] => Default::default(),
        names => jobs.all_named(names)?,
    };
    let look = || {
        let jobs = api.jobs()?;
        if wait.jobs.is_empty() {
            ids.extend(jobs.all().filter(|job| !job.is_closed()).map(|job| job.id));
        }
        // A job that has just left the batch's branch can take others with it.
        let is_rebuilding =
            || ids.iter().any(|id| jobs.batch(id.batch).merge.as_ref().is_some_and(|it| it.is_rebuild));
        let is_over = !jobs.goes_on(ids.iter().copied()) && !is_rebuilding();
        Ok(is_over.then(|| Json(in_order(&jobs, ids.iter().copied()))))
    };
    api.until(look).await
}
