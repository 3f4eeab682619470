//! Carrying [calls](super::calls) to the server, and its responses and events back.

use std::io;
use std::sync::{Arc, Weak, mpsc};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::{Request, Response};
use ureq::{Agent, Body};

use super::calls::{STREAM, StreamAction};
use super::server::USER;
use crate::common::json::{parse, text};
use crate::relay::{FrameSender, FrameSink, LONGEST_FRAME};

const BEFORE_REOPENING: Duration = Duration::from_millis(200);
/// In a row. A server that can't be followed is of no use, so the run then ends.
const MOST_FAILED_OPENINGS: u32 = 50;

#[derive(Clone)]
struct Http {
    agent: Agent,
    url: String,
    /// What every path begins with.
    root: &'static str,
    password: String,
}

/// Calls have no time limit: whether a silent server is wedged is for the core to say.
pub fn connect(url: String, root: &'static str, password: String, inbox: FrameSink) -> FrameSender {
    let config = Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
    // A kept connection can be closed under a call, which leaves open whether it arrived.
    let http = Http { agent: config.max_idle_connections(0).build().into(), url, root, password };
    let (inbox, stream, (flows, flow)) = (Arc::new(inbox), http.clone(), mpsc::channel());
    // The end of the stream is the end of the connection, so only its thread keeps the inbox.
    let responses = Arc::downgrade(&inbox);
    std::thread::spawn(move || stream.follow_events(&inbox, &flow));
    Box::new(move |frame| {
        if let Ok(flow) = StreamAction::deserialize(&frame["flow"]) {
            let _ = flows.send(flow);
        } else if frame["is_slow"] == true {
            let (http, frame, responses) = (http.clone(), frame.clone(), responses.clone());
            std::thread::spawn(move || http.call(&frame, &responses));
        } else {
            http.call(frame, &responses);
        }
        Ok(())
    })
}

impl Http {
    fn call(&self, frame: &Value, responses: &Weak<FrameSink>) {
        let response = self.request(text(&frame["method"]), text(&frame["path"]), &frame["body"]);
        let response = self.as_frame(&frame["tag"], response);
        responses.upgrade().inspect(|inbox| inbox.frame(response));
    }

    fn request(&self, method: &str, path: &str, body: &Value) -> Result<Response<Body>, ureq::Error> {
        let login = STANDARD.encode(format!("{USER}:{}", self.password));
        let request = Request::builder().method(method).uri(format!("{}{}{path}", self.url, self.root));
        let request = request.header("authorization", format!("Basic {login}"));
        match body {
            Value::Null => self.agent.run(request.body(())?),
            body => {
                self.agent.run(request.header("content-type", "application/json").body(body.to_string())?)
            }
        }
    }

    fn as_frame(&self, tag: &Value, response: Result<Response<Body>, ureq::Error>) -> Value {
        let read = response.and_then(|mut response| {
            let bytes = response.body_mut().with_config().limit(LONGEST_FRAME).read_to_vec()?;
            Ok((response.status().as_u16(), self.redacted(&bytes)))
        });
        let (status, body) = read.unwrap_or_else(|error| (0, error.to_string()));
        let (status, body) = match parse(body.as_bytes()) {
            Some(body) => (status, body),
            None if body.is_empty() => (status, Value::Null),
            // It would pass for an empty list.
            None if (200..300).contains(&status) => (0, json!("a response that is not JSON")),
            None => (status, json!(body)),
        };
        json!({ "tag": tag, "status": status, "body": body })
    }

    /// A tool can still read the password where the system lists the server's environment.
    fn redacted(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(bytes).replace(&self.password, "[redacted]")
    }

    /// Events wait in the socket while the dialect catches up, so none is lost or overtakes what it reads.
    fn follow_events(&self, inbox: &FrameSink, flow: &mpsc::Receiver<StreamAction>) {
        let mut failures = 0;
        while failures < MOST_FAILED_OPENINGS {
            failures += 1;
            match self.request("GET", "/event", &Value::Null) {
                Ok(response) if response.status().is_success() => {
                    inbox.frame(json!({ "tag": STREAM, "status": 200, "body": { "url": self.url } }));
                    if flow.recv() == Ok(StreamAction::Read) {
                        failures = 0;
                        inbox.read_lines(response.into_body().into_reader(), |line| {
                            if let Some(event) = line.strip_prefix(b"data:") {
                                inbox.bytes(self.redacted(event).as_bytes());
                            }
                        });
                    }
                }
                Err(ureq::Error::Io(error)) if error.kind() == io::ErrorKind::ConnectionRefused => return,
                failed => inbox.frame(self.as_frame(&json!(STREAM), failed)),
            }
            std::thread::sleep(BEFORE_REOPENING);
        }
    }
}
