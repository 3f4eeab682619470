//! What the dashboard follows.

use std::time::Duration;

use dogwatch_api::{LogQuery, StreamQuery};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::watch;

use super::model::Event;
use crate::client::connection::Connection;
use crate::failure::Outcome;

const BETWEEN_TRIES: Duration = Duration::from_millis(500);

pub async fn follow_updates(connection: Connection, sender: UnboundedSender<Event>) {
    let query = StreamQuery::default();
    loop {
        if let Ok(mut updates) = connection.persist(async |client| client.stream(&query).await).await {
            while let Ok(Some(update)) = updates.next().await {
                let _ = sender.send(Event::Update(update));
            }
        }
        let _ = sender.send(Event::Disconnected);
        tokio::time::sleep(BETWEEN_TRIES).await;
    }
}

/// Follows the conversation of whichever session is `wanted`.
pub async fn follow_conversation(
    connection: Connection,
    mut wanted: watch::Receiver<Option<String>>,
    sender: UnboundedSender<Event>,
) {
    loop {
        let session = wanted.borrow_and_update().clone();
        let reading = async {
            let Some(session) = session else { return };
            if let Err(failure) = follow_log(&connection, &session, &sender).await {
                let _ = sender.send(Event::Done(Err(failure)));
            }
        };
        if crate::commands::follow::alongside(wanted.changed(), reading).await.is_err() {
            return;
        }
    }
}

async fn follow_log(connection: &Connection, session: &str, sender: &UnboundedSender<Event>) -> Outcome {
    let mut query = LogQuery::default();
    loop {
        let page = connection.persist(async |client| client.log(session, &query).await).await?;
        let _ = sender.send(Event::Log {
            session: session.to_owned(),
            is_start: !query.wait,
            entries: page.entries,
        });
        query = LogQuery { cursor: Some(page.cursor), wait: true, ..LogQuery::default() };
    }
}
