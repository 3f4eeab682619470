//! The OpenAI Responses API, as Codex uses it.

use std::io;

use serde_json::{Value, json};

use super::api::{self, Api, Call, Failure, INPUT_TOKENS, OUTPUT_TOKENS, fresh_id};
use super::content::{items, joined, names, texts, without};
use super::http::{Exchange, Headers};
use super::script::Script;
use super::{Reply, Request, openai, side};

const CONTEXT_TAGS: [&str; 4] = ["environment_context", "turn_aborted", "skill", "subagent_notification"];
const CONTEXT_STARTS: [&str; 2] = ["# AGENTS.md instructions", "Another language model started"];
const POLL_TOOL: &str = "write_stdin";
const LONGEST_POLL_MS: u32 = 300_000;

pub(super) fn serve(exchange: &Exchange, script: &Script) -> io::Result<()> {
    let (body, response) = (&exchange.body, Response { exchange, id: fresh_id("resp") });
    if !body["input"].is_array() {
        return response.refuse(Failure::Malformed);
    }
    let (mut request, running) = parse(body);
    request.conversation.clone_from(&exchange.conversation);
    // Codex hands a slow command back unfinished. Waiting for it makes a shell call last as it does elsewhere.
    if request.text.is_empty() && !running.is_empty() {
        let poll = |id| Call::new(POLL_TOOL, json!({ "session_id": id, "yield_time_ms": LONGEST_POLL_MS }));
        script.note_reply(Reply::tool(POLL_TOOL, Value::Null));
        return response.call(&running.into_iter().map(poll).collect::<Vec<_>>());
    }
    let schema = &body["text"]["format"]["schema"];
    let reply = if request.tools.is_empty() { side::reply(schema) } else { script.answer(request) };
    api::send(&response, exchange, reply)
}

/// Also returns the ids of the commands that are still running.
fn parse(body: &Value) -> (Request, Vec<u64>) {
    let mut request =
        Request { tools: items(&body["tools"]).flat_map(tool_names).collect(), ..Request::default() };
    let mut running = Vec::new();
    for item in items(&body["input"]) {
        if item["role"] == "user" {
            request.user_said(texts(&item["content"]).filter_map(own_words));
        } else if item["type"] == "function_call_output" {
            let result = joined(&item["output"]);
            let (header, output) = result.split_once("\nOutput:\n").unwrap_or(("", &result));
            match running_command(header) {
                Some(id) => running.push(id),
                None => request.tools_gave([output.trim_end().to_owned()]),
            }
        } else if item["role"] == "assistant" || item["type"] == "function_call" {
            running.clear();
            if item["name"] != POLL_TOOL {
                request.model_spoke();
            }
        }
    }
    (request, running)
}

fn tool_names(tool: &Value) -> Vec<String> {
    let Some(name) = tool["name"].as_str() else { return Vec::new() };
    if tool["type"] != "namespace" {
        return vec![name.to_owned()];
    }
    names(items(&tool["tools"])).iter().map(|member| format!("{name}/{member}")).collect()
}

fn own_words(text: &str) -> Option<&str> {
    without(&CONTEXT_TAGS, text).filter(|text| !CONTEXT_STARTS.iter().any(|start| text.starts_with(start)))
}

fn running_command(header: &str) -> Option<u64> {
    header.lines().find_map(|line| line.strip_prefix("Process running with session ID ")?.parse().ok())
}

struct Response<'a> {
    exchange: &'a Exchange,
    id: String,
}

