//! Adding jobs, with or without a client: the engine checks the agents, a thread the repository, and the core the rest.

use dogwatch_api::NewJobs;
use dogwatch_config::Paths;
use dogwatch_core::{Actor, AddedJobs};

use crate::engine::handle::Handle;
use crate::engine::request::Request;
use crate::jobs::add;
use crate::problem::Problem;

/// Returns once they are committed.
pub async fn add(
    engine: &Handle,
    paths: &Paths,
    actor: Actor,
    mut new: NewJobs,
) -> Result<AddedJobs, Problem> {
    let jobs = std::mem::take(&mut new.jobs);
    let (by, options) = (actor.clone(), new.clone().into());
    let plan = engine.request(|reply| Request::PlanJobs { actor: by, new: options, reply }).await?;
    let (home, settings) = (paths.clone(), plan.options.settings.clone());
    let prepared =
        tokio::task::spawn_blocking(move || add::prepare(&home, actor, NewJobs { jobs, ..new }, plan));
    let (jobs, notices) =
        prepared.await.map_err(|_| Problem::Unavailable("it was cut short".to_owned()))??;
    let added = engine.request(|reply| Request::AddJobs { jobs: jobs.into(), reply }).await;
    add::drop_unused_settings(paths, &settings, &added);
    let mut added = added?;
    if !added.added.is_empty() {
        added.notices.extend(notices);
    }
    Ok(added)
}
