//! The pool as the API shows it.

use dogwatch_api as api;
use dogwatch_config::Config;
use dogwatch_core::{Pair, Session};

pub fn view<'a>(sessions: impl Iterator<Item = &'a Session>, config: &Config, stale: bool) -> api::Pool {
    let mut sessions: Vec<&Session> = sessions.filter(|session| session.lane.is_some()).collect();
    sessions.sort_by_key(|session| &session.name);
    api::Pool {
        processes: sessions.iter().filter(|session| session.is_in_pool()).count(),
        max_processes: config.pool.max_processes,
        lanes: sessions.into_iter().filter_map(lane).collect(),
        stale,
    }
}

pub fn pair(session: &Session) -> Option<api::Pair> {
    let Pair { from, to } = session.lane.as_ref()?.pair.clone();
    Some(api::Pair { from, to })
}

fn lane(session: &Session) -> Option<api::Lane> {
    Some(api::Lane {
        name: session.name.clone(),
        pair: pair(session)?,
        pid: session.run.agent.as_ref().filter(|_| session.is_in_pool()).map(|agent| agent.pid),
        state: session.status.state.into(),
        reason: session.status.reason.map(Into::into),
        since: session.status.since,
        health: session.health().into(),
        health_detail: session.degraded().map(|cause| cause.detail.clone()),
        conversation: session.conversation().map(ToString::to_string),
        queued: session.queued(),
    })
}
