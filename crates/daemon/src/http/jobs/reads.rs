//! Routes that only read jobs.

use std::cmp::Reverse;

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use dogwatch_api as api;
use dogwatch_core::{JobId, Jobs};
use dogwatch_remote::roster::Scope;

use super::views_of;
use crate::http::remote::mirror;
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

pub async fn jobs(
    State(api): Shared,
    Extension(scope): Extension<Scope>,
    Query(query): Query<api::JobQuery>,
) -> Reply<Vec<api::Job>> {
    let jobs = api.jobs()?;
    let own =
        jobs.all().filter(|job| scope.has_local() && (!job.is_closed() || (query.all && !job.is_pruned)));
    let mut listed = in_order(&jobs, own.map(|job| job.id));
    listed.extend(mirror::jobs(&api, &scope, &query).await);
    listed.sort_by_key(|job| job.state.to_core());
    Ok(Json(listed))
}

pub async fn job(State(api): Shared, Path(name): Path<String>) -> Reply<api::JobDetails> {
    let jobs = api.jobs()?;
    Ok(Json(views::details(&jobs, jobs.named(&name)?)))
}

pub async fn batches(
    State(api): Shared,
    Extension(scope): Extension<Scope>,
    Query(query): Query<api::JobQuery>,
) -> Reply<Vec<api::Batch>> {
    Ok(Json(api.job_listing()?.batches(&api, &scope, query.all)))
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
        let is_over = !jobs.goes_on(ids.iter().copied());
        Ok(is_over.then(|| Json(in_order(&jobs, ids.iter().copied()))))
    };
    api.until(look).await
}
