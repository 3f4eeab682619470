//! All that changes, as server-sent events that can be resumed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::HeaderMap;
use dogwatch_api as api;
use dogwatch_store::EventFilter;
use futures_util::stream;
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until, timeout};

use super::board::Board;
use super::describe::Events;
use super::{Api, Shared, views};
use crate::problem::Problem;

const EVENTS_AN_UPDATE: u32 = 1000;
/// So that a storm of commits costs each client no more than this many updates.
const BETWEEN_UPDATES: Duration = Duration::from_millis(25);
const BETWEEN_SIGNS_OF_LIFE: Duration = Duration::from_secs(15);

pub async fn updates(
    State(api): Shared,
    Query(query): Query<api::StreamQuery>,
    headers: HeaderMap,
) -> Result<Events<api::Update>, Problem> {
    api.engine()?;
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok()).or(query.after);
    let newest = api.read_any(|reader| Ok(reader.map_or(Ok(0), |reader| reader.last_event())?))?;
    // A higher one is from a database that has since been lost.
    let seq = resumed.map_or(newest, |seq: i64| seq.clamp(0, newest));
    let follower = Follower { api, seq, shown: None, not_before: Instant::now() };
    Ok(Events::new(stream::unfold(follower, async |mut follower| {
        let update = follower.next().await.ok()?;
        Some(((Some(update.seq), update), follower))
    })))
}

struct Follower {
    api: Arc<Api>,
    seq: i64,
    shown: Option<Arc<Board>>,
    not_before: Instant,
}

impl Follower {
    async fn next(&mut self) -> Result<api::Update, Problem> {
        sleep_until(self.not_before).await;
        let api = self.api.clone();
        let news = timeout(BETWEEN_SIGNS_OF_LIFE, api.until(|| self.news())).await;
        self.not_before = Instant::now() + BETWEEN_UPDATES;
        news.unwrap_or(Ok(api::Update { seq: self.seq, at: Timestamp::now(), ..api::Update::default() }))
    }

    fn news(&mut self) -> Result<Option<api::Update>, Problem> {
        let (api, filter) = (&self.api, EventFilter { after: self.seq, ..EventFilter::default() });
        let (board, events) = api.read_any(|reader| {
            let reader = reader.ok_or_else(|| Problem::Unavailable("there is no database".to_owned()))?;
            Ok((api.board_in(reader)?, reader.events(&filter, EVENTS_AN_UPDATE)?))
        })?;
        let shown = self.shown.replace(board.clone());
        let earlier = shown.iter().flat_map(|shown| shown.views(api));
        let mut earlier: HashMap<&str, &api::Session> = earlier.map(|it| (it.id.as_str(), it)).collect();
        let changed = board.views(api).iter().filter(|view| earlier.remove(view.id.as_str()) != Some(view));
        let (sessions, inbox) = (changed.cloned().collect(), board.inbox(api));
        self.seq = events.last().map_or(self.seq, |event| event.seq);
        let nothing = api::Update { seq: self.seq, at: Timestamp::now(), ..api::Update::default() };
        let update = api::Update {
            whole: shown.is_none(),
            sessions,
            removed: earlier.into_keys().map(str::to_owned).collect(),
            inbox: shown.as_ref().is_none_or(|shown| shown.inbox(api) != inbox).then(|| inbox.to_vec()),
            events: events.into_iter().map(views::event).collect(),
            ..nothing
        };
        Ok((update != nothing).then_some(update))
    }
}
