//! `/plan` and `/limits`: what recovery would do now, and how much each account has left.

use axum::Json;
use axum::extract::State;
use dogwatch_api as api;
use dogwatch_core::{Account, AllowanceUse, Session};
use jiff::Timestamp;

use crate::http::{Reply, Shared};

pub async fn plan(State(api): Shared) -> Reply<Vec<api::PlanStep>> {
    let config = api.config();
    let with_policy = |session: Session| {
        let policy = config.policy_of(&session);
        (session, policy)
    };
    let sessions: Vec<_> =
        api.read_list(|reader| Ok(reader.sessions()?))?.into_iter().map(with_policy).collect();
    let planned = dogwatch_core::plan(&sessions, dogwatch_os::machine_id(), Timestamp::now());
    let steps = planned.into_iter().map(|intention| api::PlanStep {
        session: intention.session,
        action: match (intention.falls_back, intention.resumes) {
            (true, _) => api::PlanAction::Fallback,
            (false, true) => api::PlanAction::Resume,
            (false, false) => api::PlanAction::Skip,
        },
        reason: intention.reason.into(),
        detail: intention.detail,
    });
    Ok(Json(steps.collect()))
}

pub async fn limits(State(api): Shared) -> Reply<Vec<api::Account>> {
    let sessions = api.read_list(|reader| Ok(reader.sessions()?))?;
    Ok(Json(dogwatch_core::accounts(&sessions, Timestamp::now()).into_iter().map(account).collect()))
}

fn account(Account { name, limit, allowance, sessions, waiting }: Account<'_>) -> api::Account {
    let headroom = |AllowanceUse { used_percent, resets_at, seen_at }| api::Headroom {
        used_percent,
        resets_at,
        seen_at,
    };
    let names = |sessions: Vec<&Session>| sessions.iter().map(|session| session.name.clone()).collect();
    api::Account {
        account: name.to_owned(),
        limited: limit.is_some(),
        reason: limit.map(|limit| limit.cause.reason.into()),
        until: limit.and_then(|limit| limit.until),
        short: allowance.short.map(headroom),
        week: allowance.week.map(headroom),
        sessions: names(sessions),
        waiting: names(waiting),
    }
}
