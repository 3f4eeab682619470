//! A transcript as a person would read it.

use dogwatch_core::TurnEnd;

use super::transcript::{self, Line, blocks, text_of};
use super::{edits, request};
use crate::log::Record;
use crate::records::jsonl;
use crate::{LogEntry, Speaker};

pub fn entries(Record { value: record, .. }: Record<'_>) -> Vec<LogEntry> {
    let content = &record["message"]["content"];
    let said = match transcript::classify(&record) {
        Line::Prompt { text, .. } => vec![Speaker::User.says(text)],
        Line::Wakeup => vec![Speaker::Note.says("it went on by itself")],
        Line::Model { text, .. } => {
            let calls = blocks(content, "tool_use").map(|call| {
                let tool = call["name"].as_str().unwrap_or("tool");
                LogEntry {
                    call: call["id"].as_str().map(str::to_owned),
                    patch: edits::of_call(tool, &call["input"]),
                    ..Speaker::Tool.says(format!("{tool}: {}", request::subject(&call["input"])))
                }
            });
            std::iter::once(Speaker::Agent.says(text)).chain(calls).collect()
        }
        Line::ToolResult => {
            // A record has one `toolUseResult`, so with several results it is not known whose that is.
            let is_alone = blocks(content, "tool_result").count() == 1;
            let results = blocks(content, "tool_result").map(|result| LogEntry {
                call: result["tool_use_id"].as_str().map(str::to_owned),
                failed: result["is_error"] == true,
                patch: edits::of_result(&record["toolUseResult"]).filter(|_| is_alone),
                ..Speaker::ToolResult.says(text_of(&result["content"]))
            });
            results.collect()
        }
        Line::End(TurnEnd::Failed { detail, .. }) => vec![Speaker::Note.says(detail)],
        Line::End(TurnEnd::Interrupted) => vec![Speaker::Note.says("interrupted")],
        Line::End(TurnEnd::Completed) | Line::Filler | Line::Epilogue | Line::CalledOff | Line::Other => {
            Vec::new()
        }
    };
    let at = jsonl::written_at(&record);
    said.into_iter().map(|entry| LogEntry { at, ..entry }).collect()
}
