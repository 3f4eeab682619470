//! A session's terminal on a page. To its holder, the page is a viewer like `attach`.

use std::time::Duration;

use dogwatch_api::Stream;
use dogwatch_holder::Mirror;
use dogwatch_holder::folder::Size;
use dogwatch_holder::protocol::{self, Decoder, Frame, FromHolder, ToHolder};
use dogwatch_remote::ssh::{Login, Ssh};
use jiff::Timestamp;
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep_until};

use super::Server;
use super::channel::Channel;
use super::pacing::{DelayMeter, Pacer};
use super::screen::ScreenDiffer;
use crate::commands::remote::Remote;
use crate::commands::screen::Screen;
use crate::failure::{Failure, Outcome};

pub const MOST_TERMINALS: usize = 32;
const BETWEEN_UPDATES: Duration = Duration::from_millis(16);
/// Acknowledges each message of keys, once the holder has been sent them. All other news is a picture.
const TYPED: &str = "typed";

#[derive(Deserialize)]
struct FromPage {
    /// When it was sent, in milliseconds on the page's clock.
    at: i64,
    input: Input,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Input {
    Keys(String),
    /// Up if `rows` is positive, over that cell.
    Wheel {
        rows: i16,
        col: u16,
        row: u16,
    },
    Bottom,
    Size(Size),
}

pub async fn serve(site: &Server, channel: &mut Channel, session: &str, size: Size) -> Outcome {
    let full = |_| Failure::new(format!("{MOST_TERMINALS} terminals are open, which is the limit"));
    let _place = site.terminals.try_acquire().map_err(full)?;
    if let Some((remote, name)) = Remote::of(&site.connection, session) {
        let arguments = ["terminal", "--", name, &size.cols.to_string(), &size.rows.to_string()];
        let opened = Ssh::open(&remote.settings, &arguments, Login::Unattended, |_| ()).await;
        let (_ssh, pipes) = opened.map_err(|why| Failure::new(why.trim_start_matches("dogwatch: ")))?;
        return view(channel, pipes, size).await;
    }
    let screen = Screen::open(&site.connection, session, size).await?;
    let viewed = async { view(channel, screen.connect().await?, size).await }.await;
    screen.close().await.and(viewed)
}

async fn view(channel: &mut Channel, mut holder: impl Stream, size: Size) -> Outcome {
    holder.write_all(&protocol::encode_message(&ToHolder::View { version: protocol::VERSION, size })).await?;

    let (mut mirror, mut differ, mut frames) =
        (Mirror::new(size), ScreenDiffer::default(), Decoder::default());
    let (mut pacer, mut delays, mut held) = (Pacer::default(), DelayMeter::default(), None::<String>);
    let (mut paint_at, mut buffer) = (None, vec![0; 64 << 10]);
    loop {
        let type_at = held.as_ref().map(|keys| pacer.due(keys, Instant::now()));
        tokio::select! {
            read = holder.read(&mut buffer) => {
                let Ok(count @ 1..) = read else { return Ok(()) };
                frames.push(&buffer[..count]);
                while let Some(frame) = frames.pop()? {
                    let Some(answer) = apply_frame(frame, &mut mirror)? else {
                        return channel.send(&differ.diff(&mirror)).await;
                    };
                    holder.write_all(&answer).await?;
                }
                let screen = mirror.screen();
                pacer.note_output((!screen.hide_cursor()).then(|| screen.cursor_position()), Instant::now());
                paint_at.get_or_insert(Instant::now() + BETWEEN_UPDATES);
            }
            message = channel.recv(), if held.is_none() => {
                let Some(FromPage { at, input }) = message.map(serde_json::from_value).transpose()? else {
                    return Ok(());
                };
                let bytes = if let Input::Keys(keys) = &input { keys.len() } else { 0 };
                let is_late = delays.is_late(at, Timestamp::now().as_millisecond(), bytes);
                held = apply_input(input, is_late, &mut mirror, &mut holder).await?;
                paint_at.get_or_insert(Instant::now() + BETWEEN_UPDATES);
            }
            () = until(type_at) => {
                let keys = held.take().unwrap_or_default();
                holder.write_all(&protocol::encode_bytes(keys.as_bytes())).await?;
                pacer.note_written(&keys, Instant::now());
                channel.send(&TYPED).await?;
            }
            () = until(paint_at) => {
                paint_at = None;
                channel.send(&differ.diff(&mirror)).await?;
            }
        }
    }
}

async fn until(time: Option<Instant>) {
    match time {
        Some(time) if time <= Instant::now() => {}
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}

/// Returns any keys, which have to wait for their turn.
async fn apply_input(
    input: Input,
    is_late: bool,
    mirror: &mut Mirror,
    holder: &mut impl Stream,
) -> Outcome<Option<String>> {
    match input {
        Input::Keys(_) if is_late => return Err(Failure::new("keys arrived seconds late, and were dropped")),
        Input::Keys(keys) => {
            mirror.scroll_to_bottom();
            return Ok(Some(keys));
        }
        Input::Wheel { .. } if is_late => {}
        Input::Wheel { rows, col, row } => {
            let reports = mirror.turn_wheel(rows, col, row);
            if !reports.is_empty() {
                holder.write_all(&protocol::encode_bytes(&reports)).await?;
            }
        }
        Input::Bottom => mirror.scroll_to_bottom(),
        Input::Size(size) => {
            mirror.resize(size);
            holder.write_all(&protocol::encode_message(&ToHolder::Resize { size })).await?;
        }
    }
    Ok(None)
}

/// What the holder is to get in return, or `None` at the end.
fn apply_frame(frame: Frame<FromHolder>, mirror: &mut Mirror) -> Outcome<Option<Vec<u8>>> {
    Ok(Some(match frame {
        Frame::Bytes(output) => {
            let answer = Some(mirror.feed(&output)).filter(|answer| !answer.is_empty());
            answer.map(|answer| protocol::encode_bytes(&answer)).unwrap_or_default()
        }
        Frame::Message(FromHolder::Repaint) => {
            mirror.start_over();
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
