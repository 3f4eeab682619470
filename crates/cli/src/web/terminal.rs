//! A session's terminal over a WebSocket. To its holder, the page is a viewer like `attach`.
//!
//! The page sends keys as binary messages, and its size as JSON. It gets pictures, and at the end a reason.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Extension, Path, Query, State};
use axum::response::Response;
use dogwatch_api::Stream;
use dogwatch_holder::Mirror;
use dogwatch_holder::folder::Size;
use dogwatch_holder::protocol::{self, Decoder, Frame, FromHolder, ToHolder};
use dogwatch_remote::ssh::{Login, Ssh};
use serde::Serialize;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, interval, sleep_until};

use super::Server;
use super::screen::ScreenDiffer;
use super::token::Credential;
use crate::client::connection::Connection;
use crate::commands::remote::Remote;
use crate::commands::screen::Screen;
use crate::failure::{Failure, Outcome};

const LARGEST_MESSAGE: usize = 1 << 20;
const MOST_TERMINALS: usize = 32;
const BETWEEN_UPDATES: Duration = Duration::from_millis(16);
/// A phone that has gone to sleep closes nothing, and would keep the agent's terminal at its own size.
const BETWEEN_PINGS: Duration = Duration::from_secs(20);

pub struct TerminalRequest {
    socket: WebSocket,
    session: String,
    size: Size,
    credential: Credential,
}

pub async fn upgrade(
    State(site): State<Arc<Server>>,
    Path(session): Path<String>,
    Query(size): Query<Size>,
    Extension(credential): Extension<Credential>,
    request: WebSocketUpgrade,
) -> Response {
    let request = request.max_message_size(LARGEST_MESSAGE).max_frame_size(LARGEST_MESSAGE);
    request.protocols(["dogwatch"]).on_upgrade(async move |socket| {
        drop(site.terminals.send(TerminalRequest { socket, session, size, credential }).await)
    })
}

pub async fn serve_all(connection: Connection, mut wanted: mpsc::Receiver<TerminalRequest>) {
    let connection = std::rc::Rc::new(connection);
    while let Some(TerminalRequest { mut socket, session, size, credential }) = wanted.recv().await {
        let connection = connection.clone();
        tokio::task::spawn_local(async move {
            let ended = match std::rc::Rc::strong_count(&connection) > MOST_TERMINALS + 1 {
                true => Err(Failure::new(format!("{MOST_TERMINALS} terminals are open, which is the limit"))),
                false => serve(&connection, &mut socket, &session, size, &credential).await,
            };
            let why = ended.map_or_else(Failure::into_sentence, |()| "its terminal has closed".to_owned());
            let _ = tell(&mut socket, &json!({"ended": why})).await;
        });
    }
}

async fn serve(
    connection: &Connection,
    socket: &mut WebSocket,
    session: &str,
    size: Size,
    credential: &Credential,
) -> Outcome {
    if let Some((remote, name)) = Remote::of(connection, session) {
        let arguments = ["terminal", "--", name, &size.cols.to_string(), &size.rows.to_string()];
        let opened = Ssh::open(&remote.settings, &arguments, Login::Unattended, |_| ()).await;
        let (_ssh, pipes) = opened.map_err(|why| Failure::new(why.trim_start_matches("dogwatch: ")))?;
        return view(socket, pipes, size, credential).await;
    }
    let screen = Screen::open(connection, session, size).await?;
    let viewed = async { view(socket, screen.connect().await?, size, credential).await }.await;
    screen.close().await.and(viewed)
}

async fn view(
    socket: &mut WebSocket,
    mut holder: impl Stream,
    mut size: Size,
    credential: &Credential,
) -> Outcome {
    holder.write_all(&protocol::encode_message(&ToHolder::View { version: protocol::VERSION, size })).await?;

    let (mut mirror, mut differ, mut frames) =
        (Mirror::new(size), ScreenDiffer::default(), Decoder::default());
    let (mut paint_at, mut pings, mut is_there) = (None, interval(BETWEEN_PINGS), true);
    let mut buffer = vec![0; 64 << 10];
    let check_pass =
        || if credential.is_valid() { Ok(()) } else { Err(Failure::new("the token has been replaced")) };
    loop {
        tokio::select! {
            read = holder.read(&mut buffer) => {
                let Ok(count @ 1..) = read else { return Ok(()) };
                frames.push(&buffer[..count]);
                while let Some(frame) = frames.pop()? {
                    let Some(answer) = apply_frame(frame, &mut mirror, size)? else {
                        return tell(socket, &differ.diff(mirror.screen())).await;
                    };
                    holder.write_all(&answer).await?;
                }
                paint_at.get_or_insert(Instant::now() + BETWEEN_UPDATES);
            }
            message = socket.recv() => match check_pass().map(|()| message)? {
                Some(Ok(Message::Binary(keys))) => holder.write_all(&protocol::encode_bytes(&keys)).await?,
                Some(Ok(Message::Text(text))) => {
                    size = serde_json::from_str(&text)?;
                    mirror.resize(size);
                    holder.write_all(&protocol::encode_message(&ToHolder::Resize { size })).await?;
                }
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => is_there = true,
                Some(Ok(Message::Close(_)) | Err(_)) | None => return Ok(()),
            },
            () = sleep_until(paint_at.unwrap_or_else(Instant::now)), if paint_at.is_some() => {
                paint_at = None;
                check_pass()?;
                tell(socket, &differ.diff(mirror.screen())).await?;
            }
            _ = pings.tick() => match std::mem::take(&mut is_there) {
                true => send(socket, Message::Ping(Default::default())).await?,
                false => return Ok(()),
            },
        }
    }
}

/// What the holder is to get in return, or `None` at the end.
fn apply_frame(frame: Frame<FromHolder>, mirror: &mut Mirror, size: Size) -> Outcome<Option<Vec<u8>>> {
    Ok(Some(match frame {
        Frame::Bytes(output) => {
            let answer = Some(mirror.feed(&output)).filter(|answer| !answer.is_empty());
            answer.map(|answer| protocol::encode_bytes(&answer)).unwrap_or_default()
        }
        Frame::Message(FromHolder::Repaint) => {
            *mirror = Mirror::new(size);
            Vec::new()
        }
        // A page has no shell to return to.
        Frame::Message(FromHolder::Suspended) => protocol::encode_message(&ToHolder::Continue),
        Frame::Message(FromHolder::Headless) => {
            return Err(Failure::new("it is headless, and has no terminal"));
        }
        Frame::Message(FromHolder::Ended) => return Ok(None),
        Frame::Message(_) => Vec::new(),
    }))
}

async fn tell(socket: &mut WebSocket, news: &impl Serialize) -> Outcome {
    send(socket, Message::text(serde_json::to_string(news)?)).await
}

async fn send(socket: &mut WebSocket, message: Message) -> Outcome {
    Ok(tokio::time::timeout(BETWEEN_PINGS, socket.send(message)).await??)
}
