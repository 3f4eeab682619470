//! Routes that start a session. A client that hangs up cancels a launch whose worktree isn't ready yet.

use axum::extract::{Query, State};
use axum::{Extension, Json};
use dogwatch_api::{self as api, LaunchEvent, NewSession};
use dogwatch_core::Actor;
use futures_util::stream;
use tokio::sync::mpsc;

use super::actions::{TIMEOUT, has_started_or_settled};
use crate::http::describe::Events;
use crate::http::{Api, Reply, Shared};
use crate::launch::Launch;
use crate::problem::Problem;

/// How many events a client may fall behind before the set-up has to wait for it.
const MAX_UNSENT: usize = 16;

pub async fn create(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Json(new): Json<NewSession>,
) -> Reply<api::Session> {
    start(&api, &launch_by(&api, actor)?, new).await.map(Json)
}

pub async fn create_with_progress(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Json(new): Json<NewSession>,
) -> Result<Events<LaunchEvent>, Problem> {
    let (progress, mut events) = mpsc::channel(MAX_UNSENT);
    let launch = Launch { progress: Some(progress.clone()), ..launch_by(&api, actor)? };
    tokio::spawn(async move {
        let last = tokio::select! {
            () = progress.closed() => return,
            started = start(&api, &launch, new) => match started {
                Ok(session) => LaunchEvent::Started { session: session.into() },
                Err(problem) => LaunchEvent::Failed { problem: problem.on_the_wire().1 },
            },
        };
        let _ = progress.send(last).await;
    });
    Ok(Events::new(stream::poll_fn(move |cx| events.poll_recv(cx).map(|event| Some((None, event?))))))
}

pub async fn plan(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Json(new): Json<NewSession>,
) -> Reply<api::LaunchPlan> {
    launch_by(&api, actor)?.dry_run(new).await.map(Json)
}

pub async fn worktree_users(
    State(api): Shared,
    Query(query): Query<api::WorktreeQuery>,
) -> Reply<Vec<api::Session>> {
    let path = query
        .path
        .unwrap_or_else(|| api.paths.worktrees.canonicalize().unwrap_or(api.paths.worktrees.clone()));
    let sessions = api.read_list(|reader| Ok(reader.sessions()?))?.into_iter().map(|it| api.newest(it));
    Ok(Json(sessions.filter(|it| it.is_working_in(&path)).map(|it| api.view(&it)).collect()))
}

fn launch_by(api: &Api, actor: Actor) -> Result<Launch, Problem> {
    Ok(Launch { engine: api.engine()?.clone(), paths: api.paths.clone(), actor, progress: None })
}

async fn start(api: &Api, launch: &Launch, new: NewSession) -> Result<api::Session, Problem> {
    let id = launch.start(new).await?;
    Ok(api.view(&api.wait_for(&id, TIMEOUT, has_started_or_settled).await?))
}
