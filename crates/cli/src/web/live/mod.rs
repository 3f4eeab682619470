//! `/live`: the one WebSocket that carries all of a page's traffic, so that one heartbeat speaks for all of it.
//!
//! The page opens numbered channels, each for a [`Topic`]. It sends `{id, open}`, `{id, say}` and `{id, close}`, and
//! gets `{id, news}` and at last `{id, end}`. What it gets are lines of JSON, which can span frames.

mod requests;
mod topics;
mod writer;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Extension, State};
use axum::http::HeaderMap;
use axum::response::Response;
use dogwatch_api::LARGEST_BODY;
use futures_util::{Stream, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, spawn_local};
use tokio::time::timeout;

use self::requests::{Acts, Caller};
use self::topics::Topic;
use super::Server;
use super::channel::Channel;
use super::token::Credential;
use crate::failure::Failure;

const MOST_PAGES: usize = 256;
const MOST_CHANNELS: usize = 64;
/// A phone that has gone to sleep closes nothing, and would keep an agent's terminal at its own size.
const LONGEST_SILENCE: Duration = Duration::from_secs(45);
/// The longest request, and its envelope.
const LARGEST_MESSAGE: usize = LARGEST_BODY + (64 << 10);

pub struct NewPage {
    socket: WebSocket,
    headers: HeaderMap,
    credential: Credential,
}

/// What the topics of one page share.
struct Page {
    site: Arc<Server>,
    caller: Caller,
    acts: Rc<Acts>,
}

#[derive(Deserialize)]
struct FromPage {
    id: u64,
    #[serde(flatten)]
    order: Order,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Order {
    Open(Value),
    Say(Value),
    Close(()),
}

pub async fn upgrade(
    State(site): State<Arc<Server>>,
    Extension(credential): Extension<Credential>,
    headers: HeaderMap,
    request: WebSocketUpgrade,
) -> Response {
    let request = request.max_message_size(LARGEST_MESSAGE).max_frame_size(LARGEST_MESSAGE);
    request
        .protocols(["dogwatch"])
        .on_upgrade(async move |socket| drop(site.pages.send(NewPage { socket, headers, credential }).await))
}

/// Runs in a `LocalSet`, since the futures of commands can't be sent between threads.
pub async fn serve_all(site: Arc<Server>, router: Router, mut pages: mpsc::Receiver<NewPage>) {
    let (acts, mut open) = (Rc::new(Acts::default()), JoinSet::new());
    while let Some(NewPage { socket, headers, credential }) = pages.recv().await {
        while open.try_join_next().is_some() {}
        let page =
            Page { site: site.clone(), caller: Caller::new(router.clone(), &headers), acts: acts.clone() };
        if open.len() < MOST_PAGES {
            open.spawn_local(serve(Rc::new(page), socket, credential));
        }
    }
}

async fn serve(page: Rc<Page>, socket: WebSocket, credential: Credential) {
    let (sink, stream) = socket.split();
    let (outgoing, lines) = mpsc::channel(1);
    let greeting = json!({"hello": page.acts.memory.to_string()});
    tokio::select! {
        _ = writer::write(sink, greeting, lines, &credential) => {}
        () = read(page, stream, outgoing, &credential) => {}
    }
}

async fn read(
    page: Rc<Page>,
    mut stream: impl Stream<Item = Result<Message, axum::Error>> + Unpin,
    outgoing: mpsc::Sender<String>,
    credential: &Credential,
) {
    let mut channels: HashMap<u64, mpsc::Sender<Value>> = HashMap::new();
    while let Ok(Some(Ok(message))) = timeout(LONGEST_SILENCE, stream.next()).await {
        let Message::Text(text) = message else { continue };
        let Ok(FromPage { id, order }) = serde_json::from_str(&text) else { return };
        if !credential.is_valid() {
            return;
        }
        channels.retain(|_, said| !said.is_closed());
        match order {
            Order::Open(topic) => {
                let (said, channel) = Channel::new(id, outgoing.clone());
                let topic = match channels.len() < MOST_CHANNELS {
                    true => serde_json::from_value::<Topic>(topic).map_err(Failure::from),
                    false => Err(Failure::new(format!("a page can wait for {MOST_CHANNELS} things at once"))),
                };
                spawn_local(topics::serve(page.clone(), topic, channel));
                channels.insert(id, said);
            }
            Order::Say(message) => {
                // A topic that has stalled must neither hold up the others nor go on with a gap in its input.
                if channels.get(&id).is_some_and(|said| said.try_send(message).is_err()) {
                    channels.remove(&id);
                }
            }
            // Its topic sees the channel close, and tidies up.
            Order::Close(()) => drop(channels.remove(&id)),
        }
    }
}
