//! Routes that give a session another agent.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use dogwatch_api::{HandedOff, HandoffPlan, NewHandoff};
use dogwatch_core::{ActionKind, Actor, Session, advice};

use super::actions::{TIMEOUT, has_started_or_settled};
use crate::engine::request::Request;
use crate::engine::{OrderedHandoff, PlannedHandoff};
use crate::http::blocking::run_diff;
use crate::http::{Reply, Shared};
use crate::problem::Problem;

pub async fn hand_off(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
    Json(new): Json<NewHandoff>,
) -> Reply<HandedOff> {
    let ordered = api.engine()?.request(|reply| Request::HandOff { actor, name, new: new.into(), reply });
    let OrderedHandoff { session: id, number, mut notices } = ordered.await?;
    let is_pending = |session: &Session| session.pending_handoff().is_some_and(|it| it.number == number);
    let is_over =
        |it: &Session| !is_pending(it) && (it.handoff_in_force() != number || has_started_or_settled(it));
    let session = api.wait_for(&id, TIMEOUT, is_over).await?;
    if is_pending(&session) {
        notices.push(format!("{} is still being ended, and the handoff follows that", session.spec.agent));
    } else if session.handoff_in_force() != number {
        let why = ActionKind::Why.on(&session.name);
        return Err(Problem::Conflict(advice!["the handoff was called off; ", why, " tells more"]));
    }
    Ok(Json(HandedOff { session: api.view(&session), notices }))
}

pub async fn plan(
    State(api): Shared,
    Extension(actor): Extension<Actor>,
    Path(name): Path<String>,
    Json(new): Json<NewHandoff>,
) -> Reply<HandoffPlan> {
    let planned = api.engine()?.request(|reply| Request::PlanHandoff { actor, name, new: new.into(), reply });
    let PlannedHandoff { launch, brief, notices } = planned.await?;
    let brief = run_diff(move || Ok(brief.read().0)).await?;
    Ok(Json(HandoffPlan { launch, brief, notices }))
}
