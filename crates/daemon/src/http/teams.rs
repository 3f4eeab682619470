//! Routes to teams: asking them, and looking after the caller's lanes.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use dogwatch_api::{self as api, LaneControl, LaneOrder};
use dogwatch_core::{
    AskState, Goal, LaneAction, LaneProgress, Message, MessageId, MessageStatus, RemoteMessageKind, Session,
    SessionId,
};
use dogwatch_remote::roster::{Peer, Scope, Via};
use tokio::sync::oneshot;

use super::sessions::actions::{TIMEOUT, has_started_or_settled};
use super::{Api, ClientPid, Reply, Shared, views};
use crate::engine::Ticket;
use crate::engine::request::{LaneRef, Request};
use crate::problem::Problem;
use crate::workspace::removals::Removed;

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
    let submit = async || {
        let (lineage, team, ask) = (lineage.clone(), team.clone(), ask.clone());
        api.engine()?.request(|reply| Request::Ask { lineage, team, host: None, ask, reply }).await
    };
    let ticket = match submit().await {
        // A lane that is being rebooted takes no asks, and its successor is only moments away.
        Err(Problem::Busy(_)) => {
            let is_over =
                || Ok(api.snapshot()?.sessions.iter().all(|it| it.retirement().is_none()).then_some(()));
            let _ = tokio::time::timeout(TIMEOUT, api.until(is_over)).await;
            submit().await?
        }
        other => other?,
    };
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
    let (engine, force) = (api.engine()?, order.force);
    let lane = LaneRef { lineage: pid.lineage(), team, order };
    let action = match control {
        LaneControl::Wake => LaneAction::Wake,
        LaneControl::Sleep => LaneAction::Sleep { force },
        LaneControl::Interrupt => LaneAction::Interrupt,
        LaneControl::Reboot => LaneAction::Reboot,
        LaneControl::Remove => LaneAction::Remove,
        LaneControl::Fork => {
            let Some(copy) = engine.request(|reply| Request::ForkLane { lane, reply }).await? else {
                return Ok(Json(None));
            };
            return Ok(Json(Some(api.view(&api.wait_for(&copy, TIMEOUT, has_started_or_settled).await?))));
        }
    };
    let (progress, removed) = engine.request(|reply| Request::ControlLane { lane, action, reply }).await?;
    Ok(Json(api.await_lane(progress, removed).await?.map(|lane| api.view(&lane))))
}

impl Api {
    async fn await_reply(&self, ticket: Ticket, timeout_ms: Option<u64>) -> Reply<api::Exchange> {
        let (id, lane) = (ticket.ask.id.clone(), ticket.ask.lane.clone());
        let last_seen = Mutex::new(None);
        let look = || {
            let found = self.read_any(|reader| Ok(reader.ok_or_else(Problem::removed)?.message(&id)?))?;
            let mut last_seen = last_seen.lock().unwrap_or_else(PoisonError::into_inner);
            let message = match found {
                Some((_, message)) => last_seen.insert(message).clone(),
                // A reboot cancels the ask and deletes its row in two commits, and we may have missed the first.
                None => Message {
                    status: MessageStatus::Cancelled,
                    detail: Some("the lane was removed before its reply was read".to_owned()),
                    ..last_seen.take().ok_or_else(Problem::removed)?
                },
            };
            Ok(Some(message).filter(|message| !message.is_on_its_way()))
        };
        let timeout = timeout_ms.map_or(Duration::MAX, Duration::from_millis);
        let ended = match timeout.is_zero() {
            true => None,
            false => tokio::time::timeout(timeout, self.until(look)).await.ok().transpose()?,
        };
        let AskState { message, will_be_delivered } = match ended {
            Some(message) => AskState { message, will_be_delivered: false },
            None => self.engine()?.request(|reply| Request::StopWaiting { ticket, reply }).await?,
        };
        let lane = match lane.map(|lane| self.read_session(&lane, |_, session| Ok(self.view(&session)))) {
            Some(Err(Problem::NotFound(_))) => None,
            lane => lane.transpose()?,
        };
        Ok(Json(api::Exchange { message: views::message(&message), lane, will_be_delivered }))
    }

    /// Only waits. What was asked for is committed, and goes on whatever becomes of this request.
    async fn await_lane(
        &self,
        progress: LaneProgress,
        removed: Option<oneshot::Receiver<Removed>>,
    ) -> Result<Option<Session>, Problem> {
        let deleted = match removed {
            Some(removed) => Some(await_deletion(removed).await?),
            None => None,
        };
        let (id, done): (SessionId, fn(&Session) -> bool) = match progress {
            LaneProgress::Absent | LaneProgress::Retiring { successor: None, .. } => return Ok(deleted),
            LaneProgress::Interrupting(id) => return self.interrupted(&id).await.map(Some),
            LaneProgress::Unchanged(id) => (id, |_| true),
            LaneProgress::Waking(id) | LaneProgress::Retiring { successor: Some(id), .. } => {
                (id, is_done_waking)
            }
            LaneProgress::FallingAsleep(id) => (id, |lane| lane.is_settled() || lane.goal() != Goal::Sleep),
            LaneProgress::Cancelling(id) => {
                (id, |it| it.lane.as_ref().is_none_or(|lane| lane.cut_after.is_none()))
            }
        };
        self.wait_for(&id, TIMEOUT, done).await.map(Some)
    }
}

async fn await_deletion(removed: oneshot::Receiver<Removed>) -> Result<Session, Problem> {
    match tokio::time::timeout(TIMEOUT, removed).await {
        Ok(Ok(removed)) => Ok(removed?.0),
        Ok(Err(_)) | Err(_) => Err(Problem::Unavailable(
            "the lane hasn't ended yet; its removal goes on by itself, and `dogwatch events` will tell of it"
                .to_owned(),
        )),
    }
}

/// It is up, or has failed, or was left asleep because the pool has no room.
fn is_done_waking(lane: &Session) -> bool {
    match lane.status.state {
        dogwatch_core::State::Asleep => lane.goal() == Goal::Sleep,
        dogwatch_core::State::Starting => false,
        _ => lane.is_settled() || lane.goal() == Goal::Recover,
    }
}
