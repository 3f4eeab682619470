//! One topic's share of a page's socket.

use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::failure::{Failure, Outcome};

const MOST_UNREAD: usize = 4096;

pub struct Channel {
    id: u64,
    outgoing: mpsc::Sender<String>,
    incoming: mpsc::Receiver<Value>,
}

impl Channel {
    /// With the sender of what the page says. Dropping that closes the channel.
    pub fn new(id: u64, outgoing: mpsc::Sender<String>) -> (mpsc::Sender<Value>, Self) {
        let (said, incoming) = mpsc::channel(MOST_UNREAD);
        (said, Self { id, outgoing, incoming })
    }

    /// Waits while the page is behind.
    pub async fn send(&self, news: &impl Serialize) -> Outcome {
        let line = format!(r#"{{"id":{},"news":{}}}"#, self.id, serde_json::to_string(news)?);
        self.outgoing.send(line).await.map_err(|_| Failure::new("the page has gone"))
    }

    /// `None` once the page has closed the channel, or has gone.
    pub async fn recv(&mut self) -> Option<Value> {
        self.incoming.recv().await
    }

    /// For a topic to which the page says nothing. `None` if the channel closes first.
    pub async fn while_open<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            done = work => Some(done),
            () = async { while self.recv().await.is_some() {} } => None,
        }
    }

    pub async fn end(self, why: &str) {
        let _ = self.outgoing.send(json!({"id": self.id, "end": why}).to_string()).await;
    }
}
