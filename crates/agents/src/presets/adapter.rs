//! Rewrites an agent's frames into those that the protocol would have had it send.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use dogwatch_core::ConversationId;
use dogwatch_os::{Native, Processes};
use serde_json::{Value, json};

use crate::common::json::text;
use crate::records::{jsonl, jsonl_search};
use crate::relay::RelayArgs;

/// Agents write their records a moment after they have answered.
const TO_BE_WRITTEN: Duration = Duration::from_secs(3);
const BETWEEN_LOOKS: Duration = Duration::from_millis(10);
const INTERNAL_ERROR: i64 = -32603;

pub trait Adapter: Send {
    /// The agent has made or loaded the session with this id, which is safe as a file's name.
    fn open(&mut self, _session: &str) {}

    /// For an agent that answers before it has saved the prompt: its record, and the `type` of a prompt's line there.
    fn record_of_prompts(&self) -> Option<(&Path, &'static str)> {
        None
    }

    /// The frames to pass on in its place.
    fn adapt(&mut self, frame: Value) -> Vec<Value>;
}

/// Tells an adapter which session the frames are of, and holds a turn back until its prompt is saved.
pub struct AdaptedStream {
    adapter: Box<dyn Adapter>,
    /// Until the first frame, by which any wrapper has started the agent.
    resumed: Option<ConversationId>,
    /// Set as a prompt is sent, and cleared at the first sign of its turn.
    pub is_prompt_out: Arc<AtomicBool>,
    /// The length of the record before this turn.
    saved_to: u64,
}

impl AdaptedStream {
    pub fn new(adapter: Box<dyn Adapter>, relay_args: &RelayArgs) -> Self {
        Self { adapter, resumed: relay_args.resume.clone(), is_prompt_out: Arc::default(), saved_to: 0 }
    }

    pub fn adapt(&mut self, frame: Value) -> Vec<Value> {
        let resumed = self.resumed.take();
        let session = resumed.as_ref().map(|id| id.0.as_str()).or(frame["result"]["sessionId"].as_str());
        let is_plain =
            |id: &&str| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if let Some(session) = session.filter(is_plain) {
            self.adapter.open(session);
        }
        // Adapters assign to fields, which panics on anything but an object.
        if !frame.is_object() {
            return vec![frame];
        }
        if !is_outside_turn(&frame) && self.is_prompt_out.swap(false, Ordering::SeqCst) {
            self.await_saving();
        }
        let is_response = frame["method"].is_null();
        let frames = self.adapter.adapt(frame);
        if let Some((record, _)) = self.adapter.record_of_prompts().filter(|_| is_response) {
            self.saved_to = jsonl_search::whole_length(record);
        }
        frames
    }

    /// The first sign of a turn is the prompt's receipt, and a crash must not lose a prompt that has one.
    fn await_saving(&self) {
        if let Some((record, kind)) = self.adapter.record_of_prompts() {
            once_written(|| {
                jsonl::any(record, self.saved_to, |line| line["type"] == kind)
                    .ok()
                    .filter(|&is_saved| is_saved)
            });
        }
    }
}

/// Notes of the context's size and the like, which say nothing of a turn.
pub fn is_outside_turn(frame: &Value) -> bool {
    let kind = text(&frame["params"]["update"]["sessionUpdate"]);
    kind.ends_with("_update") && kind != "tool_call_update"
}

/// Tokens in and out.
#[derive(Clone, Copy, Default)]
pub struct Tokens(pub u64, pub u64);

impl Tokens {
    pub fn of(usage: &Value) -> Self {
        Self(count(&usage["inputTokens"]), count(&usage["outputTokens"]))
    }

    pub fn add(&mut self, more: Self) {
        *self = Self(self.0.saturating_add(more.0), self.1.saturating_add(more.1));
    }

    /// Puts them in the response to a prompt, and leaves none. Those of a failed turn so go with the next.
    pub fn move_into(&mut self, response: &mut Value) {
        if let Some(result) = response.get_mut("result").and_then(Value::as_object_mut) {
            let Self(input, output) = std::mem::take(self);
            result.insert("usage".into(), json!({"inputTokens": input, "outputTokens": output}));
        }
    }
}

/// Takes the number after the last `label` out of a tool's result. It differs at every call, and so would hide a loop.
pub fn blank_number(frame: &mut Value, label: &str) {
    let parts = frame.pointer_mut("/params/update/content").and_then(Value::as_array_mut);
    for part in parts.into_iter().flatten() {
        if let Some(Value::String(text)) = part.pointer_mut("/content/text")
            && let Some((before, after)) = text.rsplit_once(label)
        {
            *text = format!(
                "{before}{label}…{}",
                after.trim_start_matches(|letter: char| letter.is_ascii_digit())
            );
        }
    }
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

pub fn stop_reason(frame: &Value) -> Option<&str> {
    frame["result"]["stopReason"].as_str()
}

/// The response as it should have been. `status` is the provider's, or `Null`.
pub fn failure(response: &Value, status: &Value, message: &str) -> Value {
    let error = json!({"code": status.as_i64().unwrap_or(INTERNAL_ERROR), "message": message});
    json!({"id": response["id"], "error": error})
}

/// The folder that `variable` names, or else the one called `usual` in the home folder. A wrapper may have set either,
/// so they are read from the process that this relay has started.
pub fn vendor_home(variable: &str, usual: &str) -> PathBuf {
    let agent = crate::relay::agent_process();
    let folder = |name| {
        let of_agent = agent.as_ref().and_then(|agent| Native.variable(agent.pid, name));
        of_agent.or_else(|| std::env::var(name).ok()).filter(|value| !value.is_empty()).map(PathBuf::from)
    };
    folder(variable)
        .unwrap_or_else(|| folder("HOME").or_else(std::env::home_dir).unwrap_or_default().join(usual))
}

/// What `look` finds in a record, once it is there.
pub fn once_written<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let found = poll();
        if found.is_some() || start.elapsed() > TO_BE_WRITTEN {
            return found;
        }
        std::thread::sleep(BETWEEN_LOOKS);
    }
}
