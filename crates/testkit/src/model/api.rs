//! What a [`Reply`] means, apart from how each vendor spells it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, UNIX_EPOCH};
use std::{io, thread};

use serde_json::{Value, json};

use super::http::{Exchange, Headers};
use super::{Gate, Reply};

pub(super) const INPUT_TOKENS: u32 = 120;
pub(super) const OUTPUT_TOKENS: u32 = 12;

const FIRST_WORD: &str = "Well";
const TRICKLE_INTERVAL: Duration = Duration::from_millis(200);

/// One answer in a vendor's wire format: sent as it grows if the client asked for a stream, else whole.
pub(super) trait Api {
    fn shell(&self, command: &str) -> Call;
    fn question(&self, question: &str, options: &[String]) -> Call;
    fn week_headers(&self, _percent: u8, _resets_at: u64) -> Headers {
        Headers::new()
    }

    fn begin_text(&self) -> io::Result<()>;
    fn add_text(&self, words: &str) -> io::Result<()>;
    fn end_text(&self, whole: &str) -> io::Result<()>;
    fn call(&self, calls: &[Call]) -> io::Result<()>;
    fn refuse(&self, failure: Failure) -> io::Result<()>;
}

pub(super) struct Call {
    pub(super) id: String,
    pub(super) tool: String,
    pub(super) input: Value,
}

impl Call {
    pub(super) fn new(tool: &str, input: Value) -> Self {
        Self { id: fresh_id("toolu"), tool: tool.to_owned(), input }
    }

    /// The vendors' tools for asking differ only in their names and in one field of a question.
    pub(super) fn question(tool: &str, question: &str, options: &[String], field: (&str, Value)) -> Self {
        let options: Value =
            options.iter().map(|label| json!({ "label": label, "description": label })).collect();
        let question =
            json!({ "question": question, "header": "Question", "options": options, field.0: field.1 });
        Self::new(tool, json!({ "questions": [question] }))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Failure {
    Malformed,
    Unauthorized,
    Forbidden,
    OutOfCredit,
    ServerError,
    Overloaded,
    Throttled { retry_after: u64 },
    UsageLimit { resets_at: u64 },
}

impl Failure {
    pub(super) fn seconds_to_wait(self) -> Option<u64> {
        match self {
            Self::Throttled { retry_after } => Some(retry_after),
            Self::UsageLimit { resets_at } => Some(resets_at.saturating_sub(now())),
            _ => None,
        }
    }

    pub(super) fn retry_header(self) -> Headers {
        self.seconds_to_wait().map(|seconds| ("retry-after", seconds.to_string())).into_iter().collect()
    }
}

pub(super) fn send(api: &impl Api, exchange: &Exchange, reply: Reply) -> io::Result<()> {
    let begin = |words: &str| api.begin_text().and_then(|()| api.add_text(words));
    let say = |words: &str| begin(words).and_then(|()| api.end_text(words));
    let never = Gate::new();
    match reply {
        Reply::Text(text) => say(&text),
        Reply::Gated { first_words, gate, last_words } => {
            begin(&first_words)?;
            exchange.hold_until(&gate)?;
            api.add_text(&last_words)?;
            api.end_text(&(first_words + &last_words))
        }
        Reply::Trickle(gate) => trickle(api, &gate),
        Reply::Paced { lines, pause, sent } => pace(api, exchange, lines, pause).map(|()| sent.open()),
        Reply::Delayed { pause, reply, sent } => {
            exchange.hold_for(pause)?;
            send(api, exchange, *reply).map(|()| sent.open())
        }
        Reply::Metered { percent, resets_at } => {
            exchange.add_headers(&api.week_headers(percent, resets_at));
            say("metered")
        }
        Reply::Hang => exchange.hold_until(&never),
        Reply::Stall => begin(FIRST_WORD).and_then(|()| exchange.hold_until(&never)),
        Reply::Cut => begin(FIRST_WORD),
        Reply::Tool { name, input } => api.call(&[Call::new(&name, input)]),
        Reply::Bash(command) => api.call(&[api.shell(&command)]),
        Reply::Bashes(commands) => {
            api.call(&commands.iter().map(|command| api.shell(command)).collect::<Vec<_>>())
        }
        Reply::Question { question, options } => api.call(&[api.question(&question, &options)]),
        Reply::Unauthorized => api.refuse(Failure::Unauthorized),
        Reply::KeyRefused(key) => {
            let message = format!("The gateway doesn't know the key {key}");
            let error = json!({ "type": "authentication_error", "code": 401, "message": message });
            exchange.send_json(401, &[], &json!({ "type": "error", "error": error }))
        }
        Reply::Refusal { status, headers, error } => {
            exchange.send_json(status, &headers, &json!({ "type": "error", "error": error }))
        }
        Reply::Forbidden => api.refuse(Failure::Forbidden),
        Reply::OutOfCredit => api.refuse(Failure::OutOfCredit),
        Reply::ServerError => api.refuse(Failure::ServerError),
        Reply::Overloaded => api.refuse(Failure::Overloaded),
        Reply::Throttled { retry_after } => api.refuse(Failure::Throttled { retry_after }),
        Reply::UsageLimit { resets_at } => api.refuse(Failure::UsageLimit { resets_at }),
    }
}

fn trickle(api: &impl Api, gate: &Gate) -> io::Result<()> {
    api.begin_text()?;
    let mut whole = String::new();
    for line in (1..).take_while(|_| !gate.is_open()).map(|number| format!("line {number}\n")) {
        api.add_text(&line)?;
        whole.push_str(&line);
        thread::sleep(TRICKLE_INTERVAL);
    }
    api.end_text(&whole)
}

fn pace(api: &impl Api, exchange: &Exchange, lines: u32, pause: Duration) -> io::Result<()> {
    let mut whole = String::new();
    for line in (1..=lines).map(|number| format!("line {number}\n")) {
        exchange.hold_for(pause)?;
        if whole.is_empty() {
            api.begin_text()?;
        }
        api.add_text(&line)?;
        whole.push_str(&line);
    }
    api.end_text(&whole)
}

/// Agents merge messages that share an id.
pub(super) fn fresh_id(prefix: &str) -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("{prefix}_{:024}", NEXT.fetch_add(1, Ordering::Relaxed))
}

pub(super) fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
