//! All that changes, as server-sent events that can be resumed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use dogwatch_api as api;
use dogwatch_remote::roster::Scope;
use dogwatch_store::EventFilter;
use futures_util::stream;
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until, timeout};

use super::describe::Events;
use super::jobs::listing::Listing;
use super::snapshot::Snapshot;
use super::{Api, Shared, views};
use crate::problem::Problem;

const EVENTS_PER_UPDATE: u32 = 1000;
/// So that a storm of commits costs each client no more than this many updates.
const MIN_UPDATE_INTERVAL: Duration = Duration::from_millis(25);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(15);

pub async fn updates(
    State(api): Shared,
    Extension(scope): Extension<Scope>,
    Query(query): Query<api::StreamQuery>,
    headers: HeaderMap,
) -> Result<Events<api::Update>, Problem> {
    api.engine()?;
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok()).or(query.after);
    let newest = api.read_any(|reader| Ok(reader.map_or(Ok(0), |reader| reader.last_event())?))?;
    // A sequence number above the newest is from a database that has since been lost.
    let seq = resumed.map_or(newest, |seq: i64| seq.clamp(0, newest));
    let subscriber = Subscriber { api, scope, seq, shown: None, not_before: Instant::now() };
    Ok(Events::new(stream::unfold(subscriber, async |mut subscriber| {
        let update = subscriber.next().await.ok()?;
        Some(((Some(update.seq), update), subscriber))
    })))
}

struct Subscriber {
    api: Arc<Api>,
    scope: Scope,
    seq: i64,
    shown: Option<Shown>,
    not_before: Instant,
}

/// What the client was last sent, and the snapshot that it came from.
struct Shown {
    snapshot: Arc<Snapshot>,
    listing: Arc<Listing>,
    others: Option<u64>,
    sessions: Vec<Arc<api::Session>>,
    jobs: Vec<Arc<api::Job>>,
    batches: Vec<api::Batch>,
    inbox: Vec<api::InboxItem>,
    hosts: Vec<api::Host>,
}

impl Subscriber {
    async fn next(&mut self) -> Result<api::Update, Problem> {
        sleep_until(self.not_before).await;
        let api = self.api.clone();
        let longest_silence = match self.scope {
            // Another host follows this one with the local scope, and takes the updates as heartbeats.
            Scope::Local => api.roster().config().fleet.heartbeat.0,
            Scope::All | Scope::Other(_) => KEEPALIVE_INTERVAL,
        };
        let news = timeout(longest_silence, api.until(|| self.news())).await;
        self.not_before = Instant::now() + MIN_UPDATE_INTERVAL;
        news.unwrap_or(Ok(api::Update { seq: self.seq, at: Timestamp::now(), ..api::Update::default() }))
    }

    fn news(&mut self) -> Result<Option<api::Update>, Problem> {
        let (api, filter) = (&self.api, EventFilter { after: self.seq, ..EventFilter::default() });
        let (snapshot, events) = api.read_any(|reader| {
            let reader = reader.ok_or_else(|| Problem::Unavailable("there is no database".to_owned()))?;
            Ok((api.snapshot_in(reader)?, reader.events(&filter, EVENTS_PER_UPDATE)?))
        })?;
        self.seq = events.last().map_or(self.seq, |event| event.seq);
        let nothing = api::Update { seq: self.seq, at: Timestamp::now(), ..api::Update::default() };
        let mut update =
            api::Update { events: events.into_iter().map(views::event).collect(), ..nothing.clone() };
        let others = (self.scope == Scope::All).then(|| *api.roster().changes().borrow());
        let listing = api.job_listing()?;
        let is_current = |shown: &Shown| {
            Arc::ptr_eq(&shown.snapshot, &snapshot)
                && Arc::ptr_eq(&shown.listing, &listing)
                && shown.others == others
        };
        if !self.shown.as_ref().is_some_and(is_current) {
            let now = Shown {
                sessions: [snapshot.views(api), &api.roster().sessions(&self.scope)].concat(),
                jobs: listing.jobs(api, &self.scope),
                batches: listing.batches(api, &self.scope, false),
                inbox: api.inbox(&snapshot, &listing.table, &self.scope),
                hosts: api.hosts(&snapshot, &self.scope),
                snapshot,
                listing,
                others,
            };
            update = api::Update {
                seq: update.seq,
                at: update.at,
                events: update.events,
                ..now.since(self.shown.as_ref())
            };
            self.shown = Some(now);
        }
        Ok((update != nothing).then_some(update))
    }
}

impl Shown {
    fn since(&self, earlier: Option<&Self>) -> api::Update {
        let (sessions, removed) =
            changes(earlier.map_or(&[], |it| &it.sessions), &self.sessions, |it| &it.id);
        let (jobs, removed_jobs) = changes(earlier.map_or(&[], |it| &it.jobs), &self.jobs, |it| &it.name);
        let timeless = |shown: &Self| {
            Vec::from_iter(shown.hosts.iter().map(|it| api::Host { seen_at: None, ..it.clone() }))
        };
        api::Update {
            whole: earlier.is_none(),
            sessions,
            removed,
            jobs,
            removed_jobs,
            batches: earlier
                .is_none_or(|earlier| earlier.batches != self.batches)
                .then(|| self.batches.clone()),
            inbox: earlier.is_none_or(|earlier| earlier.inbox != self.inbox).then(|| self.inbox.clone()),
            hosts: (earlier.map(timeless) != Some(timeless(self))).then(|| self.hosts.clone()),
            ..api::Update::default()
        }
    }
}

/// Those that are new or have changed, and the keys of those that are gone.
fn changes<T: Clone + PartialEq>(
    then: &[Arc<T>],
    now: &[Arc<T>],
    key: fn(&T) -> &String,
) -> (Vec<T>, Vec<String>) {
    let mut gone: HashMap<&String, &Arc<T>> = then.iter().map(|it| (key(it), it)).collect();
    let has_changed =
        |now: &&Arc<T>| gone.remove(key(now)).is_none_or(|then| !Arc::ptr_eq(then, now) && then != *now);
    let changed = now.iter().filter(has_changed).map(|it| T::clone(it)).collect();
    (changed, gone.into_keys().cloned().collect())
}
