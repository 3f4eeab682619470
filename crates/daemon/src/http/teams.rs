//! Routes to teams: asking them, and looking after the caller's lanes.

use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use dogwatch_api::{self as api, LaneControl, LaneOrder};
use dogwatch_core::{Actor, Command, Goal, MessageId, RemoteMessageKind, Session, SessionId, WorktreeOrder};
use dogwatch_remote::roster::{Peer, Scope, Via};

use super::sessions::actions::{TIMEOUT, has_landed};
use super::{Api, ClientPid, Reply, Shared, views};
use crate::engine::request::{LaneRef, Request};
use crate::engine::teams::asks::Ticket;
use crate::problem::Problem;

pub async fn list(State(api): Shared, Extension(scope): Extension<Scope>) -> Reply<Vec<api::Team>> {
    let mut teams = if scope.has_local() { api.newest_config().team_views() } else { Vec::new() };
    let takes_asks =
        |peer: &Peer| peer.via == Via::Ssh || peer.beat.accept.contains(&RemoteMessageKind::Ask.into());
    teams.extend(
        api.roster().collect(&scope, |peer| if takes_asks(peer) { peer.teams.clone() } else { Vec::new() }),
    );
    Ok(Json(teams))
}

pub async fn caller(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Query(claim): Query<api::Claim>,
) -> Reply<api::Caller> {
    let lineage = pid.lineage();
    api.engine()?.request(|reply| Request::DescribeCaller { lineage, claim, reply }).await.map(Json)
}

pub async fn ask(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path(team): Path<String>,
    Json(ask): Json<api::NewAsk>,
) -> Reply<api::Exchange> {
    let (lineage, timeout_ms) = (pid.lineage(), ask.timeout_ms);
    let ticket = api.engine()?.request(|reply| Request::Ask { lineage, team, ask, reply }).await?;
    api.await_reply(ticket, timeout_ms).await
}

pub async fn collect(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path(id): Path<String>,
    Json(api::Collection { timeout_ms }): Json<api::Collection>,
) -> Reply<api::Exchange> {
    let (lineage, waits) = (pid.lineage(), timeout_ms != Some(0));
    let ticket =
        api.engine()?.request(|reply| Request::Collect { lineage, ask: MessageId(id), waits, reply }).await?;
    api.await_reply(ticket, timeout_ms).await
}

pub async fn control(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path((team, control)): Path<(String, LaneControl)>,
    Json(order): Json<LaneOrder>,
) -> Reply<Option<api::Session>> {
    let call = LaneCall { api: &api, lane: LaneRef { lineage: pid.lineage(), team, order } };
    let lane = api.engine()?.request(|reply| Request::FindLane { lane: call.lane.clone(), reply }).await?;
    let session = match (control, lane) {
        (LaneControl::Wake, _) => Some(call.wake().await?),
        (LaneControl::Reboot, None) => Some(call.renew().await?),
        (LaneControl::Reboot, Some(lane)) => {
            call.remove(lane.id).await?;
            Some(call.renew().await?)
        }
        (_, None) => None,
        (LaneControl::Remove, Some(lane)) => Some(call.remove(lane.id).await?),
        (LaneControl::Sleep, Some(lane)) => Some(call.put_to_sleep(lane).await?),
        (LaneControl::Interrupt, Some(lane)) => {
            call.command(&lane.id, Command::Interrupt).await?;
            Some(api.interrupted(&lane.id).await?)
        }
        (LaneControl::Fork, Some(lane)) => {
            let actor = call.actor().await?;
            let id =
                api.engine()?.request(|reply| Request::ForkLane { actor, lane: lane.into(), reply }).await?;
            Some(api.settled(&id, TIMEOUT, has_landed).await?)
        }
    };
    Ok(Json(session.map(|session| api.view(&session))))
}

