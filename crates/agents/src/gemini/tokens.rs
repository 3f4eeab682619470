//! Counting tokens from chat files. The response to a prompt comes too late for a cap, has none if the turn was
//! cancelled, and leaves out the subagents.

use std::path::{Path, PathBuf};

use dogwatch_core::{ConversationId, Fact, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::records::jsonl_folder::ReadOffsets;
use crate::records::{jsonl, jsonl_search};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    own: Newest,
    /// What the chat has shown of the open turn.
    in_turn: Usage,
    /// It has a chat file for each subagent.
    folder: Option<PathBuf>,
    subagents: ReadOffsets<Newest>,
}

/// The id of the message that was counted last. Its record is repeated with each change to its tool calls.
#[derive(Default, Serialize, Deserialize)]
struct Newest(Option<String>);

impl Tokens {
    /// Counts only what is added to the chat from now on.
    pub fn from_the_end(chat: &Path, end: u64, conversation: &ConversationId) -> Self {
        let counted = |record: &Value| Some(of_message(record)?.0.to_owned());
        let mut tokens =
            Self { own: Newest(jsonl_search::last(chat, end, &["\"tokens\""], counted)), ..Self::default() };
        tokens.find_subagent_chats(chat, conversation);
        tokens.subagents = tokens.folder.as_deref().map(ReadOffsets::skip_existing).unwrap_or_default();
        tokens
    }

    pub fn find_subagent_chats(&mut self, chat: &Path, conversation: &ConversationId) {
        self.folder = Some(chat.with_file_name(&conversation.0));
    }

    pub fn take(&mut self, record: &Value, now: Timestamp) -> Option<(Fact, Timestamp)> {
        let usage = self.own.take(record)?;
        self.in_turn += usage;
        Some(dated(usage, record, now))
    }

    /// What the response to the prompt has beyond the chat, which may be out of sight or no longer written.
    pub fn unseen_of(&self, turn: Usage) -> Option<Usage> {
        let unseen = Usage::of_tokens(
            turn.input_tokens.saturating_sub(self.in_turn.input_tokens),
            turn.output_tokens.saturating_sub(self.in_turn.output_tokens),
        );
        Some(Usage { cost: turn.cost, ..unseen }).filter(|unseen| *unseen != Usage::default())
    }

    pub fn end_turn(&mut self) {
        self.in_turn = Usage::default();
    }

    pub fn read_subagents(&mut self, now: Timestamp, facts: &mut Vec<(Fact, Timestamp)>) {
        let Some(folder) = &self.folder else { return };
        self.subagents.read_new(folder, |_, newest, record| {
            facts.extend(newest.take(record).map(|usage| dated(usage, record, now)));
        });
    }

    pub fn watched(&self) -> Vec<PathBuf> {
        self.folder.clone().map(|folder| self.subagents.watched(folder)).unwrap_or_default()
    }
}

impl Newest {
    fn take(&mut self, record: &Value) -> Option<Usage> {
        let (id, usage) = of_message(record).filter(|(id, _)| self.0.as_deref() != Some(id))?;
        self.0 = Some(id.to_owned());
        Some(usage)
    }
}

/// `input` includes what came from the cache.
fn of_message(record: &Value) -> Option<(&str, Usage)> {
    let count = |name| record["tokens"][name].as_u64().unwrap_or(0);
    let sum = |names: [&'static str; 2]| names.map(count).into_iter().fold(0, u64::saturating_add);
    let usage = Usage::of_tokens(sum(["input", "tool"]), sum(["output", "thoughts"]));
    record["id"].as_str().zip(Some(usage).filter(|usage| usage.tokens() > 0))
}

fn dated(usage: Usage, record: &Value, now: Timestamp) -> (Fact, Timestamp) {
    (Fact::Used(usage), jsonl::written_at(record).unwrap_or(now))
}
