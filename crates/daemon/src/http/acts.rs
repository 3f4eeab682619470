//! Routes that change something. Each returns once its change is committed and, within reason, carried out.

use std::time::Duration;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use dogwatch_api::{self as api, Control};
use dogwatch_core::{Command, Goal, MessageId, Pane, Phase, Session, SessionId};

use super::{Api, ClientPid, Reply, Shared, reads, views};
use crate::engine::secrets;
use crate::inbox;
use crate::problem::Problem;

/// How long a request waits to see its act through. The act itself goes on regardless.
pub const PATIENCE: Duration = Duration::from_secs(20);
pub const FOR_A_KEY: Duration = Duration::from_secs(6);

impl Api {
    pub(super) async fn settled(
        &self,
        id: &SessionId,
        patience: Duration,
        done: impl Fn(&Session) -> bool,
    ) -> Result<Session, Problem> {
        let current = || self.read_session(id, |_, session| Ok(session));
        let waiting = self.until(|| Ok(Some(current()?).filter(&done)));
        tokio::time::timeout(patience, waiting).await.unwrap_or_else(|_| current())
    }

    fn current(&self, id: &SessionId) -> Reply<api::Session> {
        self.read_session(id, |_, session| Ok(Json(self.view(&session))))
    }
}

/// Its agent has a process, or it is clear that it won't have one for now.
pub fn has_landed(session: &Session) -> bool {
    session.is_settled() || (session.run.phase == Phase::Live && session.run.agent.is_some())
}

pub async fn create(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Json(new): Json<api::NewSession>,
) -> Reply<api::Session> {
    let lineage = pid.lineage();
    let id = api.engine()?.call(move |engine| engine.create(new, engine.sender(&lineage))).await?;
    Ok(Json(api.view(&api.settled(&id, PATIENCE, has_landed).await?)))
}

pub async fn fork(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path(name): Path<String>,
    Json(fork): Json<api::NewFork>,
) -> Reply<api::Session> {
    let lineage = pid.lineage();
    let forked = api.engine()?.call(move |engine| {
        engine.refuse_use_of_watched(&lineage, &name)?;
        engine.fork(&name, fork, engine.sender(&lineage))
    });
    let id = forked.await?;
    Ok(Json(api.view(&api.settled(&id, PATIENCE, has_landed).await?)))
}

pub async fn plan_launch(State(api): Shared, Json(new): Json<api::NewSession>) -> Reply<api::LaunchPlan> {
    api.engine()?.call(move |engine| engine.plan_launch(new)).await.map(Json)
}

pub async fn control(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path((name, control)): Path<(String, Control)>,
) -> Reply<api::Session> {
    let (command, patience, done): (_, _, fn(&Session) -> bool) = match control {
        Control::Interrupt => (Command::Interrupt, FOR_A_KEY, |session| !session.is_being_interrupted()),
        Control::Stop => (Command::Stop, PATIENCE, |session| {
            session.is_settled() || !matches!(session.goal, Goal::Rest(_))
        }),
        Control::Release => (Command::Release, PATIENCE, |_| true),
        Control::Resume => (Command::Resume, PATIENCE, has_landed),
        Control::Restart => (Command::Restart, PATIENCE, has_landed),
        Control::Sleep => {
            (Command::Sleep, PATIENCE, |session| session.is_settled() || session.goal != Goal::Sleep)
        }
    };
    let lineage = pid.lineage();
    let commanded = api.engine()?.call(move |engine| {
        if control == Control::Restart {
            engine.refuse_own_restart(&lineage, &name)?;
        }
        engine.refuse_use_of_watched(&lineage, &name)?;
        if control == Control::Release {
            engine.require_person(&lineage, "release a session")?;
        }
        let id = engine.id_of(&name)?;
        engine.command(&id, command).map(|()| id)
    });
    let id = commanded.await?;
    Ok(Json(api.view(&api.settled(&id, patience, done).await?)))
}

pub async fn adopt(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path(name): Path<String>,
) -> Reply<api::Adoption> {
    let lineage = pid.lineage();
    let adopted = api.engine()?.call(move |engine| {
        engine.require_person(&lineage, "adopt a session")?;
        let id = engine.id_of(&name)?;
        Ok((engine.adopt(&id)?, id))
    });
    let ((setup, caveat), id) = adopted.await?;
    let args = setup.args.iter().map(|arg| secrets::scrubbed(arg, &setup)).collect();
    Ok(Json(api::Adoption {
        session: api.current(&id)?.0,
        args,
        variables: setup.env.into_keys().collect(),
        caveat,
    }))
}

