//! What travels over a holder's socket.
//!
//! A frame is one kind byte, a big-endian `u32` length and that many bytes. Kind 0 is a JSON message,
//! and kind 1 is raw terminal bytes. Unknown kinds, messages and fields are ignored.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::folder::Size;

pub const VERSION: u32 = 1;
pub const LARGEST_FRAME: usize = 8 << 20;

const HEADER: usize = 5;
const MESSAGE: u8 = 0;
const BYTES: u8 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToHolder {
    /// Opens a daemon's connection. Answered with `Hello`, and then `Appended` as the spool grows.
    Supervise {
        version: u32,
    },
    /// While on, the holder sends the screen: at once, and then whenever it has changed.
    WatchScreen {
        on: bool,
    },
    /// Writes to the agent, unless this id was written before.
    Write {
        id: u64,
        text: String,
        /// The [`Screen::token`] that the writer judged. If it is out of date, nothing is written.
        unless_changed: Option<u64>,
    },
    /// Opens a viewer's connection. Raw bytes then flow both ways.
    View {
        version: u32,
        size: Size,
    },
    Resize {
        size: Size,
    },
    /// Lets a suspended agent go on.
    Continue,
    /// A hook command's only message. Answered with `Noted` once it is in the spool.
    Hook {
        tag: String,
        payload: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromHolder {
    Hello {
        version: u32,
        holder: dogwatch_os::ProcessId,
    },
    /// There is more in the spool.
    Appended,
    Screen(Screen),
    /// This `Write` was not carried out, and no earlier one with its id was. The id stays unused.
    Declined {
        id: u64,
    },
    Noted,
    /// To a viewer: its person suspended the agent.
    Suspended,
    /// To a viewer: the agent has exited.
    Ended,
    /// To a viewer: undo what the bytes so far did to the terminal, since a whole picture follows.
    Repaint,
    /// To a viewer: this agent runs on pipes.
    Headless,
    #[serde(other)]
    Unknown,
}

/// The agent's screen, as a driver needs it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Screen {
    /// Changes with the rows, with any key from a viewer, and with any hook call, status report or write.
    pub token: u64,
    /// The last spool record that was written before this picture was taken.
    pub seq: u64,
    /// A key was pressed so recently that the screen may not show it yet.
    pub typing: bool,
    /// A viewer is attached.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_viewed: bool,
    /// The agent has turned bracketed paste on.
    pub takes_paste: bool,
    pub rows: Vec<Row>,
    /// The cursor's column and row, even while it is hidden. The holders of 0.2.0 don't send it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<(usize, usize)>,
    /// The last spool record from before the newest key of any viewer, or 0 if none has pressed a key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_seq: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row {
    /// Without trailing spaces.
    pub text: String,
    /// The same with a space for each faint character, if it has any. Placeholders are faint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub solid: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Frame<M> {
    Message(M),
    Bytes(Vec<u8>),
}

#[derive(Debug, thiserror::Error)]
#[error("a frame of {0} bytes is over the limit of {LARGEST_FRAME}")]
pub struct FrameTooLarge(pub usize);

pub fn encode_message(message: &impl Serialize) -> Vec<u8> {
    // The protocol's types have only string keys, so this can't fail.
    frame(MESSAGE, &serde_json::to_vec(message).unwrap_or_default())
}

pub fn encode_bytes(bytes: &[u8]) -> Vec<u8> {
    frame(BYTES, bytes)
}

fn frame(kind: u8, body: &[u8]) -> Vec<u8> {
    let length = u32::try_from(body.len()).unwrap_or(u32::MAX);
    [&[kind][..], &length.to_be_bytes(), body].concat()
}

/// Cuts a stream of bytes into frames.
#[derive(Debug, Default)]
pub struct Decoder {
    pending: Vec<u8>,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
    }

    /// The next whole frame, or `None` until more has been pushed.
    pub fn pop<M: DeserializeOwned>(&mut self) -> Result<Option<Frame<M>>, FrameTooLarge> {
        while let Some(&[kind, a, b, c, d]) = self.pending.first_chunk::<HEADER>() {
            let length = u32::from_be_bytes([a, b, c, d]) as usize;
            if length > LARGEST_FRAME {
                return Err(FrameTooLarge(length));
            }
            let Some(body) = self.pending.get(HEADER..HEADER + length) else { break };
            let frame = match kind {
                MESSAGE => serde_json::from_slice(body).ok().map(Frame::Message),
                BYTES => Some(Frame::Bytes(body.to_vec())),
                _ => None,
            };
            self.pending.drain(..HEADER + length);
            if self.pending.is_empty() {
                self.pending = Vec::new();
            }
            if frame.is_some() {
                return Ok(frame);
            }
        }
        Ok(None)
    }
}
