//! The tool calls that have no result yet, in any session. A call's name, input and result are separate events.

use std::collections::VecDeque;

use serde_json::Value;

use crate::common::json::{clipped, list, text};
use crate::common::tool_calls::{Call, without_saved_copy};
use crate::opencode::{edits, size_limits};
use crate::relay::Out;
use crate::relay::wire::FromRelay;

const MOST_OPEN: usize = 256;
const LONGEST_TEXT: usize = 1 << 20;

/// The newest first.
#[derive(Default)]
pub struct Tools(VecDeque<Open>);

pub struct Open {
    /// Of its step and its own, since some providers number the calls of each step anew.
    ids: [String; 2],
    pub name: String,
    pub input: Value,
}

impl Tools {
    pub fn name(&mut self, event: &Value) {
        self.take(event);
        self.0.truncate(MOST_OPEN - 1);
        let name = size_limits::id(&event["name"]).unwrap_or_default().to_owned();
        self.0.push_front(Open { ids: ids(event), name, input: Value::Null });
    }

    /// Returns it as a line for a log.
    pub fn call(&mut self, event: &Value) -> String {
        let open = self.take(event).unwrap_or_else(|| Open::unnamed(event));
        let open = Open { input: event["input"].clone(), ..open };
        let command = open.command();
        self.0.truncate(MOST_OPEN - 1);
        self.0.push_front(open);
        command
    }

    /// What it has changed in files, by the event that ends it.
    pub fn patch(&self, event: &Value) -> Option<String> {
        let ids = ids(event);
        let open = self.0.iter().find(|open| open.ids == ids)?;
        edits::patch_of_call(&open.name, &open.input, &event["metadata"])
    }

    /// Returns its result.
    pub fn end(&mut self, event: &Value, subagent: Option<&str>, out: &mut Out) -> String {
        let texts =
            list(&event["content"]).iter().map(|part| &part["text"]).chain([&event["error"]["message"]]);
        let result = texts.filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
        if let Some(open) = self.take(event) {
            let lines = without_saved_copy(&result, "/opencode/");
            let call = Call::of_json(&open.command(), &open.input).returned(subagent, lines);
            out.say(FromRelay::ToolReturned { call });
        }
        clipped(&result, LONGEST_TEXT)
    }

    /// By the `source` of a permission.
    pub fn get(&self, source: &Value) -> Option<&Open> {
        self.0.iter().find(|open| source["messageID"] == open.ids[0] && source["id"] == open.ids[1])
    }

    fn take(&mut self, event: &Value) -> Option<Open> {
        let ids = ids(event);
        self.0.remove(self.0.iter().position(|open| open.ids == ids)?)
    }
}

impl Open {
    fn unnamed(event: &Value) -> Self {
        Self { ids: ids(event), name: "tool".to_owned(), input: Value::Null }
    }

    fn command(&self) -> String {
        let input = match text(&self.input["command"]) {
            "" => self.input.to_string(),
            command => command.to_owned(),
        };
        clipped(&format!("{}: {input}", self.name), LONGEST_TEXT)
    }
}

fn ids(event: &Value) -> [String; 2] {
    ["assistantMessageID", "id"].map(|field| size_limits::id(&event[field]).unwrap_or_default().to_owned())
}
