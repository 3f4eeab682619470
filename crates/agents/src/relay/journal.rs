//! A conversation as a relay writes it down, for agents whose own record can't be read from outside.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use dogwatch_core::{CommandOutcome, ConversationId, Cost, Fact, MessageId, Saved, TurnEnd, Usage};
use dogwatch_os::files;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::History;
use crate::common::gist;
use crate::log::{Format, Record};
use crate::records::{jsonl, jsonl_search};
use crate::{Log, LogEntry, Setup, Speaker, View};

const LONGEST_TEXT: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum JournalEntry {
    Conversation {
        id: ConversationId,
    },
    /// The conversation is a fork, so it has a history before its first prompt.
    Copied,
    /// A prompt is about to go to an agent that wouldn't know it again, so it must never be sent twice.
    Offered,
    /// The agent has the prompt. `id` is that of `ToRelay::Prompt`, unless it came from someone else.
    Prompt {
        id: Option<String>,
        text: String,
    },
    /// A command of ours that has started no turn.
    Command {
        id: String,
        text: String,
        outcome: CommandOutcome,
    },
    /// One whole message of the model's.
    Reply {
        text: String,
    },
    Tool {
        command: String,
        /// The same as its result's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        call: Option<String>,
    },
    ToolResult {
        text: String,
        others_run: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        call: Option<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        failed: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        patch: Option<String>,
    },
    /// A person's own command, which is no part of a turn.
    Shell {
        command: String,
        output: String,
    },
    Used {
        usage: Usage,
    },
    /// The agent's running total for a conversation, and how much of that is new.
    Spent {
        id: ConversationId,
        total: Cost,
        more: Cost,
    },
    /// The conversation has gone over to this model, for an agent that may not remember.
    Switched {
        id: ConversationId,
        model: String,
    },
    /// A subagent has begun a turn, whose usage is in the vendor's record of that conversation.
    Subagent {
        id: ConversationId,
        turn: String,
    },
    /// The agent has taken the turn's prompt out of the conversation. It comes just before the end.
    Withdrawn,
    End {
        end: TurnEnd,
    },
}

#[derive(Serialize, Deserialize)]
struct Line {
    at: Timestamp,
    #[serde(flatten)]
    kept: JournalEntry,
}

/// Follows a journal from one run's start.
#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    path: PathBuf,
    offset: u64,
}

pub fn of(setup: &Setup) -> PathBuf {
    match setup.handoff {
        0 => setup.folder.join("journal.jsonl"),
        handoff => setup.folder.join(format!("journal-{handoff}.jsonl")),
    }
}

pub fn append(path: &Path, mut kept: JournalEntry) -> io::Result<()> {
    if let JournalEntry::Reply { text }
    | JournalEntry::ToolResult { text, .. }
    | JournalEntry::Tool { command: text, .. } = &mut kept
    {
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
    }
    let decides_delivery = matches!(
        kept,
        JournalEntry::Copied
            | JournalEntry::Offered
            | JournalEntry::Command { .. }
            | JournalEntry::Prompt { .. }
            | JournalEntry::End { .. }
    );
    // The newline in front ends whatever a crash left of the line before.
    let line = format!("\n{}\n", serde_json::to_string(&Line { at: Timestamp::now(), kept })?);
    let mut file = files::private().append(true).open(path)?;
    file.write_all(line.as_bytes())?;
    if decides_delivery { file.sync_data() } else { Ok(()) }
}

/// One of its own, or those that a fork has copied.
pub(crate) fn has_prompt(path: &Path) -> io::Result<bool> {
    unless_missing(jsonl::any(path, 0, |line| line["type"] == "prompt" || line["type"] == "copied"), false)
}

/// For an agent that keeps no empty conversation.
pub(crate) fn has_prompt_in(path: &Path, conversation: &ConversationId) -> io::Result<bool> {
    let is_in_another = std::cell::Cell::new(false);
    let is_its_prompt = |line: &serde_json::Value| {
        if line["type"] == "conversation" {
            is_in_another.set(line["id"] != conversation.0);
        }
        line["type"] == "prompt" && !is_in_another.get()
    };
    unless_missing(jsonl::any(path, 0, is_its_prompt), false)
}

/// The newest running total of the conversation's cost.
pub fn spent(path: &Path, conversation: &ConversationId) -> Option<Cost> {
    jsonl_search::last(path, path.metadata().ok()?.len(), &["\"spent\""], |line| {
        match JournalEntry::deserialize(line) {
            Ok(JournalEntry::Spent { id, total, .. }) if id == *conversation => Some(total),
            _ => None,
        }
    })
}

pub fn switched_model(path: &Path, conversation: &ConversationId) -> Option<String> {
    jsonl_search::last(path, path.metadata().ok()?.len(), &["\"switched\""], |line| {
        match JournalEntry::deserialize(line) {
            Ok(JournalEntry::Switched { id, model }) if id == *conversation => Some(model),
            _ => None,
        }
    })
}

pub(crate) fn entries(path: &Path) -> io::Result<impl Iterator<Item = JournalEntry>> {
    Ok(read(path, 0)?.0.into_iter().map(|line| line.kept))
}

pub fn log(path: PathBuf) -> Log {
    Log::new(vec![path], &FORMAT)
}

pub(crate) const FORMAT: Format = Format {
    entries_of: log_entries,
    conversation_entered: |line| line["id"].as_str().filter(|_| line["type"] == "conversation"),
    speech_keys: &["text"],
    metadata_keys: &["type", "at", "id", "call"],
    speech_types: &["prompt", "reply"],
    tool_types: &["tool", "tool_result", "shell"],
    silent_types: &[],
};

