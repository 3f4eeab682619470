//! A conversation as a relay writes it down, for agents whose own record can't be read from outside.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use dogwatch_core::{ConversationId, Cost, Fact, Saved, TurnEnd, Usage};
use dogwatch_os::files;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::History;
use crate::{LogEntry, LogPage, Setup, Speaker, View, jsonl, skim};

const LONGEST_TEXT: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Kept {
    Conversation {
        id: ConversationId,
    },
    /// The conversation is a fork, so it has a history before its first prompt.
    Copied,
    /// A prompt is about to go to an agent that wouldn't know it again, so it must never be sent twice.
    Offered,
    /// The agent has it. `id` is that of `Told::Prompt`, unless it came from someone else.
    Prompt {
        id: Option<String>,
        text: String,
    },
    /// One whole message of the model's.
    Reply {
        text: String,
    },
    Tool {
        command: String,
    },
    ToolResult {
        text: String,
        others_run: bool,
    },
    /// A person's own command, which is no part of a turn.
    Shell {
        command: String,
        output: String,
    },
    Used {
        usage: Usage,
    },
    /// The agent's running total for a conversation, and how much of that is news.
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
    kept: Kept,
}

/// Follows a journal from one run's start.
#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    path: PathBuf,
    offset: u64,
}

pub fn of(setup: &Setup) -> PathBuf {
    setup.folder.join("journal.jsonl")
}

pub fn append(path: &Path, mut kept: Kept) -> io::Result<()> {
    if let Kept::Reply { text } | Kept::ToolResult { text, .. } | Kept::Tool { command: text } = &mut kept {
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
    }
    let decides_delivery =
        matches!(kept, Kept::Copied | Kept::Offered | Kept::Prompt { .. } | Kept::End { .. });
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

/// The newest running total of the conversation's cost.
pub fn spent(path: &Path, conversation: &ConversationId) -> Option<Cost> {
    skim::last(path, path.metadata().ok()?.len(), &["\"spent\""], |line| match Kept::deserialize(line) {
        Ok(Kept::Spent { id, total, .. }) if id == *conversation => Some(total),
        _ => None,
    })
}

pub fn switched_model(path: &Path, conversation: &ConversationId) -> Option<String> {
    skim::last(path, path.metadata().ok()?.len(), &["\"switched\""], |line| match Kept::deserialize(line) {
        Ok(Kept::Switched { id, model }) if id == *conversation => Some(model),
        _ => None,
    })
}

pub fn read_log(path: &Path, from: u64) -> io::Result<LogPage> {
    let (lines, next) = read(path, from, jsonl::PAGE)?;
    let mut entries = Vec::new();
    for Line { at, kept } in lines {
        let mut add = |speaker, text: String| {
            entries.extend((!text.is_empty()).then_some(LogEntry { at: Some(at), speaker, text }))
        };
        match kept {
            Kept::Prompt { text, .. } => add(Speaker::User, text),
            Kept::Reply { text } => add(Speaker::Agent, text),
            Kept::Tool { command } => add(Speaker::Tool, command),
            Kept::ToolResult { text, .. } => add(Speaker::ToolResult, text),
            Kept::Shell { command, output } => {
                add(Speaker::Tool, command);
                add(Speaker::ToolResult, output);
            }
            Kept::Copied => add(Speaker::Note, "began as a copy of another conversation".to_owned()),
            Kept::Withdrawn => {
                add(Speaker::Note, "the agent dropped that prompt from the conversation".to_owned())
            }
            Kept::End { end: TurnEnd::Interrupted } => add(Speaker::Note, "interrupted".to_owned()),
            Kept::End { end: TurnEnd::Failed { detail, .. } } => add(Speaker::Note, detail),
            Kept::Conversation { .. }
            | Kept::Offered
            | Kept::Used { .. }
            | Kept::Spent { .. }
            | Kept::Subagent { .. }
            | Kept::Switched { .. }
            | Kept::End { .. } => {}
        }
    }
    Ok(LogPage { entries, next })
}

impl Journal {
    pub fn from_its_end(path: PathBuf) -> Self {
        Self { offset: path.metadata().map_or(0, |file| file.len()), path }
    }

    /// Like [`History::read_on`], and shows each line to a history that has a use of its own for some.
    pub(crate) fn read_on_showing(
        &mut self,
        view: &View<'_>,
        mut show: impl FnMut(&Kept, Timestamp),
    ) -> Vec<(Fact, Timestamp)> {
        let Ok((lines, next)) = read(&self.path, self.offset, u64::MAX) else {
            return vec![(Fact::Saved(Saved::Unreadable), view.now)];
        };
        self.offset = next;
        lines.iter().for_each(|line| show(&line.kept, line.at));
        let fact = |kept| {
            Some(Fact::Saved(match kept {
                Kept::Conversation { id } => return Some(Fact::ConversationIs(id)),
                Kept::Used { usage } => return Some(Fact::Used(usage)),
                Kept::Spent { more, .. } => return Some(Fact::Used(Usage::of_cost(more))),
                Kept::Copied | Kept::Shell { .. } | Kept::Subagent { .. } | Kept::Switched { .. } => {
                    return None;
                }
                Kept::Offered => Saved::Unreadable,
                Kept::Prompt { id, .. } => {
                    let ours = view.awaiting_receipt.filter(|message| id.as_ref() == Some(&message.id.0));
                    ours.map_or(Saved::Prompt, |message| Saved::Receipt(message.id.clone()))
                }
                Kept::Reply { text } => Saved::Reply(text),
                Kept::Tool { .. } => Saved::Step { in_tool: true },
                Kept::ToolResult { others_run, .. } => Saved::Step { in_tool: others_run },
                Kept::Withdrawn => Saved::Withdrawn,
                Kept::End { end } => Saved::End(end),
            }))
        };
        lines.into_iter().filter_map(|Line { at, kept }| Some((fact(kept)?, at))).collect()
    }
}

impl History for Journal {
    fn read_on(&mut self, view: &View<'_>) -> Vec<(Fact, Timestamp)> {
        self.read_on_showing(view, |_, _| {})
    }

    fn watched(&self) -> Vec<PathBuf> {
        vec![self.path.clone()]
    }
}

fn read(path: &Path, from: u64, budget: u64) -> io::Result<(Vec<Line>, u64)> {
    let mut lines = Vec::new();
    let each = |line: Option<_>| lines.extend(line.and_then(|line| serde_json::from_value(line).ok()));
    let next = unless_missing(jsonl::read(path, from, budget, each), from)?;
    Ok((lines, next))
}

fn unless_missing<T>(result: io::Result<T>, otherwise: T) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(otherwise),
        result => result,
    }
}
