//! The model that a thread was last set to. Flags outrank it at a resume, so they have to follow a `/model`.

use dogwatch_core::ConversationId;
use serde_json::{Value, json};

use super::args::{self, EFFORT};
use super::home::Home;
use crate::common::json::clipped;
use crate::records::jsonl_search;

const LONGEST_NAME: usize = 256;

pub struct Choice {
    pub model: String,
    effort: Option<String>,
}

impl Choice {
    /// From a record of a rollout. Codex writes the first kind at a `/model`, and the second at each turn.
    pub fn in_record(record: &Value) -> Option<Self> {
        let payload = &record["payload"];
        let (settings, effort) = match (record["type"].as_str()?, payload["type"].as_str()) {
            ("event_msg", Some("thread_settings_applied")) => {
                (&payload["thread_settings"], "reasoning_effort")
            }
            ("turn_context", _) => (payload, "effort"),
            _ => return None,
        };
        Some(Self { model: name(&settings["model"])?, effort: name(&settings[effort]) })
    }

    fn last_in(home: &Home, thread: &ConversationId) -> Option<Self> {
        let last = |file| {
            jsonl_search::last(file, u64::MAX, &["thread_settings_applied", "turn_context"], Self::in_record)
        };
        home.rollouts(thread).ok()?.iter().rev().map(AsRef::as_ref).find_map(last)
    }
}

pub fn name(value: &Value) -> Option<String> {
    value.as_str().filter(|name| !name.is_empty()).map(|name| clipped(name, LONGEST_NAME))
}

/// `words` for going on from `thread`. Where they choose no model, Codex restores the thread's by itself.
pub fn args_in_force(words: &[String], home: &Home, thread: &ConversationId) -> Vec<String> {
    let chosen = args::without_model(words).and_then(|rest| Some((rest, Choice::last_in(home, thread)?)));
    let Some((mut words, Choice { model, effort })) = chosen else { return words.to_vec() };
    words.push(format!("--model={model}"));
    words.extend(effort.map(|effort| format!("--config={EFFORT}={}", json!(effort))));
    words
}
