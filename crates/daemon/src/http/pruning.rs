//! The route that prunes what sessions and jobs have left.

use std::time::Duration;

use axum::extract::State;
use axum::{Extension, Json};
use dogwatch_api::{NewPruning, Pruning};
use dogwatch_config::Directory;
use dogwatch_core::Actor;
use jiff::Timestamp;

use super::blocking::run_blocking;
use super::jobs::pruning::{TURN, prune_jobs};
use super::{Reply, Shared};
use crate::jobs::pruning::Scope;
use crate::problem::Problem;
use crate::workspace::leftovers::{Leftovers, repository_around};

pub async fn prune(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Json(new): Json<NewPruning>,
) -> Reply<Pruning> {
    let _turn = TURN.lock().await;
    let (NewPruning { cwd, all, older_than, dry_run, env }, file) = (new, api.paths.config.clone());
    let (config, here) = run_blocking(move || {
        // The last good one may keep saved work for less time than the person has just asked.
        let loaded = dogwatch_config::load(&file).map_err(|error| Problem::Invalid(error.to_string()))?;
        Ok((loaded.config, cwd.as_deref().and_then(repository_around)))
    })
    .await?;
    let scope = Scope { repository: here.clone().filter(|_| !all), is_dry_run: dry_run };
    let mut outcome = prune_jobs(&api, &actor, &scope).await?;
    run_blocking(move || {
        let age = older_than.map_or(config.history.keep.0, Duration::from_secs);
        let leftovers = Leftovers {
            sessions: &api.read_list(|reader| Ok(reader.sessions()?))?,
            jobs: &*api.jobs()?,
            home: &api.paths.worktrees,
            env: &env,
            saved_before: Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN),
            is_dry_run: dry_run,
        };
        let of_teams = config.teams.values().map(|team| &team.path);
        let of_profiles = config.profiles.values().flat_map(|profile| &profile.cwd);
        let named = config.projects.keys().chain(of_teams).chain(of_profiles).map(Directory::resolved);
        let repositories =
            scope.repository.map_or_else(|| leftovers.repositories(named.chain(here)), |only| [only].into());
        repositories.iter().for_each(|repository| leftovers.prune(repository, &mut outcome));
        outcome.refs.sort_by(|a, b| a.repository.cmp(&b.repository));
        Ok(Json(outcome))
    })
    .await
}
