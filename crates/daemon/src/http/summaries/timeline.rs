//! Each session's states over a stretch of time, with its recoveries.

use std::time::Duration;

use axum::Json;
use axum::extract::{Query, State};
use dogwatch_api::{Activity, PeriodQuery, SessionTimeline, Span, SpanState};
use dogwatch_core::{EventKind, Session, Turn};
use dogwatch_store::{Period, Reader, StoredEvent};
use jiff::Timestamp;

use crate::http::{Api, Reply, Shared};
use crate::problem::Problem;

const DEFAULT_PERIOD: Duration = Duration::from_hours(12);
/// For one session. It is more than a screen has pixels for.
const MAX_EVENTS: u32 = 4000;

pub async fn timeline(State(api): Shared, Query(query): Query<PeriodQuery>) -> Reply<Vec<SessionTimeline>> {
    let (only, since) =
        (api.chosen(&query)?, query.since.unwrap_or_else(|| Timestamp::now() - DEFAULT_PERIOD));
    let bands = api.read_list_blocking(move |api, reader| {
        let is_history = |it: &Session| {
            let has_ended = it.status.state == dogwatch_core::State::Stopped
                || (it.is_only_watched() && it.run.is_over());
            has_ended && it.status.since < since
        };
        let mut sessions = reader.sessions()?;
        sessions.retain(|it| only.as_ref().map_or_else(|| !is_history(it), |id| *id == it.id));
        let period = reader.period(since)?;
        sessions.iter().map(|session| band(reader, session, period, api.unknown_since(session))).collect()
    });
    bands.await.map(Json)
}

impl Api {
    /// Without a daemon, nothing says that a run has lasted beyond the last evidence of it.
    pub fn unknown_since(&self, session: &Session) -> Option<Timestamp> {
        if self.engine.is_some() || session.run.is_over() {
            return None;
        }
        let saved_at = if let Turn::Open { saved_at, .. } = *session.turn() { Some(saved_at) } else { None };
        Some(session.status.since).max(saved_at).max(dogwatch_config::downtime::last_up(&self.paths))
    }
}

fn band(
    reader: &Reader,
    session: &Session,
    period: Period,
    unknown_since: Option<Timestamp>,
) -> Result<SessionTimeline, Problem> {
    let events = reader.course(&session.id, period, MAX_EVENTS)?;
    let start =
        events.first().filter(|_| events.len() == MAX_EVENTS as usize).map_or(period.since, |it| it.at);
    let (mut spans, mut recoveries, mut ended_at) = (Vec::<Span>::new(), Vec::new(), None);
    for event in reader.state_at(&session.id, start)?.into_iter().chain(events) {
        let earliest = spans.last().map_or(start, |last| last.from);
        if let Some(from) = event.unknown_since() {
            spans.push(unknown(from.max(earliest)));
        } else if event.kind() == Some(EventKind::Ended) {
            ended_at = Some(event.happened_at());
        } else if let Some(span) = span(&event, ended_at.take_if(|_| event.state().is_some()), earliest) {
            spans.push(span);
        } else if event.recovery().is_some() {
            recoveries.push(Activity { at: event.at, summary: event.summary });
        }
    }
    // The event that began its state may have been pruned.
    if spans.is_empty() {
        let (status, from) = (&session.status, session.status.since.max(start));
        spans.push(Span {
            from,
            state: SpanState::Observed(status.state.into()),
            reason: status.reason.map(Into::into),
        });
    }
    let earliest = spans.last().map_or(start, |last| last.from);
    spans.extend(unknown_since.map(|from| unknown(from.max(earliest))));
    Ok(SessionTimeline { session: session.name.clone(), id: session.id.to_string(), spans, recoveries })
}

fn unknown(from: Timestamp) -> Span {
    Span { from, state: SpanState::Unobserved, reason: None }
}

fn span(event: &StoredEvent, ended_at: Option<Timestamp>, earliest: Timestamp) -> Option<Span> {
    let (state, reason) = (SpanState::Observed(event.state()?.into()), event.text("reason").map(Into::into));
    Some(Span { from: ended_at.unwrap_or(event.at).max(earliest), state, reason })
}
