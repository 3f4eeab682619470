//! Routes to teams: asking them, and looking after the caller's lanes.

use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use dogwatch_api::{self as api, LaneControl, LaneOrder};
use dogwatch_core::{Actor, Command, Goal, MessageId, RemoteMessageKind, Session, SessionId, WorktreeOrder};

use super::sessions::actions::{TIMEOUT, has_landed};
use super::{Api, ClientPid, Reply, Shared, views};
use crate::engine::teams::asks::Ticket;
use crate::engine::{Engine, Lineage};
use crate::hosts::{Peer, Scope, Via};
use crate::problem::Problem;

pub async fn list(State(api): Shared, Extension(scope): Extension<Scope>) -> Reply<Vec<api::Team>> {
    let mut teams = if scope.has_local() { api.newest_config().team_views() } else { Vec::new() };
    let takes_asks =
        |peer: &Peer| peer.via == Via::Ssh || peer.beat.accept.contains(&RemoteMessageKind::Ask.to_string());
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
    api.engine()?.call(move |engine| engine.describe_caller(&lineage, &claim)).await.map(Json)
}

pub async fn ask(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path(team): Path<String>,
    Json(ask): Json<api::NewAsk>,
) -> Reply<api::Exchange> {
    let (lineage, timeout_ms) = (pid.lineage(), ask.timeout_ms);
    let ticket = api.engine()?.call(move |engine| engine.ask(&lineage, &team, ask)).await?;
    api.await_reply(ticket, timeout_ms).await
}

pub async fn collect(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path(id): Path<String>,
    Json(api::Collection { timeout_ms }): Json<api::Collection>,
) -> Reply<api::Exchange> {
    let (lineage, waits) = (pid.lineage(), timeout_ms != Some(0));
    let ticket = api.engine()?.call(move |engine| engine.collect(&lineage, MessageId(id), waits)).await?;
    api.await_reply(ticket, timeout_ms).await
}

pub async fn control(
    State(api): Shared,
    Extension(pid): Extension<ClientPid>,
    Path((team, control)): Path<(String, LaneControl)>,
    Json(order): Json<LaneOrder>,
) -> Reply<Option<api::Session>> {
    let call = LaneCall { api: &api, lineage: pid.lineage(), team, order };
    let lane = call.run(|engine, lineage, team, order| engine.lane_of(lineage, team, &order)).await?;
    let session = match (control, lane) {
        (LaneControl::Wake, _) => Some(call.start(Engine::wake_lane).await?),
        (LaneControl::Reboot, None) => Some(call.start(Engine::renew_lane).await?),
        (LaneControl::Reboot, Some(lane)) => {
            call.remove(lane.id).await?;
            Some(call.start(Engine::renew_lane).await?)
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
            let id = api.engine()?.call(move |engine| engine.fork_lane(&actor, &lane)).await?;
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
            None => self.engine()?.call(move |engine| engine.stop_waiting(ticket)).await?,
        };
        let lane = self.read_session(&lane, |_, session| Ok(Some(self.view(&session))))?;
        Ok(Json(api::Exchange { message: views::message(&message), lane, will_be_delivered }))
    }
}

struct LaneCall<'a> {
    api: &'a Api,
    lineage: Lineage,
    team: String,
    order: LaneOrder,
}

impl LaneCall<'_> {
    async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Engine, &Lineage, &str, LaneOrder) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let (lineage, team, order) = (self.lineage.clone(), self.team.clone(), self.order.clone());
        self.api.engine()?.call(move |engine| job(engine, &lineage, &team, order)).await
    }

    async fn actor(&self) -> Result<Actor, Problem> {
        self.run(|engine, lineage, _, order| engine.lane_actor(lineage, &order)).await
    }

    async fn command(&self, id: &SessionId, command: Command) -> Result<(), Problem> {
        let id = id.clone();
        let actor = self.actor().await?;
        self.api.engine()?.call(move |engine| engine.command_as(&actor, &id, command)).await
    }

    async fn start(
        &self,
        job: fn(&mut Engine, &Lineage, &str, LaneOrder) -> Result<SessionId, Problem>,
    ) -> Result<Session, Problem> {
        let has_arrived = |lane: &Session| match lane.status.state {
            dogwatch_core::State::Asleep => lane.goal == Goal::Sleep,
            state => {
                state != dogwatch_core::State::Starting && (lane.is_settled() || lane.goal == Goal::Recover)
            }
        };
        self.api.settled(&self.run(job).await?, TIMEOUT, has_arrived).await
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
            match self.api.remove(actor.clone(), id, WorktreeOrder::Keep).await {
                Err(Problem::Conflict(_)) => {}
                removed => return Ok(removed?.0),
            }
        }
        Err(Problem::Conflict("the lane keeps being asked, so it was left".to_owned()))
    }

    async fn put_to_sleep(&self, lane: Session) -> Result<Session, Problem> {
        let has_asks = lane.messages.iter().any(|message| message.is_on_its_way());
        if self.order.force && (lane.is_in_pool() || has_asks) {
            return self.cut(&lane.id).await;
        } else if !lane.is_in_pool() {
            return Ok(lane);
        }
        self.command(&lane.id, Command::Sleep).await?;
        self.api.settled(&lane.id, TIMEOUT, |lane| lane.is_settled() || lane.goal != Goal::Sleep).await
    }
}
