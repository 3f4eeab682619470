//! Just enough HTTP: one request per connection, answered with JSON or server-sent events.

use std::cell::{Cell, OnceCell};
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Gate;
use crate::wait::POLL_INTERVAL;

const MAX_REQUEST_BYTES: u64 = 64 << 20;
const MAX_HEADERS: usize = 100;
/// Of Claude Code, Codex and OpenCode.
const CONVERSATION_HEADERS: [&str; 3] = ["x-claude-code-session-id", "session-id", "x-session-affinity"];

pub(super) type Headers = Vec<(&'static str, String)>;

pub(super) struct Exchange {
    /// Without the query.
    pub(super) path: String,
    /// The bearer token, or else the API key. Empty if there is neither.
    pub(super) credential: String,
    /// Empty if the agent doesn't name it.
    pub(super) conversation: String,
    /// `Null` when it is not JSON.
    pub(super) body: Value,
    extra_headers: OnceCell<String>,
    head_is_sent: Cell<bool>,
    stream: TcpStream,
    shutdown: Gate,
}

impl Exchange {
    pub(super) fn read(stream: TcpStream, shutdown: Gate) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new((&stream).take(MAX_REQUEST_BYTES));
        let Head { path, length, credential, conversation } = read_head(&mut reader)?;
        let mut body = Vec::new();
        reader.take(length).read_to_end(&mut body)?;
        Ok(Self {
            path,
            credential,
            conversation,
            body: serde_json::from_slice(&body).unwrap_or_default(),
            extra_headers: OnceCell::new(),
            head_is_sent: Cell::new(false),
            stream,
            shutdown,
        })
    }

    pub(super) fn send_json(&self, status: u16, headers: &[(&str, String)], body: &Value) -> io::Result<()> {
        let body = body.to_string();
        let headers = header_lines(headers);
        self.send_head(status, "application/json", &format!("{headers}content-length: {}\r\n", body.len()))?;
        self.send(&body)
    }

    pub(super) fn add_headers(&self, headers: &[(&str, String)]) {
        self.extra_headers.get_or_init(|| header_lines(headers));
    }

    /// Sends an event that has its name in its data too, if the client asked for a stream.
    pub(super) fn stream_event(&self, name: &str, mut fields: Value) -> io::Result<()> {
        fields["type"] = name.into();
        self.stream_text(&format!("event: {name}\ndata: {fields}\n\n"))
    }

    /// Sends an event with no name, if the client asked for a stream.
    pub(super) fn stream_data(&self, data: impl Display) -> io::Result<()> {
        self.stream_text(&format!("data: {data}\n\n"))
    }

    pub(super) fn send_unless_streamed(&self, whole: &Value) -> io::Result<()> {
        if self.is_streamed() { Ok(()) } else { self.send_json(200, &[], whole) }
    }

    /// Sends nothing until `gate` opens. Fails if the client hangs up or the server shuts down first.
    pub(super) fn hold_until(&self, gate: &Gate) -> io::Result<()> {
        self.hold_while(|| !gate.is_open())
    }

    pub(super) fn hold_for(&self, pause: Duration) -> io::Result<()> {
        let start = Instant::now();
        self.hold_while(|| start.elapsed() < pause)
    }

    fn hold_while(&self, is_held: impl Fn() -> bool) -> io::Result<()> {
        self.stream.set_read_timeout(Some(POLL_INTERVAL))?;
        while is_held() {
            if self.shutdown.is_open() || self.client_hung_up() {
                return Err(ErrorKind::ConnectionAborted.into());
            }
        }
        Ok(())
    }

    fn is_streamed(&self) -> bool {
        self.body["stream"] == true || self.path.ends_with(":streamGenerateContent")
    }

    fn stream_text(&self, event: &str) -> io::Result<()> {
        if !self.is_streamed() {
            return Ok(());
        }
        if !self.head_is_sent.get() {
            self.send_head(200, "text/event-stream", "")?;
        }
        self.send(event)
    }

    fn client_hung_up(&self) -> bool {
        match (&self.stream).read(&mut [0]) {
            Ok(count) => count == 0,
            Err(error) => !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted),
        }
    }

    fn send_head(&self, status: u16, content_type: &str, header_lines: &str) -> io::Result<()> {
        self.head_is_sent.set(true);
        let extra = self.extra_headers.get().map_or("", String::as_str);
        self.send(&format!(
            "HTTP/1.1 {status} Mock\r\nconnection: close\r\ncontent-type: {content_type}\r\n{extra}{header_lines}\r\n"
        ))
    }

    fn send(&self, text: &str) -> io::Result<()> {
        (&self.stream).write_all(text.as_bytes())
    }
}

fn header_lines(headers: &[(&str, String)]) -> String {
    headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect()
}

struct Head {
    path: String,
    length: u64,
    credential: String,
    conversation: String,
}

fn read_head(reader: &mut impl BufRead) -> io::Result<Head> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;

    let path = request.path.and_then(|target| target.split('?').next()).unwrap_or_default();
    let header = |name: &str| {
        let found = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
        str::from_utf8(found.value).ok()
    };
    let credential = ["authorization", "x-api-key", "x-goog-api-key"].into_iter().find_map(header);
    let conversation = CONVERSATION_HEADERS.into_iter().find_map(header);
    Ok(Head {
        conversation: conversation.unwrap_or_default().to_owned(),
        path: path.to_owned(),
        length: header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0),
        credential: credential.unwrap_or_default().trim_start_matches("Bearer ").to_owned(),
    })
}
