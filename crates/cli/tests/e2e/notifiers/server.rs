//! An HTTP server that answers as it is told, and hands over what it was sent.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::Instant;

use serde_json::Value;

use crate::support::TIMEOUT;

/// In place of a status: the connection is kept open, with no answer.
pub const SILENCE: &str = "";

pub struct Server {
    pub address: SocketAddr,
    requests: mpsc::Receiver<Request>,
}

pub struct Request {
    pub target: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub at: Instant,
}

impl Server {
    pub fn start() -> Self {
        Self::answering(&[])
    }

    /// Each is a status and any headers. After them it accepts everything. A body repeats the target.
    pub fn answering(answers: &'static [&'static str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (heard, requests)) = (listener.local_addr().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let (mut answers, mut unanswered) = (answers.iter().copied(), Vec::new());
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read(&stream) else { continue };
                let (answer, target) = (answers.next().unwrap_or("200 OK"), &request.target);
                if answer == SILENCE {
                    unanswered.push(stream);
                } else {
                    let _ = write!(
                        stream,
                        "HTTP/1.1 {answer}\r\ncontent-length: {}\r\n\r\n{target}",
                        target.len()
                    );
                }
                let _ = heard.send(request);
            }
        });
        Self { address, requests }
    }

    #[track_caller]
    pub fn next(&self) -> Request {
        self.requests.recv_timeout(TIMEOUT).expect("no notification came")
    }
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let fields = head.iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> =
        fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let length = headers.get("content-length").map_or(Ok(0), |length| length.parse()).ok()?;
    let body = serde_json::from_reader(reader.take(length)).unwrap_or_default();
    Some(Request { target: head.first()?.split(' ').nth(1)?.to_owned(), headers, body, at: Instant::now() })
}
