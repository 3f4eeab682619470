//! A thread's rollouts as a person would read them.

use std::io;
use std::path::PathBuf;

use dogwatch_core::TurnEnd;
use serde_json::Value;

use super::limits;
use super::rollout::{self, Line};
use crate::records::jsonl;
use crate::{LogEntry, LogPage, Speaker};

/// Positions count through all the files, of which only the last still grows.
pub fn read(rollouts: &[PathBuf], from: u64) -> io::Result<LogPage> {
    let mut start = 0;
    for path in rollouts {
        let (end, is_last) = (start + path.metadata()?.len(), Some(path) == rollouts.last());
        if from < end {
            let mut entries = Vec::new();
            let each = |record: Option<Value>| entries.extend(record.as_ref().and_then(entry));
            let next = start + jsonl::read(path, from - start, jsonl::PAGE, each)?;
            // A cut line at the end of an earlier file will never be finished.
            return Ok(LogPage { entries, next: if next == from && !is_last { end } else { next } });
        }
        start = end;
    }
    Ok(LogPage { entries: Vec::new(), next: from })
}

fn entry(record: &Value) -> Option<LogEntry> {
    let at = jsonl::written_at(record);
    let (speaker, text) = match rollout::classify(record) {
        Line::Prompt { text, .. } => (Speaker::User, text),
        Line::Reply(text) => (Speaker::Agent, text),
        Line::Call { tool, input, .. } => {
            let arguments: Value = serde_json::from_str(input).unwrap_or_default();
            (Speaker::Tool, format!("{tool}: {}", arguments["cmd"].as_str().unwrap_or(input)))
        }
        // A command's output comes after a few lines of Codex's own bookkeeping.
        Line::Result { text, .. } => {
            match text.split_once("\nOutput:\n").filter(|_| text.starts_with("Chunk ID:")) {
                Some((_, output)) => (Speaker::ToolResult, output.trim_end().to_owned()),
                None => (Speaker::ToolResult, text),
            }
        }
        Line::Aborted => (Speaker::Note, "interrupted".to_owned()),
        Line::Failed(error) => match limits::failure(error, at.unwrap_or_default(), None) {
            TurnEnd::Failed { detail, .. } => (Speaker::Note, detail),
            TurnEnd::Completed | TurnEnd::Interrupted => return None,
        },
        Line::TurnStarted
        | Line::Input(_)
        | Line::Thought
        | Line::Model(_)
        | Line::Used(_)
        | Line::RateLimits(_)
        | Line::Completed
        | Line::Other => {
            return None;
        }
    };
    (!text.is_empty()).then_some(LogEntry { at, speaker, text })
}
