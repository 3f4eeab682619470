//! A transcript as a person would read it.

use dogwatch_core::TurnEnd;
use serde_json::Value;

use super::request;
use super::transcript::{self, Line, blocks, text_of};
use crate::records::jsonl;
use crate::{LogEntry, Speaker};

pub fn entries(record: &Value) -> Vec<LogEntry> {
    let content = &record["message"]["content"];
    let said = match transcript::classify(record) {
        Line::Prompt { text, .. } => vec![(Speaker::User, text)],
        Line::Wakeup => vec![(Speaker::Note, "it went on by itself".to_owned())],
        Line::Model { text, .. } => {
            let calls = blocks(content, "tool_use").map(|call| {
                let tool = call["name"].as_str().unwrap_or("tool");
                (Speaker::Tool, format!("{tool}: {}", request::subject(&call["input"])))
            });
            std::iter::once((Speaker::Agent, text)).chain(calls).collect()
        }
        Line::ToolResult => blocks(content, "tool_result")
            .map(|result| (Speaker::ToolResult, text_of(&result["content"])))
            .collect(),
        Line::End(TurnEnd::Failed { detail, .. }) => vec![(Speaker::Note, detail)],
        Line::End(TurnEnd::Interrupted) => vec![(Speaker::Note, "interrupted".to_owned())],
        Line::End(TurnEnd::Completed) | Line::Filler | Line::Epilogue | Line::CalledOff | Line::Other => {
            Vec::new()
        }
    };
    let at = jsonl::written_at(record);
    said.into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(speaker, text)| LogEntry { at, speaker, text })
        .collect()
}