impl Api {
    async fn await_reply(&self, ticket: Ticket, timeout_ms: Option<u64>) -> Reply<api::Exchange> {
        let lane = ticket.lane.clone();
        let look = || {
            let found =
                self.read_any(|reader| Ok(reader.ok_or_else(Problem::removed)?.message(&ticket.message)?))?;
            Ok(Some(found.ok_or_else(Problem::removed)?.1).filter(|message| !message.is_on_its_way()))
        };
        let timeout = timeout_ms.map_or(Duration::MAX, Duration::from_millis);
        let ended = match timeout.is_zero() {
            true => None,
            false => tokio::time::timeout(timeout, self.until(look)).await.ok().transpose()?,
        };
        let (message, will_be_delivered) = match ended {
            Some(message) => (message, false),
            None => self.engine()?.request(|reply| Request::StopWaiting { ticket, reply }).await?,
        };
        let lane = self.read_session(&lane, |_, session| Ok(Some(self.view(&session))))?;
        Ok(Json(api::Exchange { message: views::message(&message), lane, will_be_delivered }))
    }
}

struct LaneCall<'a> {
    api: &'a Api,
    lane: LaneRef,
}

impl LaneCall<'_> {
    async fn actor(&self) -> Result<Actor, Problem> {
        self.api.engine()?.request(|reply| Request::LaneActor { lane: self.lane.clone(), reply }).await
    }

    async fn command(&self, id: &SessionId, command: Command) -> Result<(), Problem> {
        let (actor, name, command) = (self.actor().await?, id.0.clone(), command.into());
        self.api.engine()?.request(|reply| Request::Command { actor, name, command, reply }).await.map(drop)
    }

    async fn wake(&self) -> Result<Session, Problem> {
        let lane = self.lane.clone();
        self.started(&self.api.engine()?.request(|reply| Request::WakeLane { lane, reply }).await?).await
    }

    async fn renew(&self) -> Result<Session, Problem> {
        let lane = self.lane.clone();
        self.started(&self.api.engine()?.request(|reply| Request::RenewLane { lane, reply }).await?).await
    }

    async fn started(&self, id: &SessionId) -> Result<Session, Problem> {
        let has_arrived = |lane: &Session| match lane.status.state {
            dogwatch_core::State::Asleep => lane.goal() == Goal::Sleep,
            state => {
                state != dogwatch_core::State::Starting && (lane.is_settled() || lane.goal() == Goal::Recover)
            }
        };
        self.api.settled(id, TIMEOUT, has_arrived).await
    }

    /// If the request is dropped half way, that leaves a lane that is asleep.
    async fn cut(&self, id: &SessionId) -> Result<Session, Problem> {
        self.command(id, Command::Cut).await?;
        self.api.settled(id, TIMEOUT, |it| it.lane.as_ref().is_none_or(|lane| lane.cut_after.is_none())).await
    }

    /// An ask that comes in between wakes it again.
    async fn remove(&self, id: SessionId) -> Result<Session, Problem> {
        const TRIES: usize = 3;
        let actor = self.actor().await?;
        for _ in 0..TRIES {
            let id = self.cut(&id).await?.id;
            match self.api.remove(actor.clone(), id.0, WorktreeOrder::Keep).await {
                Err(Problem::Conflict(_)) => {}
                removed => return Ok(removed?.0),
            }
        }
        Err(Problem::Conflict("the lane keeps being asked, so it was left".to_owned()))
    }

    async fn put_to_sleep(&self, lane: Session) -> Result<Session, Problem> {
        let has_asks = lane.messages().iter().any(|message| message.is_on_its_way());
        if self.lane.order.force && (lane.is_in_pool() || has_asks) {
            return self.cut(&lane.id).await;
        } else if !lane.is_in_pool() {
            return Ok(lane);
        }
        self.command(&lane.id, Command::Sleep).await?;
        self.api.settled(&lane.id, TIMEOUT, |lane| lane.is_settled() || lane.goal() != Goal::Sleep).await
    }
}
