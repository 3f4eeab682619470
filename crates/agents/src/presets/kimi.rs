//! Kimi Code ends a failed turn as if all were well, tells no tokens, and cuts the command that it asks about.
//!
//! The first two are in its record. The whole command is in the text of the call's earlier updates.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::adapter::{Adapter, Tokens, count, failure, once_written, stop_reason, vendor_home};
use crate::common::json::{self, text};
use crate::records::{jsonl, jsonl_search};

const MOST_CALLS: usize = 64;
const UNEXPLAINED: &str =
    "Kimi ended the turn without a reply, as it does after an error, and its record doesn't say why";

#[derive(Default)]
pub struct Kimi {
    session: String,
    record: Option<PathBuf>,
    read_to: u64,
    /// The last prompt that has been read has no end yet. Any other end is of a turn from an earlier run.
    is_in_turn: bool,
    unreported: Tokens,
    /// The newest calls, each with its id, kind and input as far as they are known.
    calls: VecDeque<Value>,
    ends_in_words: bool,
}

impl Adapter for Kimi {
    fn open(&mut self, session: &str) {
        session.clone_into(&mut self.session);
        self.record = self.find_record();
        self.read_to = self.record.as_deref().map_or(0, jsonl_search::whole_length);
    }

    fn record_of_prompts(&self) -> Option<(&Path, &'static str)> {
        Some((self.record.as_deref()?, "turn.prompt"))
    }

    fn adapt(&mut self, mut frame: Value) -> Vec<Value> {
        match text(&frame["params"]["update"]["sessionUpdate"]) {
            "agent_message_chunk" => self.ends_in_words = true,
            "tool_call" | "tool_call_update" => self.note_call(&frame["params"]["update"]),
            _ => {}
        }
        if let Some(call) = frame.pointer_mut("/params/toolCall") {
            self.complete(call);
        }
        // Its only error for a prompt is about the login, and that turn has an end in the record too.
        let is_end = stop_reason(&frame).is_some() || frame["error"]["code"] == crate::acp::NEEDS_LOGIN;
        vec![if is_end { self.end_turn(frame) } else { frame }]
    }
}

impl Kimi {
    fn note_call(&mut self, update: &Value) {
        self.ends_in_words = false;
        if update["sessionUpdate"] == "tool_call" {
            self.calls.truncate(MOST_CALLS - 1);
            self.calls.push_front(json!({"toolCallId": update["toolCallId"], "kind": update["kind"]}));
        }
        let input = json::parse(text(&update["content"][0]["content"]["text"]).as_bytes());
        let call = self.calls.iter_mut().find(|call| call["toolCallId"] == update["toolCallId"]);
        // Once it has ended, the text is its output.
        let has_ended = matches!(text(&update["status"]), "completed" | "failed");
        if let Some((call, input)) = call.zip(input.filter(|input| input.is_object() && !has_ended)) {
            call["rawInput"] = input;
        }
    }

    fn complete(&self, asked: &mut Value) {
        let known = self.calls.iter().find(|call| call["toolCallId"] == asked["toolCallId"]);
        let Some(known) = known.filter(|call| call["rawInput"].is_object() && asked.is_object()) else {
            return;
        };
        asked["kind"] = known["kind"].clone();
        asked["rawInput"] = known["rawInput"].clone();
        if known["kind"] == "execute" && known["rawInput"]["command"].is_string() {
            // It is only the cut command, which would pass for the reason.
            asked["content"] = json!([]);
        }
    }

    fn end_turn(&mut self, mut response: Value) -> Value {
        self.record = self.record.take().or_else(|| self.find_record());
        let end = self.record.is_some().then(|| once_written(|| self.read_new())).flatten();
        let has_replied = std::mem::take(&mut self.ends_in_words);
        match (end, stop_reason(&response)) {
            (Some(end), Some("end_turn")) if end["reason"] == "failed" => {
                let error = &end["error"];
                failure(
                    &response,
                    &error["details"]["statusCode"],
                    error["message"].as_str().unwrap_or(UNEXPLAINED),
                )
            }
            (None, Some("end_turn")) if !has_replied => failure(&response, &Value::Null, UNEXPLAINED),
            _ => {
                self.unreported.move_into(&mut response);
                response
            }
        }
    }

    /// Returns the last end of a turn among the new lines, once it has read them all.
    fn read_new(&mut self) -> Option<Value> {
        let (unreported, is_in_turn, mut end) = (&mut self.unreported, &mut self.is_in_turn, None);
        let read = jsonl::read(self.record.as_deref()?, self.read_to, u64::MAX, |line| {
            let line = line.unwrap_or_default();
            match text(&line["type"]) {
                "turn.prompt" => (*is_in_turn, end) = (true, None),
                "turn.ended" if std::mem::take(is_in_turn) => end = Some(line),
                "usage.record" => {
                    let inputs = ["inputOther", "inputCacheRead", "inputCacheCreation"];
                    let input = inputs
                        .map(|name| count(&line["usage"][name]))
                        .into_iter()
                        .fold(0, u64::saturating_add);
                    unreported.add(Tokens(input, count(&line["usage"]["output"])));
                }
                _ => {}
            }
        });
        self.read_to = read.ok()?;
        end
    }

    /// It is under a folder for the working directory, whose name Kimi chooses.
    fn find_record(&self) -> Option<PathBuf> {
        let folders = vendor_home("KIMI_CODE_HOME", ".kimi-code").join("sessions").read_dir().ok()?;
        let mut sessions = folders.flatten().map(|folder| folder.path().join(&self.session));
        let session = sessions.find(|session| !self.session.is_empty() && session.is_dir())?;
        Some(session.join("agents/main/wire.jsonl"))
    }
}