fn log_entries(record: Record<'_>) -> Vec<LogEntry> {
    let Ok(Line { at, kept }) = serde_json::from_value(record.value) else { return Vec::new() };
    let entries = match kept {
        JournalEntry::Prompt { text, .. } => vec![Speaker::User.says(text)],
        JournalEntry::Command {
            text,
            outcome: CommandOutcome::Ran(said) | CommandOutcome::Failed(said),
            ..
        } => std::iter::once(Speaker::User.says(text))
            .chain((!said.is_empty()).then(|| Speaker::Note.says(said)))
            .collect(),
        JournalEntry::Reply { text } => vec![Speaker::Agent.says(text)],
        JournalEntry::Tool { command, call } => vec![LogEntry { call, ..Speaker::Tool.says(command) }],
        JournalEntry::ToolResult { text, call, failed, patch, .. } => {
            vec![LogEntry { call, failed, patch, ..Speaker::ToolResult.says(text) }]
        }
        JournalEntry::Shell { command, output } => {
            [Speaker::Tool.says(command), Speaker::ToolResult.says(output)]
                .map(|entry| LogEntry { call: Some(format!("shell-{}", at.as_nanosecond())), ..entry })
                .into()
        }
        JournalEntry::Copied => vec![Speaker::Note.says("began as a copy of another conversation")],
        JournalEntry::Withdrawn => {
            vec![Speaker::Note.says("the agent dropped that prompt from the conversation")]
        }
        JournalEntry::End { end: TurnEnd::Interrupted } => vec![Speaker::Note.says("interrupted")],
        JournalEntry::End { end: TurnEnd::Failed { detail, .. } } => vec![Speaker::Note.says(detail)],
        JournalEntry::Conversation { .. }
        | JournalEntry::Offered
        | JournalEntry::Used { .. }
        | JournalEntry::Spent { .. }
        | JournalEntry::Subagent { .. }
        | JournalEntry::Switched { .. }
        | JournalEntry::End { .. } => Vec::new(),
    };
    entries.into_iter().map(|entry| LogEntry { at: Some(at), ..entry }).collect()
}

impl Journal {
    pub fn from_its_end(path: PathBuf) -> Self {
        Self { offset: path.metadata().map_or(0, |file| file.len()), path }
    }

    /// Like [`History::read_new`], and shows each line to a history that has a use of its own for some.
    pub(crate) fn read_on_showing(
        &mut self,
        view: &View<'_>,
        mut show: impl FnMut(&JournalEntry, Timestamp),
    ) -> Vec<(Fact, Timestamp)> {
        let Ok((lines, next)) = read(&self.path, self.offset) else {
            return vec![(Fact::Saved(Saved::Unreadable), view.now)];
        };
        self.offset = next;
        lines.iter().for_each(|line| show(&line.kept, line.at));
        let fact = |kept| {
            Some(Fact::Saved(match kept {
                JournalEntry::Conversation { id } => return Some(Fact::ConversationIs(id)),
                JournalEntry::Command { id, outcome, .. } => {
                    return Some(Fact::CommandEnded(MessageId(id), outcome));
                }
                JournalEntry::Used { usage } => return Some(Fact::Used(usage)),
                JournalEntry::Spent { more, .. } => return Some(Fact::Used(Usage::of_cost(more))),
                JournalEntry::Copied
                | JournalEntry::Shell { .. }
                | JournalEntry::Subagent { .. }
                | JournalEntry::Switched { .. } => {
                    return None;
                }
                JournalEntry::Offered => Saved::Unreadable,
                JournalEntry::Prompt { id, .. } => {
                    let ours = view.awaiting_receipt.filter(|message| id.as_ref() == Some(&message.id.0));
                    ours.map_or(Saved::Prompt, |message| Saved::Receipt(message.id.clone()))
                }
                JournalEntry::Reply { text } => Saved::Reply(text),
                JournalEntry::Tool { .. } => Saved::Step { in_tool: true },
                JournalEntry::ToolResult { others_run, .. } => Saved::Step { in_tool: others_run },
                JournalEntry::Withdrawn => Saved::Withdrawn,
                JournalEntry::End { end } => Saved::End(end),
            }))
        };
        let facts =
            |Line { at, kept }| tool_fact(&kept).into_iter().chain(fact(kept)).map(move |it| (it, at));
        lines.into_iter().flat_map(facts).collect()
    }
}

fn tool_fact(kept: &JournalEntry) -> Option<Fact> {
    match kept {
        JournalEntry::Tool { command, call } => {
            Some(gist::began(call.as_deref().unwrap_or_default(), &gist::of_line(command)))
        }
        JournalEntry::ToolResult { call, .. } => Some(gist::ended(call.as_deref().unwrap_or_default())),
        _ => None,
    }
}

impl History for Journal {
    fn read_new(&mut self, view: &View<'_>) -> Vec<(Fact, Timestamp)> {
        self.read_on_showing(view, |_, _| {})
    }

    fn watched(&self) -> Vec<PathBuf> {
        vec![self.path.clone()]
    }
}

fn read(path: &Path, from: u64) -> io::Result<(Vec<Line>, u64)> {
    let mut lines = Vec::new();
    let each = |line: Option<_>| lines.extend(line.and_then(|line| serde_json::from_value(line).ok()));
    let next = unless_missing(jsonl::read(path, from, u64::MAX, each), from)?;
    Ok((lines, next))
}

fn unless_missing<T>(result: io::Result<T>, otherwise: T) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(otherwise),
        result => result,
    }
}
