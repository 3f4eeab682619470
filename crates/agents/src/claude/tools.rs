//! The tool calls in a transcript, each paired with its result.

use dogwatch_core::Fact;
use serde_json::Value;

use super::request;
use super::transcript::{blocks, text_of};
use crate::common::gist;
use crate::common::json::text;
use crate::common::tool_calls::{Call, OpenCalls, without_saved_copy};

pub fn follow(record: &Value, subagent: Option<&str>, open: &mut OpenCalls) -> Vec<Fact> {
    let content = &record["message"]["content"];
    for block in blocks(content, "tool_use") {
        let subject = format!("{}: {}", text(&block["name"]), request::subject(&block["input"]));
        open.begin(text(&block["id"]), Call::of_json(&subject, &block["input"]));
    }
    let returned = |result: &Value| {
        let call = open.end(text(&result["tool_use_id"]))?;
        let words = text_of(&result["content"]);
        let images = blocks(&result["content"], "image").map(|image| text(&image["source"]["data"]));
        let parts = without_saved_copy(&words, "/tool-results/").chain(images);
        Some(Fact::ToolReturned(call.returned(subagent, parts)))
    };
    blocks(content, "tool_result").filter_map(returned).collect()
}

pub fn begun_and_ended(record: &Value) -> impl Iterator<Item = Fact> {
    let content = &record["message"]["content"];
    let began =
        |call: &Value| gist::began(text(&call["id"]), &gist::of_json(text(&call["name"]), &call["input"]));
    let ended = |result: &Value| gist::ended(text(&result["tool_use_id"]));
    blocks(content, "tool_use").map(began).chain(blocks(content, "tool_result").map(ended))
}
