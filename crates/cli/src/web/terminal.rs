//! A session's terminal on a page. To its holder, the page is a viewer like `attach`.

use std::time::Duration;

use dogwatch_api::Stream;
use dogwatch_holder::Mirror;
use dogwatch_holder::folder::Size;
use dogwatch_holder::protocol::{self, Decoder, Frame, FromHolder, ToHolder};
use dogwatch_remote::ssh::{Login, Ssh};
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep_until};

use super::Server;
use super::channel::Channel;
use super::screen::ScreenDiffer;
use crate::commands::remote::Remote;
use crate::commands::screen::Screen;
use crate::failure::{Failure, Outcome};

pub const MOST_TERMINALS: usize = 32;
const BETWEEN_UPDATES: Duration = Duration::from_millis(16);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum FromPage {
    Keys(String),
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

async fn view(channel: &mut Channel, mut holder: impl Stream, mut size: Size) -> Outcome {
    holder.write_all(&protocol::encode_message(&ToHolder::View { version: protocol::VERSION, size })).await?;

    let (mut mirror, mut differ, mut frames) =
        (Mirror::new(size), ScreenDiffer::default(), Decoder::default());
    let (mut paint_at, mut buffer) = (None, vec![0; 64 << 10]);
    loop {
        tokio::select! {
            read = holder.read(&mut buffer) => {
                let Ok(count @ 1..) = read else { return Ok(()) };
                frames.push(&buffer[..count]);
                while let Some(frame) = frames.pop()? {
                    let Some(answer) = apply_frame(frame, &mut mirror, size)? else {
                        return channel.send(&differ.diff(mirror.screen())).await;
                    };
                    holder.write_all(&answer).await?;
                }
                paint_at.get_or_insert(Instant::now() + BETWEEN_UPDATES);
            }
            message = channel.recv() => match message.map(serde_json::from_value).transpose()? {
                Some(FromPage::Keys(keys)) => holder.write_all(&protocol::encode_bytes(keys.as_bytes())).await?,
                Some(FromPage::Size(new)) => {
                    size = new;
                    mirror.resize(size);
                    holder.write_all(&protocol::encode_message(&ToHolder::Resize { size })).await?;
                }
                None => return Ok(()),
            },
            () = sleep_until(paint_at.unwrap_or_else(Instant::now)), if paint_at.is_some() => {
                paint_at = None;
                channel.send(&differ.diff(mirror.screen())).await?;
            }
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