impl Api for Response<'_> {
    fn shell(&self, command: &str) -> Call {
        // A login shell would replace the sandbox's PATH.
        let mut input = json!({ "cmd": command, "login": false });
        // Codex asks the user only when the model wants out of its sandbox, as a real one would from this one.
        if self.is_read_only() {
            input["sandbox_permissions"] = "require_escalated".into();
            input["justification"] = "May I run this?".into();
        }
        Call::new("exec_command", input)
    }

    fn question(&self, question: &str, options: &[String]) -> Call {
        Call::question("message_user/request_user_input", question, options, ("id", "question".into()))
    }

    fn week_headers(&self, percent: u8, resets_at: u64) -> Headers {
        vec![
            ("x-codex-secondary-used-percent", percent.to_string()),
            ("x-codex-secondary-window-minutes", (7 * 24 * 60).to_string()),
            ("x-codex-secondary-reset-at", resets_at.to_string()),
        ]
    }

    fn begin_text(&self) -> io::Result<()> {
        self.begin()?;
        self.item_event("added", 0, &self.message(json!([])))
    }

    fn add_text(&self, words: &str) -> io::Result<()> {
        let delta =
            json!({ "item_id": self.message_id(), "output_index": 0, "content_index": 0, "delta": words });
        self.exchange.stream_event("response.output_text.delta", delta)
    }

    fn end_text(&self, whole: &str) -> io::Result<()> {
        self.end(&[self.message(json!([{ "type": "output_text", "text": whole }]))])
    }

    fn call(&self, calls: &[Call]) -> io::Result<()> {
        self.begin()?;
        self.end(&calls.iter().map(function_call).collect::<Vec<_>>())
    }

    fn refuse(&self, failure: Failure) -> io::Result<()> {
        let (status, mut body) = openai::error(failure);
        let Failure::UsageLimit { resets_at } = failure else {
            return self.exchange.send_json(status, &failure.retry_header(), &body);
        };
        body["error"]["plan_type"] = "plus".into();
        body["error"]["resets_at"] = resets_at.into();
        let headers = [
            ("x-codex-primary-used-percent", 100.to_string()),
            ("x-codex-primary-window-minutes", (5 * 60).to_string()),
            ("x-codex-primary-reset-at", resets_at.to_string()),
        ];
        self.exchange.send_json(status, &headers, &body)
    }
}

impl Response<'_> {
    fn is_read_only(&self) -> bool {
        let turn =
            self.exchange.body["client_metadata"]["x-codex-turn-metadata"].as_str().unwrap_or_default();
        serde_json::from_str(turn).is_ok_and(|turn: Value| turn["sandbox_mode"] == "read-only")
    }

    fn message_id(&self) -> String {
        self.id.replace("resp", "msg")
    }

    fn message(&self, content: Value) -> Value {
        json!({ "type": "message", "id": self.message_id(), "role": "assistant", "content": content })
    }

    fn begin(&self) -> io::Result<()> {
        self.exchange.stream_event("response.created", json!({ "response": { "id": self.id } }))
    }

    fn end(&self, output: &[Value]) -> io::Result<()> {
        for (index, item) in output.iter().enumerate() {
            self.item_event("done", index, item)?;
        }
        let usage = json!({
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        });
        let whole = json!({ "object": "response", "id": self.id, "status": "completed", "output": output, "usage": usage });
        self.exchange.stream_event("response.completed", json!({ "response": whole }))?;
        self.exchange.send_unless_streamed(&whole)
    }

    fn item_event(&self, stage: &str, index: usize, item: &Value) -> io::Result<()> {
        let fields = json!({ "output_index": index, "item": item });
        self.exchange.stream_event(&format!("response.output_item.{stage}"), fields)
    }
}

fn function_call(call: &Call) -> Value {
    let arguments = call.input.to_string();
    let mut item =
        json!({ "type": "function_call", "call_id": call.id, "name": call.tool, "arguments": arguments });
    if let Some((namespace, name)) = call.tool.split_once('/') {
        item["namespace"] = namespace.into();
        item["name"] = name.into();
    }
    item
}

/// Codex asks where a subscriber's requests must go.
pub(super) fn check_account(exchange: &Exchange) -> io::Result<()> {
    // It insists on HTTPS here, and goes on using its provider's own address.
    let account = json!({"id": "made-up", "workspace_backend_origin": "https://127.0.0.1", "account_routing_override": "NO_CONSTRAINT"});
    exchange.send_json(200, &[], &json!({"accounts": [account]}))
}