pub async fn change(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path(name): Path<String>,
    Json(change): Json<api::SessionChange>,
) -> Reply<api::Session> {
    let lineage = pid.lineage();
    let changed = api.engine()?.call(move |engine| {
        let id = engine.id_of(&name)?;
        if let Some(on) = change.auto {
            engine.require_person(&lineage, "change settings")?;
            engine.command(&id, Command::Auto(on))?;
        }
        if let Some(env) = change.env {
            engine.require_person(&lineage, "change settings")?;
            engine.replace_env(&id, env)?;
        }
        if change.caps != api::Caps::default() {
            engine.require_person(&lineage, "change settings")?;
            engine.change_caps(&id, change.caps)?;
        }
        if let Some(task) = change.task {
            engine.mark(&id, &task, change.note, engine.sender(&lineage))?;
        }
        change.name.map_or(Ok(()), |name| engine.rename(&id, name)).map(|()| id)
    });
    api.current(&changed.await?)
}

pub async fn set_auto(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Json(auto): Json<api::Auto>,
) -> Reply<api::Auto> {
    let lineage = pid.lineage();
    let set = api.engine()?.call(move |engine| {
        engine.require_person(&lineage, "change settings")?;
        engine.set_auto(auto.on)
    });
    set.await.map(|()| Json(auto))
}

pub async fn send(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path(name): Path<String>,
    Json(new): Json<api::NewMessage>,
) -> Reply<api::Message> {
    let lineage = pid.lineage();
    let id = api
        .engine()?
        .call(move |engine| engine.send(&name, new.text, new.key, engine.sender(&lineage)))
        .await?;
    Ok(Json(views::message(&api.stored_message(&id)?.1)))
}

pub async fn unsend(State(api): Shared, Path(id): Path<String>) -> Reply<api::Message> {
    let (id, withdrawn) = (MessageId(id.clone()), MessageId(id));
    api.engine()?.call(move |engine| engine.unsend(withdrawn)).await?;
    Ok(Json(views::message(&api.stored_message(&id)?.1)))
}

pub async fn notify(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Json(new): Json<api::NewNotification>,
) -> Reply<api::InboxItem> {
    let lineage = pid.lineage();
    Ok(Json(inbox::notification(api.engine()?.call(move |engine| engine.notify(&lineage, new)).await?)))
}

pub async fn dismiss(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path(id): Path<String>,
) -> Reply<api::InboxItem> {
    let lineage = pid.lineage();
    let dismissed = api.engine()?.call(move |engine| {
        engine.require_person(&lineage, "dismiss a notification")?;
        engine.dismiss(&id)
    });
    Ok(Json(inbox::notification(dismissed.await?)))
}

pub async fn answer(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path(name): Path<String>,
    Json(new): Json<api::NewAnswer>,
) -> Reply<api::Answered> {
    let lineage = pid.lineage();
    let answered = api.engine()?.call(move |engine| {
        engine.require_person(&lineage, "answer a request")?;
        engine.answer(&name, new)
    });
    let (id, request, sent) = answered.await?;
    let has_moved_on = |session: &Session| match &session.run.request {
        Some(shown) => shown.id != request,
        None => session.status.state != dogwatch_core::State::NeedsInput,
    };
    let session = api.settled(&id, FOR_A_KEY, has_moved_on).await?;
    match session.pending_request().filter(|again| again.repeats.as_ref() == Some(&request)) {
        Some(again) => Err(Problem::Conflict(format!(
            "{} is still asking the same, now as request {}; look with `dogwatch inbox`",
            session.name, again.id
        ))),
        None => Ok(Json(api::Answered { session: api.view(&session), sent: Some(sent) })),
    }
}

/// Keys can answer a dialog, so this too is only for a person.
pub async fn attach(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path(name): Path<String>,
) -> Reply<api::Attachment> {
    let (engine, lineage) = (api.engine()?, pid.lineage());
    let woken = engine.call(move |engine| {
        engine.require_person(&lineage, "attach")?;
        let id = engine.id_of(&name)?;
        engine.wake_session(&id).map(|()| id)
    });
    let id = woken.await?;
    let stored = api.settled(&id, PATIENCE, |session| has_landed(session) || session.run.was_found()).await?;
    let pane = stored.pane.clone().filter(|_| stored.run.loose.is_some() && !stored.run.is_over());
    let pane =
        pane.map(|Pane { socket, id, server, .. }| api::PaneAddress { socket, id, server_pid: server.pid });
    let session = api.view(&stored);
    let found = engine.call(move |engine| Ok(engine.attachment(&id))).await?;
    let (folder, detach_key) = found.ok_or_else(|| Problem::no_session(&session.name, []))?;
    Ok(Json(api::Attachment { session, folder, detach_key, pane }))
}

pub async fn stop_daemon(State(api): Shared, Extension(pid): Extension<ClientPid>) -> Reply<api::Daemon> {
    let lineage = pid.lineage();
    api.engine()?.call(move |engine| engine.require_person(&lineage, "stop the daemon")).await?;
    let last_words = reads::daemon(State(api.clone())).await;
    api.stop.notify_one();
    last_words
}
