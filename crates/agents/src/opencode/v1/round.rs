//! One request to the model, which OpenCode stores as one message, with the tools that it called.

use std::collections::BTreeMap;

use dogwatch_core::ToolCall;
use serde_json::Value;

use crate::common::json::{clipped, text};
use crate::common::tool_calls::{Call, without_saved_copy};
use crate::opencode::edits;
use crate::opencode::size_limits::{self, Recent};
use crate::opencode::usage::{keep_usage, tell_of_context};
use crate::relay::Out;
use crate::relay::journal::JournalEntry;
use crate::relay::wire::FromRelay;

const LONGEST_TEXT: usize = 1 << 20;
const MOST_TEXTS: usize = 32;
/// After this many cut streams in a row, to stream no further than they did is no progress.
const TOLERATED_CUTS: u32 = 2;

#[derive(Default)]
pub struct Round {
    pub id: String,
    is_summary: bool,
    /// Its turn has no prompt, and no model has spoken in it, so a tool in it is a person's shell command.
    is_unasked: bool,
    /// By the ids of their parts, which sort by age. A text that has been kept is `None`.
    texts: BTreeMap<String, Option<String>>,
    called: Recent,
    running: Recent,
    has_failed_tool: bool,
    streamed: usize,
    cuts: CutStreams,
    early_completion: Option<Value>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Outcome {
    #[default]
    Unfinished,
    Answer,
    /// Of the conversation, to make room.
    Summary,
    /// A refused permission is one, and ends the turn.
    FailedTool,
}

/// Rounds in a row whose stream was cut. OpenCode makes the same request again at once, for ever.
#[derive(Clone, Copy, Default)]
pub struct CutStreams {
    count: u32,
    longest: usize,
}

impl Round {
    pub fn begin(id: &str, info: &Value, cuts: CutStreams, is_unasked: bool, out: &mut Out) -> Self {
        out.say(FromRelay::Request);
        Self { id: id.to_owned(), is_summary: info["summary"] == true, is_unasked, cuts, ..Self::default() }
    }

    /// A summary or a shell command, which alone make no turn.
    pub fn is_outside_turn(&self) -> bool {
        self.is_summary || (self.is_unasked && !self.called.is_empty())
    }

    pub fn runs_tool(&self) -> bool {
        !self.running.is_empty()
    }

    /// A person's shell command is completed just before its output is stored.
    pub fn defers_completion(&mut self, completion: &Value) -> bool {
        let is_early = self.runs_tool() && completion["finish"].is_null() && completion["error"].is_null();
        self.early_completion = is_early.then(|| completion.clone());
        is_early
    }

    pub fn take_completion(&mut self) -> Option<Value> {
        self.early_completion.take_if(|_| self.running.is_empty())
    }

    pub fn handle_part(&mut self, part: &Value, out: &mut Out) {
        let Some(id) = size_limits::id(&part["id"]) else { return };
        match text(&part["type"]) {
            "text" if !self.is_summary && (self.texts.len() < MOST_TEXTS || self.texts.contains_key(id)) => {
                if let Some(unkept) = self.texts.entry(id.to_owned()).or_insert(Some(String::new())) {
                    *unkept = clipped(text(&part["text"]), LONGEST_TEXT);
                }
            }
            "tool" => self.handle_tool(id, part, out),
            "step-start" => self.is_unasked = false,
            _ => {}
        }
    }

    /// Reasoning is progress too, but no part of the reply.
    pub fn handle_delta(&mut self, delta: &Value, out: &mut Out) {
        let words = text(&delta["delta"]);
        self.streamed = self.streamed.saturating_add(words.len());
        let is_reply = self.texts.contains_key(text(&delta["partID"]));
        self.note_output(if is_reply { words } else { "" }, out);
    }

