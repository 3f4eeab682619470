//! Routes that change something. Each returns once its change is committed and, within reason, carried out.

use std::time::Duration;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use dogwatch_api::{self as api, Control};
use dogwatch_config::secrets::Secrets;
use dogwatch_core::{ActionKind, Actor, Command, Goal, MessageId, Pane, Phase, Session, SessionId, advice};

use super::reads;
use crate::engine::request::Request;
use crate::http::{Api, ClientPid, Reply, Shared, views};
use crate::inbox;
use crate::problem::Problem;

/// How long a request waits for its effect. The effect goes on after that.
pub const TIMEOUT: Duration = Duration::from_secs(20);
const KEYPRESS_TIMEOUT: Duration = Duration::from_secs(6);

impl Api {
    pub async fn wait_for(
        &self,
        id: &SessionId,
        timeout: Duration,
        done: impl Fn(&Session) -> bool,
    ) -> Result<Session, Problem> {
        let current = || self.read_session(id, |_, session| Ok(session));
        let waiting = self.until(|| Ok(Some(current()?).filter(&done)));
        tokio::time::timeout(timeout, waiting).await.unwrap_or_else(|_| current())
    }

    /// Waits for an interrupt to take effect.
    pub async fn interrupted(&self, id: &SessionId) -> Result<Session, Problem> {
        let session = self.wait_for(id, KEYPRESS_TIMEOUT, |session| !session.is_being_interrupted()).await?;
        match session.ignores_interrupt() {
            true => Err(Problem::Conflict(advice![
                format!(
                    "{} is still in its turn {} s after the interrupt",
                    session.name,
                    KEYPRESS_TIMEOUT.as_secs()
                ),
                "; try again, or end its process with ",
                ActionKind::Stop.on(&session.name),
            ])),
            false => Ok(session),
        }
    }

    fn current(&self, id: &SessionId) -> Reply<api::Session> {
        self.read_session(id, |_, session| Ok(Json(self.view(&session))))
    }
}

/// Whether the agent has a process, or it is clear that it won't get one for now.
pub fn has_started_or_settled(session: &Session) -> bool {
    session.is_settled() || (session.run.phase == Phase::Live && session.run.agent.is_some())
}

pub async fn fork(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
    Json(fork): Json<api::NewFork>,
) -> Reply<api::Session> {
    let id = api.engine()?.request(|reply| Request::Fork { actor, name, fork, reply }).await?;
    Ok(Json(api.view(&api.wait_for(&id, TIMEOUT, has_started_or_settled).await?)))
}

pub async fn control(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path((name, control)): Path<(String, Control)>,
) -> Reply<api::Session> {
    let (timeout, done): (_, fn(&Session) -> bool) = match control {
        Control::Interrupt => (KEYPRESS_TIMEOUT, |_| true),
        Control::Stop => {
            (TIMEOUT, |session| session.is_settled() || !matches!(session.goal(), Goal::Rest(_)))
        }
        Control::Release => (TIMEOUT, |_| true),
        Control::Resume => (TIMEOUT, has_started_or_settled),
        Control::Restart => (TIMEOUT, has_started_or_settled),
        Control::Sleep => (TIMEOUT, |session| session.is_settled() || session.goal() != Goal::Sleep),
    };
    let command = Command::from(control).into();
    let id = api.engine()?.request(|reply| Request::Command { actor, name, command, reply }).await?;
    let session = match control {
        Control::Interrupt => api.interrupted(&id).await?,
        _ => api.wait_for(&id, timeout, done).await?,
    };
    Ok(Json(api.view(&session)))
}

pub async fn discover(State(api): Shared) -> Reply<()> {
    let found = api.engine()?.request(|reply| Request::Discover { reply });
    found.await.map(Json)
}

pub async fn adopt(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
) -> Reply<api::Adoption> {
    let adopted = api.engine()?.request(|reply| Request::Adopt { actor, name, reply });
    let (id, setup, caveat) = adopted.await?;
    let secrets = Secrets::of(&setup);
    let (args, caveat) = (secrets.blank_each(&setup.args), caveat.map(|caveat| secrets.blank(&caveat)));
    let (session, shared) =
        api.read_session(&id, |_, it| Ok((api.view(&it), it.run.is_shared() && !it.run.is_over())))?;
    Ok(Json(api::Adoption { session, shared, args, variables: setup.env.into_keys().collect(), caveat }))
}

