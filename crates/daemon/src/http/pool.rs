//! The pool, once or at each change.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, State};
use dogwatch_api as api;
use futures_util::{StreamExt, stream};
use tokio::sync::broadcast::error::RecvError;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use super::describe::Events;
use super::{Reply, Shared};
use crate::engine::request::Request;
use crate::pool;
use crate::problem::Problem;

const INTERVALS: std::ops::RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_hours(24);

pub async fn once(State(api): Shared) -> Reply<api::Pool> {
    Ok(Json(pool::view(api.snapshot()?.sessions.iter(), &api.newest_config(), api.is_stale())))
}

pub async fn health(
    State(api): Shared,
    Query(query): Query<api::HealthQuery>,
) -> Result<Events<Arc<api::Pool>>, Problem> {
    let period = query.interval_ms.map(Duration::from_millis);
    if period.is_some_and(|period| !INTERVALS.contains(&period)) {
        return Err(Problem::Invalid("the interval must be from 100 ms to 24 hours".to_owned()));
    }
    let mut ticks = period.map(|period| interval_at(Instant::now() + period, period));
    ticks.iter_mut().for_each(|ticks| ticks.set_missed_tick_behavior(MissedTickBehavior::Skip));
    let (first, changes) = api.engine()?.request(|reply| Request::SubscribeToPool { reply }).await?;
    let later = stream::unfold((first.clone(), changes, ticks), async |(last, mut changes, mut ticks)| {
        let next = loop {
            tokio::select! {
                change = changes.recv() => match change {
                    Ok(pool) => break pool,
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return None,
                },
                Some(_) = async { Some(ticks.as_mut()?.tick().await) } => break last,
            }
        };
        Some((next.clone(), (next, changes, ticks)))
    });
    Ok(Events::new(stream::iter([first]).chain(later).map(|pool| (None, pool))))
}
