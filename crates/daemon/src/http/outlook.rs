//! Reads about what lies ahead for all sessions together: `plan` and `limits`.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use dogwatch_api as api;
use dogwatch_core::{Allowance, Session, Share};
use jiff::Timestamp;

use super::{Reply, Shared};

pub async fn plan(State(api): Shared) -> Reply<Vec<api::PlanStep>> {
    let config = api.config();
    let with_policy = |session: Session| {
        let policy = config.policy_with(&session.orders.settings);
        (session, policy)
    };
    let sessions: Vec<_> =
        api.read_list(|reader| Ok(reader.sessions()?))?.into_iter().map(with_policy).collect();
    let intentions = dogwatch_core::plan(&sessions, dogwatch_os::machine_id(), Timestamp::now());
    let steps = intentions.into_iter().map(|intention| api::PlanStep {
        session: intention.session,
        action: if intention.resumes { "resume" } else { "skip" }.to_owned(),
        reason: intention.reason.to_owned(),
        detail: intention.detail,
    });
    Ok(Json(steps.collect()))
}

pub async fn limits(State(api): Shared) -> Reply<Vec<api::Account>> {
    let mut sessions = api.read_list(|reader| Ok(reader.sessions()?))?;
    sessions.sort_by_key(Session::rank);
    let mut accounts: BTreeMap<&str, Vec<&Session>> = BTreeMap::new();
    for session in &sessions {
        accounts.entry(session.account.as_ref().unwrap_or(&session.spec.agent)).or_default().push(session);
    }
    Ok(Json(
        accounts.into_iter().map(|(name, sessions)| account(name, &sessions, Timestamp::now())).collect(),
    ))
}

fn account(name: &str, sessions: &[&Session], now: Timestamp) -> api::Account {
    let headroom = |of: fn(&Allowance) -> Option<Share>| {
        let share = Share::current(sessions.iter().map(|session| of(&session.allowance)), now)?;
        Some(api::Headroom {
            used_percent: share.used_percent,
            resets_at: share.resets_at,
            seen_at: share.seen_at,
        })
    };
    let held = || sessions.iter().filter_map(|session| Some((session, session.holding_limit()?)));
    let newest = held().map(|(_, limit)| limit).max_by_key(|limit| limit.hit_at);
    api::Account {
        account: name.to_owned(),
        limited: newest.is_some(),
        reason: newest.map(|limit| limit.cause.reason.to_string()),
        until: newest.and_then(|limit| limit.until),
        short: headroom(|allowance| allowance.short),
        week: headroom(|allowance| allowance.week),
        sessions: sessions.iter().map(|session| session.name.clone()).collect(),
        waiting: held()
            .filter(|(session, _)| session.next_message().is_some())
            .map(|(session, _)| session.name.clone())
            .collect(),
    }
}
