//! Writing to a page so that it hears something every few seconds, however slow the line or long the news.

use std::time::Duration;

use axum::extract::ws::Message;
use futures_util::{Sink, SinkExt};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use crate::web::token::Credential;

/// `link.js` has the page's side of this.
const BETWEEN_HEARTBEATS: Duration = Duration::from_secs(2);
/// A browser answers these even for a tab whose timers it has stopped.
const BETWEEN_PINGS: Duration = Duration::from_secs(15);
const LONGEST_FRAME: usize = 16 << 10;

/// Returns once the page has gone, or has lost its right to hear more.
pub async fn write(
    mut sink: impl Sink<Message> + Unpin,
    greeting: Value,
    mut lines: mpsc::Receiver<String>,
    credential: &Credential,
) -> Option<()> {
    let (mut line, mut pinged_at) = (greeting.to_string(), Instant::now());
    while credential.is_valid() {
        line.push('\n');
        let mut rest = line.as_str();
        while !rest.is_empty() {
            if pinged_at.elapsed() > BETWEEN_PINGS {
                sink.send(Message::Ping(Default::default())).await.ok()?;
                pinged_at = Instant::now();
            }
            let (frame, after) = rest.split_at(rest.floor_char_boundary(LONGEST_FRAME));
            sink.send(Message::text(frame)).await.ok()?;
            rest = after;
        }
        // An empty line is a heartbeat.
        line = timeout(BETWEEN_HEARTBEATS, lines.recv()).await.unwrap_or(Some(String::new()))?;
    }
    None
}
