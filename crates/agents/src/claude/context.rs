//! How full Claude's context is. The transcript has the tokens, and only a headless run's frames have the window.

use dogwatch_core::Fact;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::common::json::{clipped, list};

const LONGEST_NAME: usize = 256;
const COUNTS: [&str; 4] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];

/// Of a transcript's record. A compaction's own figure is left unused, since it has no system prompt or tools in it.
pub fn tokens_in(record: &Value) -> Option<Fact> {
    match record["type"].as_str().filter(|_| record["isSidechain"] != true)? {
        "system" if record["subtype"] == "compact_boundary" => Some(Fact::ContextTokens(None)),
        "assistant" => {
            // A request in which the server ran tools has the sum of all its rounds at the top.
            let whole = &record["message"]["usage"];
            let usage =
                list(&whole["iterations"]).iter().rfind(|it| it["type"] == "message").unwrap_or(whole);
            let tokens = COUNTS.iter().filter_map(|name| usage[name].as_u64()).fold(0, u64::saturating_add);
            (tokens > 0).then_some(Fact::ContextTokens(Some(tokens)))
        }
        _ => None,
    }
}

/// A turn's result has the window of each model that was used, by subagents too. Its start names the agent's own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Window {
    model: String,
    tokens: Option<u64>,
}

impl Window {
    pub fn begin_turn(&mut self, init: &Value) {
        if let Some(model) = init["model"].as_str().filter(|model| *model != self.model) {
            *self = Self { model: clipped(model, LONGEST_NAME), tokens: None };
        }
    }

    pub fn end_turn(&mut self, result: &Value) -> Option<Fact> {
        self.tokens = result["modelUsage"][&self.model]["contextWindow"].as_u64().or(self.tokens);
        self.fact()
    }

    pub fn fact(&self) -> Option<Fact> {
        self.tokens.map(Fact::ContextWindow)
    }
}
