//! Routes that add and change jobs.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use dogwatch_api as api;
use dogwatch_core::{AcceptJobs, Accepting, Actor, Jobs, ReviseJob};
use dogwatch_git::Checkout;

use super::views_of;
use crate::engine::request::Request;
use crate::http::{Reply, Shared};
use crate::jobs::views;

pub async fn add(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Json(new): Json<api::NewJobs>,
) -> Reply<api::AddedJobs> {
    let added = crate::adding_jobs::add(api.engine()?, &api.paths, actor, new).await?;
    Ok(Json(api::AddedJobs {
        known: added.known.iter().map(|&id| added.table.job(id).name.clone()).collect(),
        added: views_of(&added.table, added.added),
        notices: added.notices,
    }))
}

pub async fn order(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Json(order): Json<api::JobOrder>,
) -> Reply<Vec<api::Job>> {
    let ids = api.engine()?.request(|reply| Request::OrderJobs { actor, order, reply }).await?;
    Ok(Json(views_of(&*api.jobs()?, ids)))
}

pub async fn revise(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
    Json(api::JobRevision { text }): Json<api::JobRevision>,
) -> Reply<api::Job> {
    let revision = ReviseJob { actor, name, text };
    let id = api.engine()?.request(|reply| Request::ReviseJob { revision, reply }).await?;
    let jobs = api.jobs()?;
    Ok(Json(views::job(&jobs, jobs.job(id))))
}

pub async fn accept(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Json(api::AcceptJobs { jobs, all, cwd, pr, into }): Json<api::AcceptJobs>,
) -> Reply<api::AcceptedJobs> {
    let repository = cwd.and_then(|cwd| Some(Checkout::around(&cwd)?.project().to_owned()));
    let acceptance =
        AcceptJobs { actor, names: (!all).then_some(jobs), repository, into, is_pull_request: pr };
    let begun = api.engine()?.request(|reply| Request::AcceptJobs { acceptance, reply }).await?;
    api.until(|| Ok(outcome(&*api.jobs()?, &begun))).await.map(Json)
}

/// `None` while one is under way.
fn outcome(jobs: &Jobs, begun: &[Accepting]) -> Option<api::AcceptedJobs> {
    let mut accepted = api::AcceptedJobs::default();
    for Accepting { batch, number, jobs: ids, into } in begun {
        let batch = jobs.batch(*batch);
        match batch.last_acceptance.as_ref().filter(|(last, _)| last >= number)? {
            (_, Ok(())) => {
                accepted.jobs.extend(views_of(jobs, ids.iter().copied()));
                accepted.into.extend((!accepted.into.contains(into)).then(|| into.clone()));
            }
            (_, Err(why)) => {
                accepted.failures.push(format!("jobs of the batch {} were not accepted: {why}", batch.name))
            }
        }
    }
    Some(accepted)
}