    pub fn complete(mut self, info: &Value, out: &mut Out) -> (Outcome, CutStreams) {
        let is_unfinished = info["finish"].is_null();
        if self.called.is_empty() && (is_cut(info) || (is_unfinished && self.cuts.count > 0)) {
            let CutStreams { count, longest } = self.cuts;
            let cuts = CutStreams { count: count.saturating_add(1), longest: longest.max(self.streamed) };
            keep_usage(info, out);
            return (Outcome::Unfinished, cuts);
        }
        self.keep_reply(out);
        keep_usage(info, out);
        if !self.is_summary {
            tell_of_context(info, out);
        } else if !is_unfinished && !info["error"].is_object() {
            out.say(FromRelay::ContextTokens { tokens: None });
        }
        if !is_unfinished {
            out.say(FromRelay::Step);
        }
        let outcome = match ends_turn(info) {
            true if self.is_summary => Outcome::Summary,
            true => Outcome::Answer,
            false if self.has_failed_tool => Outcome::FailedTool,
            // A shell command of the person's, which no model was asked about.
            false if is_unfinished && !self.called.is_empty() => Outcome::Answer,
            false => Outcome::Unfinished,
        };
        (outcome, CutStreams::default())
    }

    fn handle_tool(&mut self, id: &str, part: &Value, out: &mut Out) {
        let state = &part["state"];
        let result = match text(&state["status"]) {
            "running" => None,
            "completed" => Some(&state["output"]),
            // Otherwise the stream was cut in the middle of the call, and nothing ran.
            "error" if self.called.contains(id) || state["metadata"]["interrupted"] != true => {
                Some(&state["error"])
            }
            _ => return self.note_output("", out),
        };
        if self.called.insert(id) {
            self.cuts = CutStreams::default();
            self.running.insert(id);
            if !self.is_unasked {
                self.keep_reply(out);
                out.keep(JournalEntry::Tool { command: command(part), call: Some(id.to_owned()) });
                out.say(FromRelay::Step);
            }
        }
        match result {
            None => self.note_output("", out),
            Some(result) if self.running.contains(id) => {
                self.running.remove(id);
                self.has_failed_tool |= state["status"] == "error";
                if !self.is_unasked {
                    out.say(FromRelay::ToolReturned { call: returned(part, None) });
                }
                let patch = edits::patch_of_call(text(&part["tool"]), &state["input"], &state["metadata"]);
                let text = clipped(text(result), LONGEST_TEXT);
                out.keep(match self.is_unasked {
                    true => JournalEntry::Shell { command: command(part), output: text },
                    false => JournalEntry::ToolResult {
                        text,
                        others_run: !self.running.is_empty(),
                        call: Some(id.to_owned()),
                        failed: state["status"] == "error" || edits::has_bad_exit(&state["metadata"]),
                        patch,
                    },
                });
                out.say(FromRelay::Step);
            }
            Some(_) => {}
        }
    }

    fn note_output(&self, text: &str, out: &mut Out) {
        if self.cuts.count <= TOLERATED_CUTS || self.streamed > self.cuts.longest {
            out.say(FromRelay::Output { text: clipped(text, LONGEST_TEXT) });
        }
    }

    fn keep_reply(&mut self, out: &mut Out) {
        let unkept = self.texts.values_mut().filter_map(|text| text.take_if(|text| !text.trim().is_empty()));
        let text = unkept.collect::<Vec<_>>().join("\n\n");
        if !text.is_empty() {
            out.keep(JournalEntry::Reply { text });
        }
    }
}

/// The provider's stream ended with no reason given.
pub fn is_cut(info: &Value) -> bool {
    info["finish"] == "unknown"
}

pub fn ends_turn(info: &Value) -> bool {
    info["error"].is_object() || !matches!(text(&info["finish"]), "" | "tool-calls" | "unknown")
}

/// Of a tool's part that is complete, or has failed.
pub fn returned(part: &Value, subagent: Option<&str>) -> ToolCall {
    let state = &part["state"];
    let output = without_saved_copy(text(&state["output"]), "/tool-output/");
    Call::of_json(&command(part), &state["input"]).returned(subagent, output.chain([text(&state["error"])]))
}

fn command(part: &Value) -> String {
    let input = &part["state"]["input"];
    let input = input["command"].as_str().map_or_else(|| input.to_string(), str::to_owned);
    clipped(&format!("{}: {input}", text(&part["tool"])), LONGEST_TEXT)
}
