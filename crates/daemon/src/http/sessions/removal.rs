//! Forgetting a session, and with it its worktree.

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use dogwatch_api::{self as api, RemovalQuery, WorktreeRemoval};
use dogwatch_core::{
    Actor, SavedWork, Session, State as SessionState, WorktreeOrder, WorktreeOutcome, as_typed,
};
use dogwatch_git::RemovalMode;

use super::actions;
use crate::engine::request::Request;
use crate::http::{Api, Reply, Shared};
use crate::problem::Problem;
use crate::workspace::removals::Removed;
use crate::workspace::worktrees::WorktreeResult;

pub async fn remove(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
    Query(query): Query<RemovalQuery>,
) -> Reply<api::Removal> {
    if query.stop {
        // If its worktree would be kept anyway, the session isn't stopped for nothing.
        if api.read_named(&name, |_, session| Ok(session.status.state != SessionState::Stopped))? {
            let _ = plan(State(api.clone()), Path(name.clone()), Query(query)).await?;
        }
        let stop = Path((name.clone(), api::Control::Stop));
        let _ = actions::control(State(api.clone()), Extension(actor.clone()), stop).await?;
    }
    let (session, worktree) = api.remove(actor, name, order_in(query)).await?;
    api.removal(&session, worktree).map(Json)
}

pub async fn plan(
    State(api): Shared,
    Path(name): Path<String>,
    Query(query): Query<RemovalQuery>,
) -> Reply<api::Removal> {
    let order = order_in(query);
    let found =
        api.engine()?.request(|reply| Request::PlanRemoval { name, force: query.force || query.stop, reply });
    let (session, tree) = found.await?;
    let tree = tree.filter(|_| order != WorktreeOrder::Keep);
    let worktree =
        tokio::task::spawn_blocking(move || tree.map(|tree| tree.dispose(order, RemovalMode::DryRun)));
    api.removal(&session, worktree.await.map_err(|_| stopping())?).map(Json)
}

fn order_in(query: RemovalQuery) -> WorktreeOrder {
    match query {
        RemovalQuery { keep_worktree: true, .. } => WorktreeOrder::Keep,
        RemovalQuery { force: true, .. } => WorktreeOrder::SaveAndRemove,
        RemovalQuery { .. } => WorktreeOrder::RemoveIfClean,
    }
}

fn stopping() -> Problem {
    Problem::Unavailable("the daemon is stopping".to_owned())
}

impl Api {
    pub async fn remove(&self, actor: Actor, name: String, order: WorktreeOrder) -> Removed {
        let removed = self.engine()?.request(|reply| Request::Remove { actor, name, order, reply }).await?;
        removed.await.map_err(|_| stopping())?
    }

    /// The session stays with a worktree that holds work, since otherwise nothing would lead back to it.
    fn removal(&self, session: &Session, worktree: Option<WorktreeResult>) -> Result<api::Removal, Problem> {
        let kept = |path, why| WorktreeRemoval { path, kept: Some(why), ..WorktreeRemoval::default() };
        let removal = match worktree {
            None => {
                session.tracking().worktree.clone().map(|path| kept(path, "that was asked for".to_owned()))
            }
            Some(WorktreeResult { path, outcome: WorktreeOutcome::InUse(why), .. }) => Some(kept(path, why)),
            Some(WorktreeResult { path, outcome: WorktreeOutcome::Removed(salvage), .. }) => {
                let SavedWork { ignored, saved_as, abandoned, rescued, rescued_to } = salvage;
                Some(WorktreeRemoval { path, kept: None, saved_as, ignored, abandoned, rescued, rescued_to })
            }
            Some(WorktreeResult { path, outcome: WorktreeOutcome::Kept(why), remedy }) => {
                return Err(Problem::Conflict(
                    format!(
                        "{} is kept with its worktree {}: {why}; {remedy}, or add --keep-worktree",
                        as_typed(&session.name),
                        path.display()
                    )
                    .into(),
                ));
            }
        };
        Ok(api::Removal { session: self.view(session), removal })
    }
}
