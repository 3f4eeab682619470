//! The OpenAI Chat Completions API, as OpenCode, Copilot CLI, Qwen Code and Kimi Code use it.

use std::io;

use serde_json::{Value, json};

use super::api::{self, Api, Call, Failure, INPUT_TOKENS, OUTPUT_TOKENS, fresh_id};
use super::content::{items, joined, names, texts, without};
use super::http::Exchange;
use super::script::Script;
use super::{Request, openai, side};

const CONTEXT_TAGS: &[&str] = &["current_datetime", "system-reminder", "system-update"];
const SHELL_TOOLS: [&str; 4] = ["bash", "Bash", "run_shell_command", "shell"];

pub(super) fn serve(exchange: &Exchange, script: &Script) -> io::Result<()> {
    let (body, completion) = (&exchange.body, Completion { exchange, id: fresh_id("chatcmpl") });
    if !body["messages"].is_array() {
        return completion.refuse(Failure::Malformed);
    }
    let request = Request { conversation: exchange.conversation.clone(), ..parse(body) };
    let schema = &body["response_format"]["json_schema"]["schema"];
    let reply = if request.tools.is_empty() { side::reply(schema) } else { script.answer(request) };
    api::send(&completion, exchange, reply)
}

fn parse(body: &Value) -> Request {
    let tools = names(items(&body["tools"]).map(|tool| &tool["function"]));
    let mut request = Request { tools, ..Request::default() };
    for message in items(&body["messages"]) {
        let content = &message["content"];
        match message["role"].as_str() {
            Some("assistant") => request.model_spoke(),
            Some("user") => request.user_said(texts(content).filter_map(users_own)),
            Some("tool") => request.tools_gave([joined(content).trim_end().to_owned()]),
            _ => {}
        }
    }
    request
}

/// Some releases of Copilot CLI add a reminder at the end.
fn users_own(text: &str) -> Option<&str> {
    without(CONTEXT_TAGS, text.split("\n\n<system_reminder>").next()?)
}

struct Completion<'a> {
    exchange: &'a Exchange,
    id: String,
}

impl Api for Completion<'_> {
    fn shell(&self, command: &str) -> Call {
        let mut tools = items(&self.exchange.body["tools"]).map(|tool| &tool["function"]);
        let tool =
            tools.find(|tool| SHELL_TOOLS.iter().any(|name| tool["name"] == *name)).unwrap_or(&Value::Null);
        let mut input = json!({ "command": command });
        if items(&tool["parameters"]["required"]).any(|name| name == "description") {
            input["description"] = "A test".into();
        }
        Call::new(tool["name"].as_str().unwrap_or(SHELL_TOOLS[0]), input)
    }

    fn question(&self, question: &str, options: &[String]) -> Call {
        Call::question("question", question, options, ("multiple", false.into()))
    }

    fn begin_text(&self) -> io::Result<()> {
        self.stream(json!({ "role": "assistant", "content": "" }))
    }

    fn add_text(&self, words: &str) -> io::Result<()> {
        self.stream(json!({ "content": words }))
    }

    fn end_text(&self, whole: &str) -> io::Result<()> {
        self.end(json!({ "role": "assistant", "content": whole }), "stop")
    }

    fn call(&self, calls: &[Call]) -> io::Result<()> {
        let calls = calls.iter().enumerate().map(|(index, call)| {
            let function = json!({ "name": call.tool, "arguments": call.input.to_string() });
            json!({ "index": index, "id": call.id, "type": "function", "function": function })
        });
        let message = json!({ "role": "assistant", "content": null, "tool_calls": calls.collect::<Value>() });
        self.stream(message.clone())?;
        self.end(message, "tool_calls")
    }

    fn refuse(&self, failure: Failure) -> io::Result<()> {
        let (status, body) = openai::error(failure);
        // OpenCode retries every 429, so this takes the status that gateways give an empty account.
        let status = if matches!(failure, Failure::OutOfCredit) { 402 } else { status };
        let mut headers = failure.retry_header();
        if status >= 500 {
            // No setting shortens OpenCode's own backoff, which takes about a minute.
            headers.push(("retry-after-ms", "100".into()));
        }
        self.exchange.send_json(status, &headers, &body)
    }
}

impl Completion<'_> {
    fn stream(&self, delta: Value) -> io::Result<()> {
        self.exchange.stream_data(self.envelope("chat.completion.chunk", ("delta", delta), None))
    }

    fn end(&self, message: Value, reason: &str) -> io::Result<()> {
        self.exchange.stream_data(self.envelope(
            "chat.completion.chunk",
            ("delta", json!({})),
            Some(reason),
        ))?;
        self.exchange.stream_data("[DONE]")?;
        self.exchange.send_unless_streamed(&self.envelope(
            "chat.completion",
            ("message", message),
            Some(reason),
        ))
    }

    fn envelope(&self, object: &str, (field, content): (&str, Value), finish_reason: Option<&str>) -> Value {
        let usage = json!({
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        });
        json!({
            "id": self.id,
            "object": object,
            "created": api::now(),
            "model": self.exchange.body["model"],
            "choices": [{ "index": 0, field: content, "finish_reason": finish_reason }],
            "usage": finish_reason.and(Some(usage)),
        })
    }
}
