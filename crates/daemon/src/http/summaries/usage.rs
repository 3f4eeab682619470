//! `/usage`: tokens and cost for each day and session.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, State};
use dogwatch_api as api;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::http::{Reply, Shared, views};

const DEFAULT_PERIOD: Duration = Duration::from_hours(24 * 7);

pub async fn usage(State(api): Shared, Query(query): Query<api::PeriodQuery>) -> Reply<Vec<api::DailyUsage>> {
    let (only, zone) = (api.chosen(&query)?, TimeZone::system());
    let days = api.read_list_blocking(move |_, reader| {
        let mut days = BTreeMap::new();
        // Whole days, or the first would look like a quiet one.
        let first =
            query.since.unwrap_or_else(|| Timestamp::now() - DEFAULT_PERIOD).to_zoned_datetime(zone.clone());
        reader.usage(first.start_of_day().unwrap_or(first).timestamp(), |used| {
            if only.as_ref().is_none_or(|id| *id == used.id) {
                *days.entry((zone.to_datetime(used.at).date(), used.session)).or_default() += used.usage;
            }
        })?;
        let partial = reader.sessions()?.into_iter().filter(|session| session.has_partial_cost());
        let partial: BTreeSet<String> = partial.map(|session| session.name).collect();
        let row = |((day, session), used)| api::DailyUsage {
            day,
            usage: views::usage(used, partial.contains(&session)),
            session,
        };
        Ok(days.into_iter().map(row).collect())
    });
    Ok(Json(days.await?))
}
