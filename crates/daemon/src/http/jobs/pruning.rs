//! The route that prunes accepted jobs. A job is marked last, so a prune that is cut short is finished by the next.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use dogwatch_api::{self as api, Control};
use dogwatch_core::{Actor, Batch, Job, Session, State as SessionState, WorktreeOrder};
use dogwatch_git::RemovalMode;
use tokio::sync::Mutex;

use crate::engine::request::Request;
use crate::http::blocking::run_blocking;
use crate::http::sessions::actions;
use crate::http::{Api, Reply, Shared};
use crate::jobs::pruning::{self, Branch, Scope};
use crate::problem::Problem;

/// A second prune would take the first's removals for obstacles.
pub static TURN: Mutex<()> = Mutex::const_new(());

pub async fn prune(State(api): Shared, Extension(actor): Extension<Actor>) -> Reply<api::PrunedJobs> {
    let _turn = TURN.lock().await;
    let api::Pruning { jobs, kept, .. } = prune_jobs(&api, &actor, &Scope::default()).await?;
    Ok(Json(api::PrunedJobs { pruned: jobs, kept }))
}

/// The caller holds [`TURN`].
pub async fn prune_jobs(api: &Arc<Api>, actor: &Actor, scope: &Scope) -> Result<api::Pruning, Problem> {
    let (jobs, mut outcome) = (api.jobs()?, api::Pruning::default());
    let intent = if scope.is_dry_run { RemovalMode::DryRun } else { RemovalMode::Remove };
    for batch in
        jobs.batches().filter(|batch| scope.has(batch) && jobs.of(batch.id).any(|job| pruning::is_due(job)))
    {
        let (paths, table, its) = (api.paths.clone(), jobs.clone(), batch.clone());
        let branches = match run_blocking(move || Ok(pruning::branches(&paths, &table, &its))).await? {
            Ok(branches) => branches,
            Err(error) => {
                outcome.kept.push(format!("the jobs of the batch {} are kept: {error}", batch.name));
                continue;
            }
        };
        for (id, branch) in branches {
            let job = jobs.job(id);
            match prune_one(api, actor, batch, job, branch.clone(), intent).await {
                Ok(note) => {
                    outcome.jobs.push(job.name.clone());
                    if let Branch::Merged(tip) = branch {
                        outcome.refs.push(pruning::pruned_branch(batch, &job.branch(), tip, "accepted"));
                    }
                    outcome.kept.extend(note);
                }
                Err(why) => outcome.kept.push(format!("{} is kept: {why}", job.name)),
            }
        }
    }
    let (api, scope) = (api.clone(), scope.clone());
    run_blocking(move || {
        let (logs, jobs) = (pruning::logs(&api.paths), api.jobs()?);
        pruning::remove_from_batches(&api.paths, &jobs, &scope, &mut outcome);
        if !scope.is_dry_run {
            pruning::remove_files(&api.paths, &jobs, logs);
        }
        Ok(outcome)
    })
    .await
}

/// Returns a sentence if some of its files were rescued.
async fn prune_one(
    api: &Arc<Api>,
    actor: &Actor,
    batch: &Arc<Batch>,
    job: &Arc<Job>,
    branch: Branch,
    intent: RemovalMode,
) -> Result<Option<String>, Problem> {
    let conflict = |why: String| Problem::Conflict(why.into());
    let tip = match branch {
        Branch::Merged(tip) => Some(tip),
        Branch::Gone => None,
        Branch::Unmerged => {
            let target = batch.target.as_deref().unwrap_or("your branch");
            return Err(conflict(format!(
                "{} has work that {target} lacks; merge, pull or delete it",
                job.branch()
            )));
        }
    };
    // One that has just fallen asleep is still being cleared away.
    for session in sessions_of(api, job) {
        api.wait_for(&session.id, actions::TIMEOUT, |it| it.is_settled() || !it.is_to_rest()).await?;
    }
    let sessions = sessions_of(api, job);
    let is_at_work = |it: &&Session| !it.is_settled() && it.status.state != SessionState::Idle;
    if let Some(session) = sessions.iter().find(is_at_work) {
        return Err(conflict(format!("its session {} is in use; stop it", session.name)));
    }
    if let Some(worktree) = job.worktree.clone() {
        let users = api.engine()?.request(|reply| Request::WorktreeUsers { worktree, reply }).await?;
        if let Some(user) = users.iter().find(|user| sessions.iter().all(|own| own.name != **user)) {
            return Err(conflict(format!("{user} is using its worktree")));
        }
    }
    let is_to_stop =
        |it: &&Session| intent == RemovalMode::Remove && it.status.state != SessionState::Stopped;
    for session in sessions.iter().filter(is_to_stop) {
        let stop = Path((session.id.0.clone(), Control::Stop));
        let _ = actions::control(State(api.clone()), Extension(actor.clone()), stop).await?;
    }

    let (paths, batch, its) = (api.paths.clone(), batch.clone(), job.clone());
    let remove = move || {
        pruning::remove_from_git(&paths, &batch, &its, tip.as_deref(), intent).map_err(|it| conflict(it.0))
    };
    let rescued_to = run_blocking(remove).await?;
    if intent == RemovalMode::DryRun {
        return Ok(None);
    }
    for session in sessions {
        api.remove(actor.clone(), session.id.0, WorktreeOrder::Keep).await?;
    }
    api.engine()?.request(|reply| Request::PruneJob { id: job.id, reply }).await?;
    Ok(rescued_to.map(|folder| format!("ignored files of {} are kept in {}", job.name, folder.display())))
}

/// Its agent's and its reviewers', as far as they still exist.
fn sessions_of(api: &Api, job: &Job) -> Vec<Session> {
    let current = job.session.iter().chain(&job.reviewer).map(|session| &session.id);
    let ids = std::collections::BTreeSet::from_iter(job.used.keys().chain(current));
    ids.into_iter().filter_map(|id| api.read_session(id, |_, session| Ok(session)).ok()).collect()
}
