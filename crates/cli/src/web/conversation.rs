//! A session's conversation for a page: its end as it grows, and earlier pages on request.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use dogwatch_api::{Code, LogEntry, LogPage, LogQuery, Speaker};
use serde::{Deserialize, Serialize};

use super::Server;
use super::channel::Channel;
use super::guard::refusal;
use super::markdown::{self, Node};
use crate::failure::Outcome;

const ENTRIES_PER_PAGE: usize = 100;
/// In bytes. A phone is sent no more of one entry.
const LONGEST_ENTRY: usize = 100_000;
/// A reply that streams is sent whole each time.
const BETWEEN_PAGES: Duration = Duration::from_millis(120);

#[derive(Serialize)]
struct Page {
    entries: Vec<Entry>,
    cursor: String,
    earlier: Option<String>,
    partial: Option<Vec<Node>>,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    entry: LogEntry,
    /// In place of an agent's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    markdown: Option<Vec<Node>>,
    is_cut: bool,
}

#[derive(Deserialize)]
pub struct Before {
    before: String,
}

/// From `cursor`, or else from near the end.
pub async fn follow(site: &Server, channel: &mut Channel, session: &str, cursor: Option<String>) -> Outcome {
    let last = cursor.is_none().then_some(ENTRIES_PER_PAGE);
    let mut query = LogQuery { cursor, last, partial: true, ..LogQuery::default() };
    while let Some(page) = channel.while_open(read(site, session, &query)).await {
        let page = page?;
        channel.send(&page).await?;
        query = LogQuery { cursor: Some(page.cursor), wait: true, partial: true, ..LogQuery::default() };
        tokio::time::sleep(BETWEEN_PAGES).await;
    }
    Ok(())
}

pub async fn earlier(
    State(site): State<Arc<Server>>,
    Path(session): Path<String>,
    Query(Before { before }): Query<Before>,
) -> Response {
    let query = LogQuery { before: Some(before), last: Some(ENTRIES_PER_PAGE), ..LogQuery::default() };
    match read(&site, &session, &query).await {
        Ok(page) => Json(page).into_response(),
        Err(why) => refusal(StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable, why.into_sentence()),
    }
}

async fn read(site: &Server, session: &str, query: &LogQuery) -> Outcome<Page> {
    let page = site.ask_daemon(|| site.connection.client.log(session, query)).await;
    let LogPage { entries, cursor, earlier, partial } = page.map_err(Server::explain)?;
    let partial = partial.map(|text| markdown::parse(&text[..text.floor_char_boundary(LONGEST_ENTRY)]));
    Ok(Page { entries: entries.into_iter().map(Entry::from).collect(), cursor, earlier, partial })
}

impl From<LogEntry> for Entry {
    fn from(mut entry: LogEntry) -> Self {
        let is_cut = entry.text.len() > LONGEST_ENTRY;
        entry.text.truncate(entry.text.floor_char_boundary(LONGEST_ENTRY));
        let is_markdown = entry.speaker == Speaker::Agent;
        let markdown = is_markdown.then(|| markdown::parse(&std::mem::take(&mut entry.text)));
        Self { entry, markdown, is_cut }
    }
}
