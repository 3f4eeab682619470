//! After `/new` or `/resume`, Codex's interface holds the thread that it has left for another minute.

use dogwatch_core::{ConversationId, ProcessId};
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;

use super::home::{Home, thread_of_lock};
use super::rollout::{self, Line, Meta};
use crate::records::{jsonl, jsonl_search};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Siblings {
    /// Subagents aside.
    None,
    /// Nothing says which of them is on the screen.
    Quiet,
    /// One has been prompted since this one was, so the person has gone there.
    Newer,
}

pub fn of(home: &Home, thread: &ConversationId, writer: &ProcessId) -> Siblings {
    let locks = Native.open_files(writer.pid).into_iter().filter(|file| file.starts_with(home.locks()));
    let others = locks.filter_map(|lock| thread_of_lock(&lock)).filter(|other| other != thread);
    let kind = |other: ConversationId| match home
        .rollouts(&other)
        .unwrap_or_default()
        .first()
        .and_then(|first| Meta::of(first))
    {
        Some(meta) if meta.is_subagent => Siblings::None,
        Some(_) if prompted_at(home, &other) > prompted_at(home, thread) => Siblings::Newer,
        Some(_) | None => Siblings::Quiet,
    };
    others.map(kind).max().unwrap_or(Siblings::None)
}

fn prompted_at(home: &Home, thread: &ConversationId) -> Option<Timestamp> {
    let began = |record: &_| {
        matches!(rollout::classify(record), Line::TurnStarted).then(|| jsonl::written_at(record))?
    };
    jsonl_search::last(&home.rollouts(thread).ok()?.pop()?, u64::MAX, &["task_started"], began)
}
