//! `events`, and what the commands that wait or follow share.

use std::time::Duration;

use dogwatch_api::{Client, Error, EventQuery, Why};
use jiff::Timestamp;

use crate::arguments::Events;
use crate::client::connection::Connection;
use crate::failure::Outcome;
use crate::output::render;
use crate::output::terminal::{say, say_json_line};

/// `None` if the time ran out.
pub async fn within<T>(limit: Option<Duration>, work: impl Future<Output = T>) -> Option<T> {
    match limit {
        Some(limit) => tokio::time::timeout(limit, work).await.ok(),
        None => Some(work.await),
    }
}

/// `aside` runs for as long as `work` does, and nothing hangs on it.
pub async fn alongside<T>(work: impl Future<Output = T>, aside: impl Future) -> T {
    let aside = async {
        aside.await;
        std::future::pending().await
    };
    tokio::select! {
        done = work => done,
        never = aside => never,
    }
}

/// Returns once something has happened to the session since `why` was read.
pub async fn news_after(connection: &Connection, why: &Why) -> Outcome {
    let after = why.recent.last().map_or(0, |event| event.seq);
    let query = EventQuery { session: Some(why.session.id.clone()), since: None, after, wait: true };
    connection.persist(async |client| client.events(&query).await).await.map(drop)
}

pub async fn events(connection: &Connection, events: Events) -> Outcome {
    let source = Source::open(connection, events.follow).await?;
    let since = events.since.and_then(|span| Timestamp::now().checked_sub(span).ok());
    let session = match &events.session {
        Some(name) => Some(source.ask(async |client| client.session(name).await).await?.id),
        None => None,
    };
    let mut query = EventQuery { session, since, after: 0, wait: events.follow };
    loop {
        let page = source.ask(async |client| client.events(&query).await).await?;
        for event in &page {
            if events.format.json { say_json_line(event) } else { say(&render::event(event)) }
        }
        let Some(last) = page.last() else { return Ok(()) };
        query.after = last.seq;
    }
}

/// Following waits, so it needs the daemon and outlasts its restarts. A plain read does neither.
pub enum Source<'a> {
    Following(&'a Connection),
    Once(Client),
}

impl<'a> Source<'a> {
    pub async fn open(connection: &'a Connection, follow: bool) -> Outcome<Self> {
        if follow {
            connection.live().await.map(|_| Self::Following(connection))
        } else {
            Ok(Self::Once(connection.reader().await))
        }
    }

    pub async fn ask<T>(&self, request: impl AsyncFn(&Client) -> Result<T, Error>) -> Outcome<T> {
        match self {
            Self::Following(connection) => connection.persist(request).await,
            Self::Once(client) => Ok(request(client).await?),
        }
    }
}