pub async fn change(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
    Json(change): Json<api::SessionChange>,
) -> Reply<api::Session> {
    let changed = api.engine()?.request(|reply| Request::Change { actor, name, change, reply });
    api.current(&changed.await?)
}

pub async fn set_auto(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Json(auto): Json<api::Auto>,
) -> Reply<api::Auto> {
    api.engine()?.request(|reply| Request::SetAuto { actor, on: auto.on, reply }).await.map(|()| Json(auto))
}

pub async fn send(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
    Json(new): Json<api::NewMessage>,
) -> Reply<api::Message> {
    let id = api.engine()?.request(|reply| Request::Send { actor, name, message: new, reply }).await?;
    Ok(Json(views::message(&api.stored_message(&id)?.1)))
}

pub async fn unsend(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(id): Path<String>,
) -> Reply<api::Message> {
    let (id, withdrawn) = (MessageId(id.clone()), MessageId(id));
    api.engine()?.request(|reply| Request::Unsend { actor, message: withdrawn, reply }).await?;
    Ok(Json(views::message(&api.stored_message(&id)?.1)))
}

pub async fn notify(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Json(new): Json<api::NewNotification>,
) -> Reply<api::InboxItem> {
    let lineage = pid.lineage();
    Ok(Json(inbox::notification(
        api.engine()?.request(|reply| Request::Notify { lineage, note: new, reply }).await?,
    )))
}

pub async fn dismiss(State(api): Shared, Path(id): Path<String>) -> Reply<api::InboxItem> {
    let dismissed = api.engine()?.request(|reply| Request::Dismiss { note: id, reply });
    Ok(Json(inbox::notification(dismissed.await?)))
}

pub async fn answer(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
    Json(new): Json<api::NewAnswer>,
) -> Reply<api::Answered> {
    let answered = api.engine()?.request(|reply| Request::Answer { actor, name, answer: new, reply });
    let (id, request, sent) = answered.await?;
    let has_moved_on = |session: &Session| match session.run.request() {
        Some(shown) => shown.id != request,
        None => session.status.state != dogwatch_core::State::NeedsInput,
    };
    let session = api.wait_for(&id, KEYPRESS_TIMEOUT, has_moved_on).await?;
    match session.pending_request().filter(|again| again.repeats.as_ref() == Some(&request)) {
        Some(again) => Err(Problem::Conflict(
            format!(
                "{} is still asking the same, now as request {}; look with `dogwatch inbox`",
                session.name, again.id
            )
            .into(),
        )),
        None => Ok(Json(api::Answered { session: api.view(&session), sent: Some(sent) })),
    }
}

pub async fn attach(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
) -> Reply<api::Attachment> {
    let engine = api.engine()?;
    let woken = engine.request(|reply| Request::Wake { actor, name, reply });
    let id = woken.await?;
    let stored = api
        .wait_for(&id, TIMEOUT, |session| has_started_or_settled(session) || session.run.was_found())
        .await?;
    let pane = stored.pane().cloned().filter(|_| stored.run.external.is_some() && !stored.run.is_over());
    let pane =
        pane.map(|Pane { socket, id, server, .. }| api::PaneAddress { socket, id, server_pid: server.pid });
    let session = api.view(&stored);
    let found = engine.request(|reply| Request::Attachment { session: id, reply }).await?;
    let (folder, detach_key) = found.ok_or_else(|| Problem::no_session(&session.name, []))?;
    Ok(Json(api::Attachment { session, folder, detach_key, pane }))
}

pub async fn stop_daemon(State(api): Shared) -> Reply<api::Daemon> {
    let status = reads::daemon(State(api.clone())).await;
    api.stop.notify_one();
    status
}

pub async fn restart_daemon(State(api): Shared) -> Reply<api::Daemon> {
    let status = reads::daemon(State(api.clone())).await;
    api.restart.notify_one();
    status
}
