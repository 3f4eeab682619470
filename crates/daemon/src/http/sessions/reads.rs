//! Routes that only read. None of them probes, writes or changes a state.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use dogwatch_api as api;
use dogwatch_core::{Message, MessageId, Session, SessionId};
use dogwatch_remote::roster::Scope;
use dogwatch_store::EventFilter;
use jiff::Timestamp;

use crate::engine::request::Request;
use crate::http::{Api, Reply, Shared, views};
use crate::outage::Outage;
use crate::problem::{Problem, word};

const EVENTS_PER_PAGE: u32 = 1000;
const RECENT_EVENTS: u32 = 12;

pub async fn daemon(State(api): Shared) -> Reply<api::Daemon> {
    let engine_status = api.engine()?.status.borrow().clone();
    Ok(Json(api::Daemon {
        pid: std::process::id(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        started_at: api.started_at,
        config_error: engine_status.config_error,
        store_error: engine_status.outage.map(|outage| outage.error.clone()),
        hosts_protocol: api::HOSTS_PROTOCOL,
        built_at: dogwatch_config::programs::Build::own().built_at,
        has_keychain: dogwatch_os::desktop::has_keychain(),
        takes_attachments: true,
    }))
}

pub async fn sessions(
    State(api): Shared,
    Extension(scope): Extension<Scope>,
    Query(query): Query<api::ListQuery>,
) -> Reply<Vec<Arc<api::Session>>> {
    let snapshot = api.snapshot()?;
    let is_stopped = |session: &Session| session.status.state == dogwatch_core::State::Stopped;
    // Most listings have no such session, and need not read the config.
    let (window, now) = (std::cell::LazyCell::new(|| api.config().policy().window), Timestamp::now());
    let local = snapshot.sessions.iter().zip(snapshot.views(&api)).filter(|_| scope.has_local());
    let local = local.map(|(it, view)| (view.clone(), is_stopped(it) || it.is_old(|| *window, now)));
    let mut others = api.roster().sessions(&scope);
    others.sort_by(|one, other| (&one.host, &one.name).cmp(&(&other.host, &other.name)));
    let is_old = |it: &api::Session| {
        it.attention == api::Attention::Ended && now.duration_since(it.since).unsigned_abs() > *window
    };
    let others =
        others.into_iter().map(|view| (view.clone(), view.state == api::State::Stopped || is_old(&view)));
    let mut sessions: Vec<_> =
        local.chain(others).filter(|(it, is_past)| query.all || !is_past || it.needs_person).collect();
    sessions.sort_by_key(|(session, is_past)| (!session.needs_person, *is_past));
    Ok(Json(sessions.into_iter().map(|(view, _)| view).collect()))
}

pub async fn session(State(api): Shared, Path(name): Path<String>) -> Reply<api::Session> {
    api.read_named(&name, |_, session| Ok(Json(api.view(&session))))
}

pub async fn why(State(api): Shared, Path(name): Path<String>) -> Reply<api::Why> {
    api.read_named(&name, |reader, session| {
        let next = session.next(&api.config().policy_of(&session));
        let outage = api.outage();
        let recent = reader.recent_events(&session.id, RECENT_EVENTS)?;
        let earlier =
            reader.incidents(&session.id, recent.first().map_or(0, |event| event.seq), RECENT_EVENTS)?;
        Ok(Json(api::Why {
            session: api.view(&session),
            evidence: views::evidence(&session),
            earlier: earlier.into_iter().map(views::event).collect(),
            recent: recent.into_iter().map(views::event).collect(),
            next: api::NextStep::new(outage.as_ref().map_or(next.what, |it| {
                format!("{} To go on, {}", it.detail(), Outage::suggested_action()).into()
            })),
            next_at: next.at.filter(|_| outage.is_none()),
        }))
    })
}

pub async fn inbox(State(api): Shared, Extension(scope): Extension<Scope>) -> Reply<Vec<api::InboxItem>> {
    Ok(Json(api.inbox(&*api.snapshot()?, &*api.jobs()?, &scope)))
}

pub async fn inbox_of(State(api): Shared, Path(name): Path<String>) -> Reply<Vec<api::InboxItem>> {
    api.read_named(&name, |_, session| Ok(Json(crate::inbox::items(&session, &api.config()))))
}

pub async fn messages(
    State(api): Shared,
    Path(name): Path<String>,
    Query(query): Query<api::LedgerQuery>,
) -> Reply<Vec<api::Message>> {
    api.read_named(&name, |reader, session| {
        Ok(Json(match (query.id, query.last) {
            (Some(id), _) => {
                let found = reader.message(&MessageId(id))?.filter(|(owner, _)| *owner == session.id);
                found.iter().map(|(_, message)| views::message(message)).collect()
            }
            (None, Some(last)) => {
                let (newest, total) = reader.last_messages(&session.id, last)?;
                views::end_of_ledger(newest.iter().map(views::message), total)
            }
            (None, None) => reader.messages(&session.id)?.iter().map(views::message).collect(),
        }))
    })
}

pub async fn message(
    State(api): Shared,
    Path(id): Path<String>,
    Query(query): Query<api::MessageQuery>,
) -> Reply<api::Message> {
    let id = MessageId(id);
    let look =
        || Ok(Some(api.stored_message(&id)?).filter(|(_, message)| !query.wait || !message.is_on_its_way()));
    let (session, message) = api.until(look).await?;
    let mut view = views::message(&message);
    if let Some(engine) = api.engine.as_ref().filter(|_| message.is_in_flight()) {
        view.reply = engine.request(|reply| Request::UnsavedText { session, reply }).await?.or(view.reply);
    }
    Ok(Json(view))
}

/// A state that came and went since the request began counts too.
pub async fn wait(
    State(api): Shared,
    Path(name): Path<String>,
    Query(query): Query<api::StateQuery>,
) -> Reply<api::Session> {
    let wanted = states(&query)?;
    let (id, after) = api.read_named(&name, |reader, session| Ok((session.id, reader.last_event()?)))?;
    let mut filter = EventFilter { session: Some(id.clone()), after, since: None };
    let idle = dogwatch_core::State::Idle;
    let look = || {
        api.read_session(&id, |reader, session| {
            let events = reader.events(&filter, u32::MAX)?;
            filter.after = events.last().map_or(filter.after, |event| event.seq);
            let passed =
                |state: &dogwatch_core::State| events.iter().any(|event| event.state() == Some(*state));
            // Whoever has just sent a message means the idleness that comes after its turn.
            let holds = |&state: &dogwatch_core::State| {
                state == session.status.state && (state != idle || !session.has_work_coming())
            };
            Ok(wanted
                .iter()
                .any(|state| holds(state) || (*state != idle && passed(state)))
                .then(|| api.view(&session)))
        })
    };
    api.until(look).await.map(Json)
}

pub fn states(query: &api::StateQuery) -> Result<Vec<dogwatch_core::State>, Problem> {
    let state = |typed| word("state", typed, dogwatch_core::State::ALL, dogwatch_core::State::as_str);
    query.state.split(',').map(state).collect()
}

pub async fn events(State(api): Shared, Query(query): Query<api::EventQuery>) -> Reply<Vec<api::Event>> {
    let session = query.session.map(|name| api.read_named(&name, |_, session| Ok(session.id))).transpose()?;
    let filter = EventFilter { session, after: query.after, since: query.since };
    let look = || {
        let events = api.read_list(|reader| Ok(reader.events(&filter, EVENTS_PER_PAGE)?))?;
        Ok((!query.wait || !events.is_empty()).then_some(events))
    };
    Ok(Json(api.until(look).await?.into_iter().map(views::event).collect()))
}

impl Api {
    pub fn stored_message(&self, id: &MessageId) -> Result<(SessionId, Message), Problem> {
        let found =
            self.read_any(|reader| Ok(reader.map(|reader| reader.message(id)).transpose()?.flatten()))?;
        found.ok_or_else(|| Problem::no_message(&id.0))
    }
}
