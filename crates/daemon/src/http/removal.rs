//! Forgetting a session, and with it its worktree.

use axum::Json;
use axum::extract::{Path, Query, State};
use dogwatch_api::{self as api, RemovalQuery, WorktreeFate};
use dogwatch_core::{Occasion, Session, SessionId, as_typed};
use dogwatch_git::{Disposed, IfWork, Intent};

use super::{Api, Reply, Shared};
use crate::engine::SessionWorktree;
use crate::problem::Problem;

pub async fn remove(
    State(api): Shared,
    Path(name): Path<String>,
    Query(query): Query<RemovalQuery>,
) -> Reply<api::Removal> {
    let (session, removal) = api.dispose(name, query, Intent::Remove).await?;
    let id = session.id;
    let session = api.engine()?.call(move |engine| engine.remove(&id)).await?;
    Ok(Json(api::Removal { session: api.view(&session), removal }))
}

pub async fn foresee(
    State(api): Shared,
    Path(name): Path<String>,
    Query(query): Query<RemovalQuery>,
) -> Reply<api::Removal> {
    let (session, removal) = api.dispose(name, query, Intent::Foresee).await?;
    Ok(Json(api::Removal { session: api.view(&session), removal }))
}

impl Api {
    async fn dispose(
        &self,
        name: String,
        query: RemovalQuery,
        intent: Intent,
    ) -> Result<(Session, Option<WorktreeFate>), Problem> {
        let found = self.engine()?.call(move |engine| {
            let id: SessionId = engine.id_of(&name)?;
            if !(intent == Intent::Foresee && query.force) {
                engine.check_removable(&id)?;
            }
            Ok((engine.session(&id)?.clone(), engine.tree_of(&id, Occasion::Rm)))
        });
        let (session, tree) = found.await?;
        let name = session.name.clone();
        let disposed =
            tokio::task::spawn_blocking(move || tree.map(|tree| fate(&tree, &name, query, intent)));
        let disposed =
            disposed.await.map_err(|_| Problem::Unavailable("the daemon is stopping".to_owned()))?;
        Ok((session, disposed.transpose()?))
    }
}

/// The session stays with a worktree that holds work, since otherwise nothing would lead back to it.
fn fate(
    tree: &SessionWorktree,
    name: &str,
    query: RemovalQuery,
    intent: Intent,
) -> Result<WorktreeFate, Problem> {
    let fate = WorktreeFate { path: tree.path.clone(), ..WorktreeFate::default() };
    let asked = query.keep_worktree.then(|| "that was asked for".to_owned());
    if let Some(why) = asked.or(tree.used_by.as_ref().map(|user| format!("{user} is using it"))) {
        return Ok(WorktreeFate { kept: Some(why), ..fate });
    }
    let if_work = if query.force { IfWork::SaveUnderRef } else { IfWork::KeepTree };
    let (why, way_on) = match tree.dispose(if_work, intent) {
        Ok(Disposed::Removed { saved_as, ignored }) => {
            let ignored = ignored.iter().map(|path| path.to_string_lossy().into_owned()).collect();
            return Ok(WorktreeFate { saved_as, ignored, ..fate });
        }
        Ok(Disposed::Kept(work)) if work.nested.is_empty() => {
            (format!("it has {work}"), "add --force to save that under a git ref first")
        }
        Ok(Disposed::Kept(work)) => {
            (format!("it has {work}"), "push or move what is in that inner repository")
        }
        Err(error) => (error.0, "put that right"),
    };
    Err(Problem::Conflict(format!(
        "{} is kept with its worktree {}: {why}; {way_on}, or add --keep-worktree",
        as_typed(name),
        tree.path.display()
    )))
}
