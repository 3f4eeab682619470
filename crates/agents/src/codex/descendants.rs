//! The subagents of a thread that has no relay to tell of them. Each is named in the rollout of its parent.
//!
//! What they used up to the thread's last record, when that was found, belongs to its backlog. The rest is news.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use dogwatch_core::{ConversationId, Fact, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::home::{Home, thread_id};
use super::rollout::{self, Line};
use super::subagents::TO_APPEAR;
use super::tools;
use crate::common::json::{list, text};
use crate::common::tool_calls::OpenCalls;
use crate::records::{jsonl, jsonl_search};

const MOST: usize = 1024;
/// A record that holds none of these neither names a subagent nor counts tokens.
const WORDS: &[&str] = &["token_usage_record", "receiver_thread_ids", "agent_thread_id"];

#[derive(Default, Serialize, Deserialize)]
pub struct Descendants {
    /// Records up to this time are not reported.
    after: Timestamp,
    threads: BTreeMap<ConversationId, Descendant>,
}

#[derive(Default, Serialize, Deserialize)]
struct Descendant {
    named_at: Timestamp,
    path: Option<PathBuf>,
    offset: u64,
    is_at_rest: bool,
    /// When its open turn began.
    runs_at: Option<Timestamp>,
    calls: OpenCalls,
}

impl Descendants {
    pub fn after(after: Timestamp) -> Self {
        Self { after, threads: BTreeMap::new() }
    }

    pub fn note_named(&mut self, record: &Value, now: Timestamp) {
        named_in(record).for_each(|thread| self.add(thread, now));
    }

    pub fn read_new(
        &mut self,
        home: &Home,
        root: &ConversationId,
        now: Timestamp,
        facts: &mut Vec<(Fact, Timestamp)>,
    ) {
        let mut unread: Vec<ConversationId> = self.threads.keys().cloned().collect();
        // A subagent can name the root too, when it writes to it.
        while let Some(thread) = unread.pop() {
            let Some(descendant) = self.threads.get_mut(&thread).filter(|_| thread != *root) else {
                continue;
            };
            if descendant.path.is_none() && now.duration_since(descendant.named_at) < TO_APPEAR {
                descendant.path = home.rollouts(&thread).unwrap_or_default().pop();
            }
            let Some(path) = &descendant.path else { continue };
            let mut named = BTreeSet::new();
            let each = |record: Option<Value>| {
                let Some(record) = record else { return };
                named.extend(named_in(&record));
                let Some(at) = jsonl::written_at(&record) else { return };
                let line = rollout::classify(&record);
                match line {
                    Line::TurnStarted => (descendant.is_at_rest, descendant.runs_at) = (false, Some(at)),
                    Line::Completed | Line::Failed(_) | Line::Aborted => {
                        (descendant.is_at_rest, descendant.runs_at) = (true, None)
                    }
                    _ => {}
                }
                let used = used_for(root, &thread, &record).map(Fact::Used);
                let called = tools::follow(&line, Some(&thread.0), &mut descendant.calls);
                facts.extend(used.or(called).filter(|_| at > self.after).map(|fact| (fact, at)));
            };
            descendant.offset =
                jsonl::read(path, descendant.offset, u64::MAX, each).unwrap_or(descendant.offset);
            named.retain(|thread| !self.threads.contains_key(thread));
            named.iter().for_each(|thread| self.add(thread.clone(), now));
            unread.extend(named);
        }
    }

    /// When the newest of their open turns began.
    pub fn runs_at(&self) -> Option<Timestamp> {
        self.threads.values().filter_map(|it| it.runs_at).max()
    }

    /// Changes whenever one of them saves a step.
    pub fn progress(&self) -> u64 {
        self.threads.values().map(|it| it.offset).fold(0, u64::wrapping_add)
    }

    pub fn watched(&self) -> impl Iterator<Item = PathBuf> {
        self.threads.values().filter(|it| !it.is_at_rest).filter_map(|it| it.path.clone())
    }

    fn add(&mut self, thread: ConversationId, now: Timestamp) {
        if self.threads.len() < MOST {
            self.threads.entry(thread).or_insert(Descendant { named_at: now, ..Descendant::default() });
        }
    }
}

/// The time that divides a found thread's backlog from its new records.
pub fn last_record_before(path: &Path, end: u64) -> Option<Timestamp> {
    jsonl_search::last(path, end, &["timestamp"], jsonl::written_at)
}

/// What the subagents that were started in this part of the root's rollout had used by its end.
pub fn count(root: &ConversationId, path: &Path, end: u64, each: &mut dyn FnMut(Timestamp, Usage)) {
    let (Some(home), Some(until)) = (Home::of_rollout(path), last_record_before(path, end)) else { return };
    let (mut unread, mut seen) = (vec![(root.clone(), path.to_owned(), end)], BTreeSet::from([root.clone()]));
    while let Some((thread, path, end)) = unread.pop() {
        let _ = jsonl_search::forwards(&path, end, WORDS, |record| {
            let at = jsonl::written_at(&record).filter(|at| *at <= until && thread != *root);
            if let Some((at, usage)) = at.zip(used_for(root, &thread, &record)) {
                each(at, usage);
            }
            let item = &record["payload"]["item"];
            let starts = item["tool"] == "spawn_agent" || item["kind"] == "started";
            for child in named_in(&record).filter(|_| starts) {
                if seen.len() < MOST && seen.insert(child.clone()) {
                    let file = home.rollouts(&child).unwrap_or_default().pop();
                    unread.extend(file.map(|file| (child, file, u64::MAX)));
                }
            }
            ControlFlow::Continue(())
        });
    }
}

/// The two fields belong to the two versions of Codex's tools for subagents.
fn named_in(record: &Value) -> impl Iterator<Item = ConversationId> {
    let item = &record["payload"]["item"];
    let ids = list(&item["receiver_thread_ids"]).iter().chain([&item["agent_thread_id"]]);
    ids.filter_map(|id| thread_id(text(id)))
}

/// A rollout may hold copies of its parent's records, and a fork names the subagents of its source.
fn used_for(root: &ConversationId, thread: &ConversationId, record: &Value) -> Option<Usage> {
    let payload = &record["payload"];
    if payload["session_id"] != root.0 || payload["thread_id"] != thread.0 {
        return None;
    }
    if let Line::Used(usage) = rollout::classify(record) { Some(usage) } else { None }
}
