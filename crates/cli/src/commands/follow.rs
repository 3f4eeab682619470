//! `logs` and `events`.

use std::time::Duration;

use dogwatch_api::{Client, Error, EventQuery, LogQuery, Mode, State, Why};
use dogwatch_core::ActionKind;
use jiff::Timestamp;

use crate::arguments::Events;
use crate::client::connection::Connection;
use crate::failure::Outcome;
use crate::output::terminal::{say, say_json_line, warn};
use crate::output::{advice, render};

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

pub async fn logs(connection: &Connection, name: &str, follow: bool) -> Outcome {
    let source = Source::open(connection, follow).await?;
    let session = source.ask(async |client| client.session(name).await).await?;
    if session.conversation.is_none() && session.mode == Mode::Terminal && session.state != State::Starting {
        warn(&format!(
            "{} has no conversation; {} shows its screen",
            session.name,
            advice::sentence(ActionKind::Attach.on(&session.name))
        ));
    }
    let name = &session.id;
    let (mut query, mut is_first) = (LogQuery { wait: follow, ..LogQuery::default() }, true);
    loop {
        let page = source.ask(async |client| client.log(name, &query).await).await?;
        for entry in &page.entries {
            let text = render::log_entry(entry);
            say(if std::mem::take(&mut is_first) { text.trim_start_matches('\n') } else { &text });
        }
        if query.cursor.replace(page.cursor.clone()) == Some(page.cursor) && !follow {
            return Ok(());
        }
    }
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
enum Source<'a> {
    Following(&'a Connection),
    Once(Client),
}

impl<'a> Source<'a> {
    async fn open(connection: &'a Connection, follow: bool) -> Outcome<Self> {
        if follow {
            connection.live().await.map(|_| Self::Following(connection))
        } else {
            Ok(Self::Once(connection.reader().await))
        }
    }

    async fn ask<T>(&self, request: impl AsyncFn(&Client) -> Result<T, Error>) -> Outcome<T> {
        match self {
            Self::Following(connection) => connection.persist(request).await,
            Self::Once(client) => Ok(request(client).await?),
        }
    }
}
