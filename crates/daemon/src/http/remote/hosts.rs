//! The routes under `/hosts`, and the one by which remote messages come over SSH.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use dogwatch_api as api;
use dogwatch_core::{Attention, Transmission, first_degraded};
use dogwatch_remote::roster::{Peer, Roster, Scope, Via};

use crate::engine::request::Request;
use crate::http::snapshot::Snapshot;
use crate::http::{Api, Reply, Shared};
use crate::problem::Problem;

/// Long enough for ssh to connect and a daemon to start.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(45);
/// How long a daemon that has just started gets to learn who is on its hub.
const HUB_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn list(State(api): Shared, Extension(scope): Extension<Scope>) -> Reply<Vec<api::Host>> {
    let mut hosts = api.hosts(&*api.snapshot()?, &scope);
    if let Some(own) = hosts.first_mut().filter(|_| scope.has_local() && api.engine.is_some()) {
        own.seen_at = Some(jiff::Timestamp::now());
    }
    Ok(Json(hosts))
}

pub async fn reach(State(api): Shared, Path(name): Path<String>) -> Reply<api::Host> {
    if api.roster().is_own(&name) {
        return Ok(Json(api.hosts(&*api.snapshot()?, &Scope::Local).swap_remove(0)));
    }
    // A host that is known from the fleet may have been given an SSH address a moment ago.
    api.engine()?.request(|reply| Request::ReloadConfig { reply }).await?;
    if api.await_host(&name).await? == Via::Ssh
        && let Ok(client) = api.link_to(&name, CONNECT_TIMEOUT).await
    {
        // Any request that acts makes the other end start its daemon, and this one does nothing else.
        let _ = tokio::time::timeout(CONNECT_TIMEOUT, client.reach_host(dogwatch_config::THIS_HOST)).await;
        let tries = api.roster().peer(&name, |peer| {
            peer.live.retry.notify_one();
            peer.live.tries
        })?;
        let is_settled =
            |peer: &Peer| peer.is_reachable() || (peer.live.tries > tries && peer.live.fault.is_some());
        let _ = tokio::time::timeout(
            CONNECT_TIMEOUT,
            api.until(|| Ok(api.roster().peer(&name, is_settled)?.then_some(()))),
        )
        .await;
    }
    Ok(api.roster().peer(&name, |peer| Json(peer.view()))?)
}

pub async fn forget(State(api): Shared, Path(name): Path<String>) -> Reply<api::Host> {
    if api.roster().is_own(&name) {
        return Err(Problem::Invalid(format!("{name} is this host")));
    }
    let view = api.roster().peer(&name, Peer::view)?;
    match (view.via == api::Via::Ssh, api.roster().peer(&name, |peer| peer.is_reachable())?) {
        (true, _) => {}
        (false, true) => {
            return Err(Problem::Conflict(
                format!("{name} is on the hub, and its next heartbeat would bring it back").into(),
            ));
        }
        (false, false) => api.roster().forget(&name),
    }
    let given_up = api.engine()?.request(|reply| Request::ForgetHost { host: name, reply });
    given_up.await.map(|()| Json(view))
}

pub async fn envelope(
    State(api): Shared,
    Json(delivery): Json<api::Delivery>,
) -> Reply<Option<api::Receipt>> {
    api.engine()?.request(|reply| Request::TakeDelivery { delivery, reply }).await.map(Json)
}

impl Api {
    pub fn roster(&self) -> &Roster {
        self.roster.get_or_init(|| Arc::new(Roster::load(&self.paths, &self.newest_config())))
    }

    /// This one first.
    pub fn hosts(&self, snapshot: &Snapshot, scope: &Scope) -> Vec<api::Host> {
        let own = scope.has_local().then(|| {
            let degraded = first_degraded(&snapshot.sessions).and_then(|it| Some((&it.name, it.degraded()?)));
            api::Host {
                health: if degraded.is_some() { api::HealthStatus::Degraded } else { api::HealthStatus::Ok },
                health_reason: degraded.map(|(_, cause)| cause.reason.into()),
                health_detail: degraded.map(|(name, cause)| format!("{name}: {}", cause.detail)),
                sessions: snapshot
                    .sessions
                    .iter()
                    .filter(|session| session.attention() != Attention::Ended)
                    .count(),
                instance: snapshot.instance.clone(),
                ..self.roster().own_view(self.engine.is_some())
            }
        });
        let unheard = snapshot.remote_messages.iter().filter(|remote| {
            remote.message.is_on_its_way()
                && matches!(remote.transmission, Transmission::Unsent | Transmission::Sent)
        });
        let others = self.roster().collect(scope, |peer| {
            [api::Host {
                outbox: unheard.clone().filter(|remote| remote.host == peer.name).count(),
                ..peer.view()
            }]
        });
        own.into_iter().chain(others).collect()
    }

    /// The host may have been added a moment ago, or the daemon started.
    pub async fn await_host(&self, name: &str) -> Result<Via, Problem> {
        let via = || self.roster().peer(name, |peer| peer.via);
        if let Some(engine) = self.engine.as_ref().filter(|_| via().is_err()) {
            engine.request(|reply| Request::ReloadConfig { reply }).await?;
            let has_heard = || {
                let has_no_hub = self.roster().config().fleet.url.is_none();
                let hub = &self.roster().lock().hub;
                Ok((has_no_hub || hub.error.is_some() || hub.listening_since.is_some()).then_some(()))
            };
            let _ = tokio::time::timeout(HUB_TIMEOUT, self.until(has_heard)).await;
        }
        Ok(via()?)
    }

    /// If the link is down, it is tried again at once, for as long as `timeout` allows.
    pub async fn link_to(&self, name: &str, timeout: Duration) -> Result<api::Client, Problem> {
        let state = || self.roster().peer(name, |peer| (peer.live.client.clone(), peer.live.tries));
        let tries = match state()? {
            (Some(client), _) => return Ok(client),
            (None, tries) => tries,
        };
        if self.engine.is_some() && !timeout.is_zero() {
            self.roster().peer(name, |peer| peer.live.retry.notify_one())?;
            let has_ended = || Ok(Some(state()?).filter(|(client, now)| client.is_some() || *now > tries));
            let _ = tokio::time::timeout(timeout, self.until(has_ended)).await;
        }
        state()?.0.ok_or(self.roster().peer(name, Problem::unreachable)?)
    }
}
