//! What a listing shows of a thread's own rollout: its running tool, and how full its context is.

use dogwatch_core::Fact;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::rollout::Line;
use crate::common::{gist, json};

const MOST_COMMANDS: usize = 8;
const STILL_RUNNING: &str = "Process running with session ID ";

/// A long command returns after some seconds with a number, and the model then waits for that number with other calls.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    /// The newest call's id and gist.
    newest: (String, String),
    /// The number and the gist of each that was left running, the newest first.
    running: Vec<(u64, String)>,
}

impl Commands {
    pub fn follow(&mut self, line: &Line<'_>) -> Option<Fact> {
        match line {
            Line::Call { id, tool, input } => {
                let number = json::parse(input.as_bytes()).and_then(|input| input["session_id"].as_u64());
                let awaited = self.running.iter().find(|(running, _)| Some(*running) == number);
                let gist = awaited.map_or_else(|| gist::of_text(tool, input), |(_, gist)| gist.clone());
                let began = gist::began(id, &gist);
                if let Fact::ToolBegan(tool) = &began {
                    self.newest = (tool.id.clone(), gist);
                }
                Some(began)
            }
            Line::Result { id, text } => {
                let (newest, gist) = std::mem::take(&mut self.newest);
                let mut header = text.lines().take_while(|line| *line != "Output:");
                let number = header.find_map(|line| line.strip_prefix(STILL_RUNNING)?.parse().ok());
                if let Some(number) = number.filter(|_| newest == *id) {
                    self.running.retain(|(running, _)| *running != number);
                    self.running.truncate(MOST_COMMANDS - 1);
                    self.running.insert(0, (number, gist));
                }
                Some(gist::ended(id))
            }
            _ => None,
        }
    }
}

/// After a compaction the last usage is Codex's estimate of what is left.
pub fn context(record: &Value) -> impl Iterator<Item = Fact> + use<> {
    let event = &record["payload"];
    let info = if event["type"] == "token_count" { &event["info"] } else { &Value::Null };
    let tokens = info["last_token_usage"]["total_tokens"].as_u64().filter(|tokens| *tokens > 0);
    let window = info["model_context_window"].as_u64().map(Fact::ContextWindow);
    tokens.map(|tokens| Fact::ContextTokens(Some(tokens))).into_iter().chain(window)
}
