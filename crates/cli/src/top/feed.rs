//! What the dashboard follows.

use std::time::Duration;

use dogwatch_api::{LogQuery, StreamQuery};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::watch;

use super::board::News;
use crate::connection::Connection;
use crate::failure::Outcome;

const BETWEEN_TRIES: Duration = Duration::from_millis(500);

pub async fn follow_board(connection: Connection, tell: UnboundedSender<News>) {
    let query = StreamQuery::default();
    loop {
        if let Ok(mut updates) = connection.persist(async |client| client.stream(&query).await).await {
            while let Ok(Some(update)) = updates.next().await {
                let _ = tell.send(News::Update(update));
            }
        }
        let _ = tell.send(News::Disconnected);
        tokio::time::sleep(BETWEEN_TRIES).await;
    }
}

/// That of whichever session is `wanted`.
pub async fn follow_conversation(
    connection: Connection,
    mut wanted: watch::Receiver<Option<String>>,
    tell: UnboundedSender<News>,
) {
    loop {
        let session = wanted.borrow_and_update().clone();
        let reading = async {
            let Some(session) = session else { return };
            if let Err(failure) = read_on(&connection, &session, &tell).await {
                let _ = tell.send(News::Done(Err(failure)));
            }
        };
        if crate::commands::follow::alongside(wanted.changed(), reading).await.is_err() {
            return;
        }
    }
}

async fn read_on(connection: &Connection, session: &str, tell: &UnboundedSender<News>) -> Outcome {
    let mut query = LogQuery { cursor: None, wait: false };
    loop {
        let page = connection.persist(async |client| client.log(session, &query).await).await?;
        let _ = tell.send(News::Said {
            session: session.to_owned(),
            is_start: !query.wait,
            entries: page.entries,
        });
        query = LogQuery { cursor: Some(page.cursor), wait: true };
    }
}
