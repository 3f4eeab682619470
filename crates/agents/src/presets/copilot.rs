//! Copilot CLI tells of a failure as if the model had said it, and its tokens as a running total.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::adapter::{
    Adapter, Tokens, blank_number, failure, is_outside_turn, once_written, stop_reason, vendor_home,
};
use crate::common::json::text;
use crate::records::jsonl_search;

const ERROR_MARK: &str = "Error: ";

#[derive(Default)]
pub struct Copilot {
    record: PathBuf,
    /// A piece of a reply that is an error, if the turn ends with it and the record agrees.
    suspect: Option<Value>,
    /// The total as far as it has been passed on. It starts from 0 in each process and each session.
    counted: Tokens,
}

impl Adapter for Copilot {
    fn open(&mut self, session: &str) {
        self.counted = Tokens::default();
        self.record =
            vendor_home("COPILOT_HOME", ".copilot").join(format!("session-state/{session}/events.jsonl"));
    }

    fn record_of_prompts(&self) -> Option<(&Path, &'static str)> {
        Some((&self.record, "user.message"))
    }

    fn adapt(&mut self, mut frame: Value) -> Vec<Value> {
        if let Some(failure) = self.failure_behind(&frame) {
            self.suspect = None;
            return vec![failure];
        }
        if stop_reason(&frame).is_some() && frame["result"]["usage"].is_object() {
            let total = Tokens::of(&frame["result"]["usage"]);
            let before = std::mem::replace(&mut self.counted, total);
            Tokens(total.0.saturating_sub(before.0), total.1.saturating_sub(before.1)).move_into(&mut frame);
        }
        blank_number(&mut frame, "<shellId: ");
        let is_piece = frame["params"]["update"]["sessionUpdate"] == "agent_message_chunk";
        if is_piece && words(&frame).starts_with(ERROR_MARK) {
            return self.suspect.replace(frame).into_iter().collect();
        }
        self.suspect.take_if(|_| !is_outside_turn(&frame)).into_iter().chain([frame]).collect()
    }
}

impl Copilot {
    fn failure_behind(&self, response: &Value) -> Option<Value> {
        let suspect = self.suspect.as_ref().filter(|_| stop_reason(response) == Some("end_turn"))?;
        let message = words(suspect).strip_prefix(ERROR_MARK)?;
        // With no record to check against, it is treated as an error, so that a person hears of it.
        if !self.record.exists() {
            return Some(failure(response, &Value::Null, message));
        }
        once_written(|| self.last_error()).map(|error| failure(response, &error["statusCode"], message))
    }

    /// Since the last prompt.
    fn last_error(&self) -> Option<Value> {
        jsonl_search::last(&self.record, u64::MAX, &["session.error", "user.message"], |event| {
            match text(&event["type"]) {
                "session.error" => Some(Some(event["data"].clone())),
                "user.message" => Some(None),
                _ => None,
            }
        })?
    }
}

fn words(frame: &Value) -> &str {
    text(&frame["params"]["update"]["content"]["text"])
}
