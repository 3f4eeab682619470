//! A transcript as a person would read it.

use dogwatch_core::{CommandOutcome, TurnEnd};

use super::commands::Trace;
use super::transcript::{self, Line, blocks, text_of};
use super::{edits, request};
use crate::log::{Format, Record};
use crate::records::jsonl;
use crate::{LogEntry, Speaker};

pub const FORMAT: Format = Format {
    entries_of: entries,
    conversation_entered: |_| None,
    speech_keys: &["text", "content", "prompt"],
    metadata_keys: &[
        "type",
        "role",
        "cwd",
        "gitBranch",
        "sessionId",
        "uuid",
        "parentUuid",
        "timestamp",
        "version",
        "userType",
        "entrypoint",
        "slug",
        "model",
        "id",
        "tool_use_id",
        "requestId",
        "stop_reason",
        "service_tier",
        "thinking",
        "signature",
        "data",
    ],
    speech_types: &["text", "queued_command"],
    tool_types: &["tool_use", "tool_result"],
    silent_types: &["progress", "system", "queue-operation", "file-history-snapshot"],
};

/// A subagent's prompts are left out, since they are in its parent's calls.
pub const OF_SUBAGENT: Format = Format {
    entries_of: |mut record| {
        record.value["isSidechain"] = false.into();
        entries(record).into_iter().filter(|entry| entry.speaker != Speaker::User).collect()
    },
    ..FORMAT
};

fn entries(Record { value: record, .. }: Record<'_>) -> Vec<LogEntry> {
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
        Line::Other => match Trace::of(&record) {
            Some(Trace::Call { text, .. }) => vec![Speaker::User.says(text)],
            Some(Trace::End(CommandOutcome::Ran(said) | CommandOutcome::Failed(said)))
                if !said.is_empty() =>
            {
                vec![Speaker::Note.says(said)]
            }
            Some(Trace::End(_) | Trace::Warning(_)) | None => Vec::new(),
        },
        Line::End(TurnEnd::Completed) | Line::Filler | Line::Epilogue | Line::CalledOff => Vec::new(),
    };
    let at = jsonl::written_at(&record);
    said.into_iter().map(|entry| LogEntry { at, ..entry }).collect()
}
