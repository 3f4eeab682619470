//! Forgetting a session, and with it its worktree.

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use dogwatch_api::{self as api, RemovalQuery, WorktreeFate};
use dogwatch_core::{Actor, Occasion, Salvage, Session, SessionId, WorktreeOrder, WorktreeOutcome, as_typed};
use dogwatch_git::Intent;

use crate::http::{Api, Reply, Shared};
use crate::problem::Problem;
use crate::workspace::removal::Removed;
use crate::workspace::worktrees::Fate;

pub async fn remove(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
    Query(query): Query<RemovalQuery>,
) -> Reply<api::Removal> {
    let id = api.engine()?.call(move |engine| engine.id_of(&name)).await?;
    let (session, fate) = api.remove(actor, id, order_in(query)).await?;
    api.removal(&session, fate).map(Json)
}

pub async fn foresee(
    State(api): Shared,
    Path(name): Path<String>,
    Query(query): Query<RemovalQuery>,
) -> Reply<api::Removal> {
    let order = order_in(query);
    let found = api.engine()?.call(move |engine| {
        let session = engine.session(&engine.id_of(&name)?)?;
        if let Some(refusal) = session.bar_to_removal().filter(|_| !query.force) {
            return Err(Problem::Conflict(format!("{} {refusal}", session.name)));
        }
        let tree = engine.tree_of(&session.id, Occasion::Rm).filter(|_| order != WorktreeOrder::Keep);
        Ok((session.clone(), tree))
    });
    let (session, tree) = found.await?;
    let fate = tokio::task::spawn_blocking(move || tree.map(|tree| tree.dispose(order, Intent::Foresee)));
    api.removal(&session, fate.await.map_err(|_| stopping())?).map(Json)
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
    pub async fn remove(&self, actor: Actor, id: SessionId, order: WorktreeOrder) -> Removed {
        let removed = self.engine()?.call(move |engine| engine.order_removal(&actor, &id, order)).await?;
        removed.await.map_err(|_| stopping())?
    }

    /// The session stays with a worktree that holds work, since otherwise nothing would lead back to it.
    fn removal(&self, session: &Session, fate: Option<Fate>) -> Result<api::Removal, Problem> {
        let kept = |path, why| WorktreeFate { path, kept: Some(why), ..WorktreeFate::default() };
        let removal = match fate {
            None => session.tracking.worktree.clone().map(|path| kept(path, "that was asked for".to_owned())),
            Some(Fate { path, outcome: WorktreeOutcome::InUse(why), .. }) => Some(kept(path, why)),
            Some(Fate { path, outcome: WorktreeOutcome::Removed(salvage), .. }) => {
                let Salvage { ignored, saved_as, abandoned, rescued, rescued_to } = salvage;
                Some(WorktreeFate { path, kept: None, saved_as, ignored, abandoned, rescued, rescued_to })
            }
            Some(Fate { path, outcome: WorktreeOutcome::Kept(why), remedy }) => {
                return Err(Problem::Conflict(format!(
                    "{} is kept with its worktree {}: {why}; {remedy}, or add --keep-worktree",
                    as_typed(&session.name),
                    path.display()
                )));
            }
        };
        Ok(api::Removal { session: self.view(session), removal })
    }
}
