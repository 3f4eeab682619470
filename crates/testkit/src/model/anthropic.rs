//! The Anthropic Messages API, as Claude Code uses it.

use std::io;

use serde_json::{Value, json};

use super::api::{self, Api, Call, Failure, INPUT_TOKENS, OUTPUT_TOKENS, fresh_id};
use super::content::{items, joined, names, texts, without};
use super::http::{Exchange, Headers};
use super::script::Script;
use super::{Reply, Request};

pub(super) fn count_tokens(exchange: &Exchange) -> io::Result<()> {
    exchange.send_json(200, &[], &json!({ "input_tokens": INPUT_TOKENS }))
}

pub(super) fn serve(exchange: &Exchange, script: &Script) -> io::Result<()> {
    let message = Message { exchange, id: fresh_id("msg") };
    if !exchange.body["messages"].is_array() {
        return message.refuse(Failure::Malformed);
    }
    let request = Request { conversation: exchange.conversation.clone(), ..parse(&exchange.body) };
    // Claude Code offers tools in every turn of a conversation, and none when it asks for a title.
    let is_side_request = request.tools.is_empty();
    let reply = if is_side_request { Reply::text(r#"{"title":"A test"}"#) } else { script.answer(request) };
    api::send(&message, exchange, reply)
}

fn parse(body: &Value) -> Request {
    let mut request = Request { tools: names(items(&body["tools"])), ..Request::default() };
    for message in items(&body["messages"]) {
        let content = &message["content"];
        if message["role"] == "assistant" {
            request.model_spoke();
        } else if message["role"] == "user" {
            let results = items(content).filter(|block| block["type"] == "tool_result");
            request.tools_gave(results.map(|result| joined(&result["content"])));
            request.user_said(texts(content).filter_map(|text| without(&["system-reminder"], text)));
        }
    }
    request
}

struct Message<'a> {
    exchange: &'a Exchange,
    id: String,
}

impl Api for Message<'_> {
    fn shell(&self, command: &str) -> Call {
        Call::new("Bash", json!({ "command": command }))
    }

    fn question(&self, question: &str, options: &[String]) -> Call {
        Call::question("AskUserQuestion", question, options, ("multiSelect", false.into()))
    }

    fn week_headers(&self, percent: u8, resets_at: u64) -> Headers {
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

    fn begin_text(&self) -> io::Result<()> {
        self.begin()?;
        self.event(
            "content_block_start",
            json!({ "index": 0, "content_block": { "type": "text", "text": "" } }),
        )
    }

    fn add_text(&self, words: &str) -> io::Result<()> {
        self.event(
            "content_block_delta",
            json!({ "index": 0, "delta": { "type": "text_delta", "text": words } }),
        )
    }

    fn end_text(&self, whole: &str) -> io::Result<()> {
        self.event("content_block_stop", json!({ "index": 0 }))?;
        self.end(json!([{ "type": "text", "text": whole }]), "end_turn")
    }

    fn call(&self, calls: &[Call]) -> io::Result<()> {
        let block = |call: &Call, input: &Value| json!({ "type": "tool_use", "id": call.id, "name": call.tool, "input": input });
        self.begin()?;
        for (index, call) in calls.iter().enumerate() {
            let delta = json!({ "type": "input_json_delta", "partial_json": call.input.to_string() });
            self.event(
                "content_block_start",
                json!({ "index": index, "content_block": block(call, &json!({})) }),
            )?;
            self.event("content_block_delta", json!({ "index": index, "delta": delta }))?;
            self.event("content_block_stop", json!({ "index": index }))?;
        }
        self.end(calls.iter().map(|call| block(call, &call.input)).collect(), "tool_use")
    }

    fn refuse(&self, failure: Failure) -> io::Result<()> {
        let mut headers = failure.retry_header();
        // Claude Code tells some failures apart by their wording.
        let (status, kind, message) = match failure {
            Failure::Malformed => (400, "invalid_request_error", "messages: an array is required"),
            Failure::Unauthorized => (401, "authentication_error", "invalid x-api-key"),
            Failure::Forbidden => (403, "permission_error", "This account is suspended"),
            Failure::OutOfCredit => (400, "invalid_request_error", "Your credit balance is too low"),
            Failure::ServerError => (500, "api_error", "The mock model broke down"),
            Failure::Overloaded => (529, "overloaded_error", "Overloaded"),
            Failure::Throttled { .. } => (429, "rate_limit_error", "Too many requests"),
            Failure::UsageLimit { resets_at } => {
                headers.extend(limit_headers(resets_at));
                (429, "rate_limit_error", "No usage left")
            }
        };
        let body = json!({ "type": "error", "error": { "type": kind, "message": message } });
        self.exchange.send_json(status, &headers, &body)
    }
}

impl Message<'_> {
    fn envelope(&self, content: Value, stop_reason: Option<&str>) -> Value {
        json!({
            "type": "message",
            "id": self.id,
            "model": self.exchange.body["model"],
            "role": "assistant",
            "content": content,
            "stop_reason": stop_reason,
            "usage": { "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS },
        })
    }

    fn begin(&self) -> io::Result<()> {
        self.event("message_start", json!({ "message": self.envelope(json!([]), None) }))
    }

    fn end(&self, content: Value, stop_reason: &str) -> io::Result<()> {
        let whole = self.envelope(content, Some(stop_reason));
        self.event(
            "message_delta",
            json!({ "delta": { "stop_reason": stop_reason }, "usage": whole["usage"] }),
        )?;
        self.event("message_stop", json!({}))?;
        self.exchange.send_unless_streamed(&whole)
    }

    fn event(&self, name: &str, fields: Value) -> io::Result<()> {
        self.exchange.stream_event(name, fields)
    }
}

fn limit_headers(resets_at: u64) -> Headers {
    vec![
        ("anthropic-ratelimit-unified-representative-claim", "five_hour".into()),
        ("anthropic-ratelimit-unified-status", "rejected".into()),
        ("anthropic-ratelimit-unified-5h-status", "rejected".into()),
        ("anthropic-ratelimit-unified-overage-status", "rejected".into()),
        ("anthropic-ratelimit-unified-5h-utilization", "1".into()),
        ("anthropic-ratelimit-unified-reset", resets_at.to_string()),
        ("anthropic-ratelimit-unified-5h-reset", resets_at.to_string()),
    ]
}
