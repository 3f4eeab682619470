//! The Gemini API, as Gemini CLI uses it.

use std::io;

use serde_json::{Value, json};

use super::api::{self, Api, Call, Failure, INPUT_TOKENS, OUTPUT_TOKENS, fresh_id};
use super::content::{items, names, texts, without};
use super::http::Exchange;
use super::script::Script;
use super::{Request, side};

const CONTEXT_TAGS: [&str; 2] = ["session_context", "hook_context"];
const NUDGE_STARTS: [&str; 2] = ["System: ", "[System: "];

pub(super) fn count_tokens(exchange: &Exchange) -> io::Result<()> {
    exchange.send_json(200, &[], &json!({ "totalTokens": INPUT_TOKENS }))
}

pub(super) fn serve(exchange: &Exchange, script: &Script) -> io::Result<()> {
    let (body, candidate) = (&exchange.body, Candidate { exchange, id: fresh_id("response") });
    if !body["contents"].is_array() {
        return candidate.refuse(Failure::Malformed);
    }
    let request = parse(body);
    let schema = &body["generationConfig"]["responseJsonSchema"];
    let reply = if request.tools.is_empty() { side::reply(schema) } else { script.answer(request) };
    api::send(&candidate, exchange, reply)
}

fn parse(body: &Value) -> Request {
    let tools = names(items(&body["tools"]).flat_map(|group| items(&group["functionDeclarations"])));
    let mut request = Request { tools, ..Request::default() };
    for content in items(&body["contents"]) {
        let parts = &content["parts"];
        if content["role"] == "model" {
            request.model_spoke();
        } else {
            request.user_said(texts(parts).filter_map(own_words));
            let results = items(parts).filter_map(|part| part.get("functionResponse"));
            request.tools_gave(results.map(|result| tool_output(&result["response"])));
        }
    }
    request
}

fn own_words(text: &str) -> Option<&str> {
    without(&CONTEXT_TAGS, text).filter(|text| !NUDGE_STARTS.iter().any(|start| text.starts_with(start)))
}

fn tool_output(response: &Value) -> String {
    let Some(text) = response["output"].as_str().or(response["error"].as_str()) else {
        return response.to_string();
    };
    let text = text.trim_start_matches("<untrusted_context>").trim_end_matches("</untrusted_context>").trim();
    let text = text.rsplit_once("\nProcess Group PGID: ").map_or(text, |(output, _)| output);
    text.strip_prefix("Output: ").unwrap_or(text).trim_end().to_owned()
}

struct Candidate<'a> {
    exchange: &'a Exchange,
    id: String,
}

impl Api for Candidate<'_> {
    fn shell(&self, command: &str) -> Call {
        Call::new("run_shell_command", json!({ "command": command }))
    }

    fn question(&self, question: &str, options: &[String]) -> Call {
        Call::question("ask_user", question, options, ("type", "choice".into()))
    }

    fn begin_text(&self) -> io::Result<()> {
        Ok(())
    }

    fn add_text(&self, words: &str) -> io::Result<()> {
        self.exchange.stream_data(self.envelope(json!([{ "text": words }])))
    }

    fn end_text(&self, whole: &str) -> io::Result<()> {
        self.exchange.stream_data(self.last_envelope(json!([{ "text": "" }])))?;
        self.exchange.send_unless_streamed(&self.last_envelope(json!([{ "text": whole }])))
    }

    fn call(&self, calls: &[Call]) -> io::Result<()> {
        let part =
            |call: &Call| json!({ "functionCall": { "id": call.id, "name": call.tool, "args": call.input } });
        let whole = self.last_envelope(calls.iter().map(part).collect());
        self.exchange.stream_data(&whole)?;
        self.exchange.send_unless_streamed(&whole)
    }

    fn refuse(&self, failure: Failure) -> io::Result<()> {
        let wait = failure.seconds_to_wait();
        let mut details = Vec::from_iter(wait.map(|seconds| {
            json!({ "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": format!("{seconds}s") })
        }));
        let used_up = quota_message(wait.unwrap_or_default());
        // Gemini CLI tells some failures apart by their wording.
        let (code, status, message) = match failure {
            Failure::Malformed => (400, "INVALID_ARGUMENT", "contents: an array is required"),
            Failure::Unauthorized => (401, "UNAUTHENTICATED", "API key not valid"),
            Failure::Forbidden => (403, "PERMISSION_DENIED", "This account is suspended"),
            Failure::OutOfCredit => (429, "RESOURCE_EXHAUSTED", "Your project has exceeded its spending cap"),
            Failure::ServerError => (500, "INTERNAL", "The mock model broke down"),
            Failure::Overloaded => (503, "UNAVAILABLE", "The model is overloaded"),
            Failure::Throttled { .. } => (429, "RESOURCE_EXHAUSTED", "Too many requests"),
            Failure::UsageLimit { .. } => {
                // Not a per-day QuotaFailure, whose message the CLI replaces with one that names no reset.
                details.push(json!({
                    "@type": "type.googleapis.com/google.rpc.ErrorInfo",
                    "reason": "QUOTA_EXHAUSTED",
                    "domain": "cloudcode-pa.googleapis.com",
                }));
                (429, "RESOURCE_EXHAUSTED", used_up.as_str())
            }
        };
        let error = json!({ "code": code, "status": status, "message": message, "details": details });
        self.exchange.send_json(code, &[], &json!({ "error": error }))
    }
}

impl Candidate<'_> {
    fn envelope(&self, parts: Value) -> Value {
        json!({ "responseId": self.id, "candidates": [{ "index": 0, "content": { "role": "model", "parts": parts } }] })
    }

    fn last_envelope(&self, parts: Value) -> Value {
        let mut envelope = self.envelope(parts);
        envelope["candidates"][0]["finishReason"] = "STOP".into();
        envelope["usageMetadata"] = json!({
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        });
        envelope
    }
}

fn quota_message(wait: u64) -> String {
    let (hours, minutes, seconds) = (wait / 3600, wait / 60 % 60, wait % 60);
    format!("You have exhausted your daily quota. Your quota will reset after {hours}h{minutes}m{seconds}s.")
}
