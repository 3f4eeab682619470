//! The Anthropic Messages API.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use super::http::Exchange;
use super::script::Script;
use super::{Gate, Reply, Request};

const INPUT_TOKENS: u32 = 120;
const OUTPUT_TOKENS: u32 = 12;

pub(super) fn count_tokens(exchange: &Exchange) -> io::Result<()> {
    exchange.send_json(200, &[], &json!({ "input_tokens": INPUT_TOKENS }))
}

pub(super) fn messages(exchange: &Exchange, script: &Script) -> io::Result<()> {
    if !exchange.body["messages"].is_array() {
        return refuse(exchange, 400, "messages: an array is required", &[]);
    }
    let request = parse(&exchange.body);
    // Claude Code offers tools in every turn of a conversation, and none when it asks for a title.
    let is_side_request = request.tools.is_empty();
    let reply = if is_side_request { Reply::text(r#"{"title":"A test"}"#) } else { script.answer(request) };
    send(exchange, reply)
}

fn parse(body: &Value) -> Request {
    let tools = items(&body["tools"]).filter_map(|tool| tool["name"].as_str()).map(str::to_owned).collect();
    let mut request = Request { tools, ..Request::default() };
    for message in items(&body["messages"]) {
        let content = &message["content"];
        if message["role"] == "assistant" {
            request.text.clear();
            request.tool_results.clear();
        } else if message["role"] == "user" {
            for text in texts(content).filter_map(without_reminders) {
                request.text = text.to_owned();
                request.history.push(text.to_owned());
            }
            for result in items(content).filter(|block| block["type"] == "tool_result") {
                request.tool_results.push(texts(&result["content"]).collect::<Vec<_>>().join("\n"));
            }
        }
    }
    request
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// Content is either a string or a list of blocks.
fn texts(content: &Value) -> impl Iterator<Item = &str> {
    content.as_str().into_iter().chain(items(content).filter_map(|block| block["text"].as_str()))
}

fn without_reminders(mut text: &str) -> Option<&str> {
    while let Some(reminder) = text.trim_start().strip_prefix("<system-reminder>") {
        text = reminder.split_once("</system-reminder>")?.1.trim_start();
    }
    (!text.is_empty()).then_some(text)
}

fn send(exchange: &Exchange, reply: Reply) -> io::Result<()> {
    let never = Gate::new();
    match reply {
        Reply::Text(text) => say(exchange, &text, None),
        Reply::Gated { first_words, gate, last_words } => {
            say(exchange, &first_words, Some((&gate, &last_words)))
        }
        Reply::Stall => say(exchange, "Well", Some((&never, ""))),
        Reply::Trickle(gate) => trickle(exchange, &gate),
        Reply::Metered { percent, resets_at } => {
            exchange.add_headers(&week_headers(percent, resets_at));
            say(exchange, "metered", None)
        }
        Reply::Hang => exchange.hold_until(&never),
        Reply::Tool { name, input } => call(exchange, &name, input),
        Reply::Bash(command) => call(exchange, "Bash", json!({ "command": command })),
        Reply::Bashes(commands) => {
            call_all(exchange, "Bash", commands.iter().map(|command| json!({ "command": command })))
        }
        Reply::Question { question, options } => call(exchange, "AskUserQuestion", ask(&question, &options)),
        // Claude Code tells some failures apart by their wording.
        Reply::Unauthorized => refuse(exchange, 401, "invalid x-api-key", &[]),
        Reply::OutOfCredit => refuse(exchange, 400, "Your credit balance is too low", &[]),
        Reply::ServerError => refuse(exchange, 500, "The mock model broke down", &[]),
        Reply::Overloaded => refuse(exchange, 529, "Overloaded", &[]),
        Reply::Throttled { retry_after } => {
            refuse(exchange, 429, "Too many requests", &[("retry-after", retry_after.to_string())])
        }
        Reply::UsageLimit { resets_at } => refuse(exchange, 429, "No usage left", &limit_headers(resets_at)),
    }
}

fn say(exchange: &Exchange, words: &str, held_back: Option<(&Gate, &str)>) -> io::Result<()> {
    let text = |kind: &str, text: &str| json!({ "type": kind, "text": text });
    let message = Message::begin(exchange, text("text", ""))?;
    message.stream(text("text_delta", words))?;
    let mut whole = words.to_owned();
    if let Some((gate, last_words)) = held_back {
        exchange.hold_until(gate)?;
        message.stream(text("text_delta", last_words))?;
        whole.push_str(last_words);
    }
    message.end(json!([text("text", &whole)]), "end_turn")
}

fn trickle(exchange: &Exchange, gate: &Gate) -> io::Result<()> {
    let message = Message::begin(exchange, json!({ "type": "text", "text": "" }))?;
    let mut whole = String::new();
    for line in (1..).take_while(|_| !gate.is_open()).map(|number| format!("line {number}\n")) {
        message.stream(json!({ "type": "text_delta", "text": line }))?;
        whole.push_str(&line);
        std::thread::sleep(Duration::from_millis(200));
    }
    message.end(json!([{ "type": "text", "text": whole }]), "end_turn")
}

fn call(exchange: &Exchange, tool: &str, input: Value) -> io::Result<()> {
    call_all(exchange, tool, [input])
}

fn call_all(exchange: &Exchange, tool: &str, inputs: impl IntoIterator<Item = Value>) -> io::Result<()> {
    let empty_call = || json!({ "type": "tool_use", "id": fresh_id("toolu"), "name": tool, "input": {} });
    let (mut block, mut content) = (empty_call(), Vec::new());
    let mut message = Message::begin(exchange, block.clone())?;
    for input in inputs {
        if !content.is_empty() {
            block = empty_call();
            message.next_block(block.clone())?;
        }
        message.stream(json!({ "type": "input_json_delta", "partial_json": input.to_string() }))?;
        block["input"] = input;
        content.push(block.clone());
    }
    message.end(content.into(), "tool_use")
}

fn ask(question: &str, options: &[String]) -> Value {
    let options: Value =
        options.iter().map(|label| json!({ "label": label, "description": label })).collect();
    json!({
        "questions": [{ "question": question, "header": "Question", "options": options, "multiSelect": false }]
    })
}

fn refuse(exchange: &Exchange, status: u16, message: &str, headers: &[(&str, String)]) -> io::Result<()> {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    exchange.send_json(
        status,
        headers,
        &json!({ "type": "error", "error": { "type": kind, "message": message } }),
    )
}

fn limit_headers(resets_at: u64) -> Vec<(&'static str, String)> {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    vec![
        ("retry-after", resets_at.saturating_sub(now).to_string()),
        ("anthropic-ratelimit-unified-representative-claim", "five_hour".into()),
        ("anthropic-ratelimit-unified-status", "rejected".into()),
        ("anthropic-ratelimit-unified-5h-status", "rejected".into()),
        ("anthropic-ratelimit-unified-overage-status", "rejected".into()),
        ("anthropic-ratelimit-unified-5h-utilization", "1".into()),
        ("anthropic-ratelimit-unified-reset", resets_at.to_string()),
        ("anthropic-ratelimit-unified-5h-reset", resets_at.to_string()),
    ]
}

fn week_headers(percent: u8, resets_at: u64) -> Vec<(&'static str, String)> {
    vec![
        ("anthropic-ratelimit-unified-representative-claim", "seven_day".into()),
        ("anthropic-ratelimit-unified-status", "allowed_warning".into()),
        ("anthropic-ratelimit-unified-7d-status", "allowed_warning".into()),
        ("anthropic-ratelimit-unified-7d-utilization", (f64::from(percent) / 100.0).to_string()),
        ("anthropic-ratelimit-unified-7d-surpassed-threshold", "0.75".into()),
        ("anthropic-ratelimit-unified-reset", resets_at.to_string()),
        ("anthropic-ratelimit-unified-7d-reset", resets_at.to_string()),
    ]
}

/// Claude Code merges messages that share an id.
fn fresh_id(prefix: &str) -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("{prefix}_{:024}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// A message: sent as it grows if the client asked for a stream, and whole at the end if not.
struct Message<'a> {
    exchange: &'a Exchange,
    envelope: Value,
    index: usize,
    is_streamed: bool,
}

impl<'a> Message<'a> {
    fn begin(exchange: &'a Exchange, empty_block: Value) -> io::Result<Self> {
        let envelope = json!({
            "type": "message",
            "id": fresh_id("msg"),
            "model": exchange.body["model"],
            "role": "assistant",
            "content": [],
            "stop_reason": null,
            "usage": { "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS },
        });
        let message = Self { exchange, envelope, index: 0, is_streamed: exchange.body["stream"] == true };
        if message.is_streamed {
            exchange.begin_events()?;
        }
        message.event("message_start", json!({ "message": message.envelope }))?;
        message.event("content_block_start", json!({ "index": 0, "content_block": empty_block }))?;
        Ok(message)
    }

    fn stream(&self, delta: Value) -> io::Result<()> {
        self.event("content_block_delta", json!({ "index": self.index, "delta": delta }))
    }

    fn next_block(&mut self, empty_block: Value) -> io::Result<()> {
        self.event("content_block_stop", json!({ "index": self.index }))?;
        self.index += 1;
        self.event("content_block_start", json!({ "index": self.index, "content_block": empty_block }))
    }

    fn end(mut self, content: Value, stop_reason: &str) -> io::Result<()> {
        if !self.is_streamed {
            self.envelope["content"] = content;
            self.envelope["stop_reason"] = stop_reason.into();
            return self.exchange.send_json(200, &[], &self.envelope);
        }
        let usage = &self.envelope["usage"];
        self.event("content_block_stop", json!({ "index": self.index }))?;
        self.event("message_delta", json!({ "delta": { "stop_reason": stop_reason }, "usage": usage }))?;
        self.event("message_stop", json!({}))
    }

    fn event(&self, name: &str, mut fields: Value) -> io::Result<()> {
        fields["type"] = name.into();
        if self.is_streamed { self.exchange.send_event(name, &fields) } else { Ok(()) }
    }
}
