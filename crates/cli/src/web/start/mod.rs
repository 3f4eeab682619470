//! The page's routes that need an environment. The page never sends one, and never gets one.
//!
//! On this host it is the web server's, and on an SSH host that of a login there. `Dogwatch-Host` names the host.

mod directory;
mod forms;
mod hosts;
mod wire;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use dogwatch_api::{
    AcceptJobs, AcceptedJobs, AddedJobs, Code, Control, Daemon, Host, LARGEST_BODY, NewJobs, Problem,
    Session, SessionChange,
};
use dogwatch_os::attributes::Attributes;
use serde::Serialize;

use self::forms::{JobsForm, SessionForm};
use self::wire::{Body, OnHost, Reply};
use super::{Server, environment};
use crate::client::service::reboot_notice_once;
use crate::commands::choices::{self, Choices};
use crate::commands::control;
use crate::commands::launch::{self, Launched};

type Site = State<Arc<Server>>;

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/page/daemon", post(start_daemon))
        .route("/page/launch-hosts", get(list_hosts))
        .route("/page/launch-choices", get(list_choices))
        .route("/page/sessions", post(start_session))
        .route("/page/sessions/{name}/refresh-env", post(refresh_env))
        .route("/page/jobs", post(add_jobs))
        .route("/page/job-acceptances", post(accept_jobs))
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
}

#[derive(Serialize)]
struct HostChoice {
    name: String,
    is_local: bool,
    /// Why nothing can be started there.
    obstacle: Option<String>,
}

#[derive(Serialize)]
struct Offer {
    #[serde(flatten)]
    choices: Choices,
    /// Whose environment a launch gets.
    environment: String,
}

#[derive(Serialize)]
struct Added {
    #[serde(flatten)]
    jobs: AddedJobs,
    is_checklist: bool,
}

/// One that was stopped on purpose starts only when a person asks for that.
async fn start_daemon(State(site): Site) -> Reply<Daemon> {
    site.start_daemon().await;
    Ok(Json(site.connection.client.daemon().await?))
}

async fn list_hosts(State(site): Site) -> Reply<Vec<HostChoice>> {
    let describe = |host: Host| HostChoice {
        is_local: host.via == dogwatch_api::Via::Local,
        obstacle: hosts::obstacle(&host),
        name: host.name,
    };
    Ok(Json(site.connect().await.client.hosts().await?.into_iter().map(describe).collect()))
}

async fn list_choices(State(site): Site, OnHost(host): OnHost) -> Reply<Offer> {
    let connection = site.connect().await;
    Ok(Json(match hosts::remote(connection, host).await? {
        Some(remote) => Offer {
            choices: remote.choices(connection).await?,
            environment: format!("an SSH login on {}", remote.name),
        },
        None => {
            let own = environment::for_launches();
            let mut choices = choices::gather(connection, connection.client.clone(), own.variables).await?;
            choices.agents.retain(|agent| own.only_agent.is_none_or(|only| only == agent.name));
            Offer { choices, environment: own.whose }
        }
    }))
}

async fn start_session(
    State(site): Site,
    OnHost(host): OnHost,
    Body(form): Body<SessionForm>,
) -> Reply<Launched> {
    let (new, connection) = (form.read()?, site.connect().await);
    Ok(Json(match hosts::remote(connection, host).await? {
        Some(remote) => remote.launch(connection, &new).await?,
        None => launch::detached(connection, new, environment::for_launches().variables).await?,
    }))
}

async fn add_jobs(State(site): Site, OnHost(host): OnHost, Body(form): Body<JobsForm>) -> Reply<Added> {
    let ((new, notices), connection) = (form.read()?, site.connect().await);
    let Attributes { umask, nice } = Attributes::own();
    let mut new = NewJobs { umask, nice, ..new };
    let host = hosts::remote(connection, host).await?.map(|remote| remote.name);
    // Another host's bridge puts in its own environment and home folder.
    if host.is_none() {
        new.cwd = dogwatch_config::expand_home(&new.cwd);
        new.env = environment::for_launches().variables;
    }
    let mut jobs = connection.client.clone().on_host(host.clone()).add_jobs(&new).await?;
    jobs.notices.splice(..0, notices);
    jobs.notices.extend((host.is_none() && !new.dry_run).then(|| reboot_notice_once(connection)).flatten());
    Ok(Json(Added { jobs, is_checklist: new.import }))
}

async fn accept_jobs(
    State(site): Site,
    OnHost(host): OnHost,
    Body(accept): Body<AcceptJobs>,
) -> Reply<AcceptedJobs> {
    let connection = site.connect().await;
    let env = accept.pr.then(|| environment::for_launches().variables);
    Ok(Json(connection.client.clone().on_host(host).accept_jobs(&AcceptJobs { env, ..accept }).await?))
}

async fn refresh_env(State(site): Site, OnHost(host): OnHost, Path(name): Path<String>) -> Reply<Session> {
    let connection = site.connect().await;
    let client = connection.client.clone().on_host(host);
    let session = client.session(&name).await?;
    let env = Some(environment::for_launches().variables);
    let change = SessionChange { env, ..SessionChange::default() };
    // Only a new process gets a new environment.
    let control = if session.pid.is_some() { Control::Restart } else { Control::Resume };
    let resumed = control::relaunch_one(&client, &session.name, &change, control).await;
    resumed.map_err(|failure| Problem::new(Code::Conflict, failure.into_sentence()))?;
    Ok(Json(client.session(&session.id).await?))
}
