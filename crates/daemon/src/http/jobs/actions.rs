//! Routes that add and change jobs.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use dogwatch_api as api;
use dogwatch_core::{AcceptJobs, Accepting, Actor, Commit, Jobs, ReviseJob};
use dogwatch_git::Checkout;

use super::views_of;
use crate::engine::request::Request;
use crate::http::blocking::run_blocking;
use crate::http::{Reply, Shared};
use crate::jobs::settings::JobSettings;
use crate::jobs::{orders, views};
use crate::problem::Problem;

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
    let (paths, jobs) = (api.paths.clone(), api.jobs()?);
    let Some(order) = run_blocking(move || orders::prepare(&paths, &jobs, actor, order)).await? else {
        return Ok(Json(Vec::new()));
    };
    let ids = api.engine()?.request(|reply| Request::OrderJobs { order, reply }).await?;
    Ok(Json(views_of(&*api.jobs()?, ids)))
}

pub async fn revise(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
    Json(api::JobRevision { text, key }): Json<api::JobRevision>,
) -> Reply<api::Job> {
    let revision = ReviseJob { actor, name, text, key };
    let id = api.engine()?.request(|reply| Request::ReviseJob { revision, reply }).await?;
    let jobs = api.jobs()?;
    Ok(Json(views::job(&jobs, jobs.job(id))))
}

pub async fn accept(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Json(api::AcceptJobs { jobs, all, cwd, pr, into, env, commit }): Json<api::AcceptJobs>,
) -> Reply<api::AcceptedJobs> {
    let repository = cwd.and_then(|cwd| Some(Checkout::around(&cwd)?.project().to_owned()));
    let (engine, pull_request) = (api.engine()?.clone(), pr.then(JobSettings::new_id));
    if let Some(id) = &pull_request {
        let env =
            env.ok_or_else(|| Problem::Invalid("`pr` needs `env`, for git and the forge".to_owned()))?;
        let settings = JobSettings { env, ..JobSettings::default() };
        settings.write(&api.paths, id).map_err(Problem::not_saved)?;
    }
    let settings = pull_request.as_ref().map(|id| JobSettings::file(&api.paths, id));
    let (names, commit) = ((!all).then_some(jobs), commit.map(Commit));
    let acceptance = AcceptJobs { actor, names, commit, repository, into, pull_request };
    // The settings hold keys, so they are removed even if the caller leaves.
    let seen_through = tokio::spawn(async move {
        let accepted = match engine.request(|reply| Request::AcceptJobs { acceptance, reply }).await {
            Ok(begun) => api.until(|| Ok(outcome(&*api.jobs()?, &begun))).await,
            Err(refusal) => Err(refusal),
        };
        settings.into_iter().for_each(|file| _ = std::fs::remove_file(file));
        accepted
    });
    seen_through.await.map_err(|_| Problem::Unavailable("the daemon is stopping".to_owned()))?.map(Json)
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
