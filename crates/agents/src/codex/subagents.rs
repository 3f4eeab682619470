//! The tokens and tool calls of subagents, each of which has a rollout of its own.

use std::path::PathBuf;

use dogwatch_core::{ConversationId, Fact};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::home::Home;
use super::rollout::{self, Line};
use super::tools;
use crate::common::tool_calls::OpenCalls;
use crate::records::jsonl;

const MOST_TURNS: usize = 256;
/// A rollout is made with its first prompt. An ephemeral thread never gets one.
pub const TO_APPEAR: SignedDuration = SignedDuration::from_secs(60);

/// Their open turns. A rollout may also hold turns that were copied from the parent, or counted before.
#[derive(Default, Serialize, Deserialize)]
pub struct Subagents(Vec<Turn>);

#[derive(Serialize, Deserialize)]
struct Turn {
    thread: ConversationId,
    id: String,
    began: Timestamp,
    path: Option<PathBuf>,
    offset: u64,
    /// Its start has been read. The model's own records don't name their turn.
    #[serde(default)]
    has_begun: bool,
    #[serde(default)]
    calls: OpenCalls,
}

impl Subagents {
    pub fn note_turn(&mut self, thread: &ConversationId, id: &str, began: Timestamp) {
        if self.0.len() < MOST_TURNS && self.0.iter().all(|turn| turn.id != id) {
            let (thread, id, calls) = (thread.clone(), id.to_owned(), OpenCalls::default());
            self.0.push(Turn { thread, id, began, path: None, offset: 0, has_begun: false, calls });
        }
    }

    pub fn read_new(&mut self, home: &Home, now: Timestamp, facts: &mut Vec<(Fact, Timestamp)>) {
        self.0.retain_mut(|turn| turn.read_new(home, now, facts));
    }

    pub fn watched(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().filter_map(|turn| turn.path.clone())
    }
}

impl Turn {
    /// Whether there may be more to come.
    fn read_new(&mut self, home: &Home, now: Timestamp, facts: &mut Vec<(Fact, Timestamp)>) -> bool {
        self.path = self.path.take().or_else(|| home.rollouts(&self.thread).ok()?.pop());
        let Some(path) = &self.path else { return now.duration_since(self.began) < TO_APPEAR };
        let mut is_open = true;
        let each = |record: Option<Value>| {
            let Some(record) = record else { return };
            let (line, at) = (rollout::classify(&record), jsonl::written_at(&record).unwrap_or(now));
            let names_it = record["payload"]["turn_id"] == self.id;
            self.has_begun |= names_it;
            if self.has_begun && is_open {
                facts.extend(
                    tools::follow(&line, Some(&self.thread.0), &mut self.calls).map(|fact| (fact, at)),
                );
            }
            // A thread that is its own session is a person's, and is counted once the session has moved there.
            let is_delegated = record["payload"]["session_id"] != self.thread.0;
            match line {
                Line::Used(usage) if names_it && is_delegated => facts.push((Fact::Used(usage), at)),
                Line::Completed | Line::Failed(_) | Line::Aborted if names_it => is_open = false,
                _ => {}
            }
        };
        self.offset = jsonl::read(path, self.offset, u64::MAX, each).unwrap_or(self.offset);
        is_open
    }
}
