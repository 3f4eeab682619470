//! The turns of the conversation. An event can come twice, from the stream and from a replay, and counts once.

use std::collections::VecDeque;

use dogwatch_core::{Activity, Fault, TurnEnd};
use serde_json::Value;

use super::errors;
use super::tags::Tag;
use super::tools::Tools;
use crate::common::json::{clipped, text};
use crate::opencode::size_limits::{self, Recent};
use crate::opencode::usage::{keep_usage, tell_of_context};
use crate::opencode::{calls, edits};
use crate::relay::Out;
use crate::relay::journal::JournalEntry;
use crate::relay::wire::FromRelay;

const LONGEST_TEXT: usize = 1 << 20;
const MOST_WAITING: usize = 32;

#[derive(Default)]
pub struct Turns {
    /// Messages made up to this millisecond need no catching up with.
    settled: i64,
    /// Prompts, steps and ends that are in the journal, as far as they belong there.
    done: Recent,
    /// The ids and texts of the prompts in the inbox, the newest first.
    inbox: VecDeque<(String, String)>,
    turn: Option<Turn>,
}

#[derive(Default)]
struct Turn {
    /// It has a prompt or a step, and is no mere compaction, whose end would settle another turn's work.
    has_work: bool,
    step: Step,
    /// How the turn would end now, if its last step was a final answer.
    end: Option<TurnEnd>,
    is_stopped: bool,
}

#[derive(Default)]
struct Step {
    id: String,
    /// Its texts and calls that have been seen.
    parts: Recent,
    running: Recent,
    unkept: String,
}

impl Turns {
    pub fn after(settled: i64) -> Self {
        Self { settled, ..Self::default() }
    }

    pub fn settle(&mut self, millisecond: i64) {
        self.settled = millisecond;
    }

    pub fn is_open(&self) -> bool {
        self.turn.is_some()
    }

    pub fn may_have_missed(&self, message: &Value) -> bool {
        message["time"]["created"].as_i64() > Some(self.settled)
    }

    /// Of an event that ends an execution.
    pub fn is_new(&self, event: &Value) -> bool {
        !self.done.contains(stem(event))
    }

    pub fn has_in_inbox(&self, message: &str) -> bool {
        self.inbox.iter().any(|(id, _)| id == message)
    }

    pub fn note_inbox(&mut self, items: &[Value]) {
        items.iter().for_each(|item| self.note_item(&item["id"], item));
    }

    /// `kind` is without `session.`.
    pub fn handle(&mut self, kind: &str, event: &Value, tools: &mut Tools, out: &mut Out) {
        let data = &event["data"];
        match kind {
            "inbox.enqueued" => self.note_item(&data["inboxID"], &data["item"]),
            "inbox.cancelled" => self.inbox.retain(|(id, _)| data["inboxID"] != *id),
            "inbox.delivered" => {
                if let Some((id, text)) = self.inbox.iter().find(|(id, _)| data["inboxID"] == *id).cloned() {
                    self.note_prompt(&id, None, &text, out);
                }
            }
            "step.started" => self.begin_step(data, out),
            "retry.scheduled" if self.is_open() => out.say(errors::retry(data, out.now)),
            // A request to the model like any other, but one that makes no turn.
            "compaction.started" => {
                self.open(out);
                out.say(FromRelay::Request);
            }
            "compaction.delta" => out.say(FromRelay::Output { text: String::new() }),
            "compaction.ended" | "compaction.failed" => {
                keep_usage(data, out);
                if kind == "compaction.ended" {
                    out.say(FromRelay::ContextTokens { tokens: None });
                }
                out.say(FromRelay::Step);
            }
            "shell.ended" => out.keep(JournalEntry::Shell {
                command: clipped(text(&data["shell"]["command"]), LONGEST_TEXT),
                output: clipped(text(&data["output"]["output"]), LONGEST_TEXT),
            }),
            "execution.succeeded" | "execution.failed" | "execution.interrupted" => {
                self.end_execution(kind, event, out)
            }
            _ => self.handle_step(kind, data, tools, out),
        }
    }

    /// One that is steered into a turn at its last word begins another, so that each gets its own reply.
    pub fn note_prompt(&mut self, message: &str, ours: Option<String>, text: &str, out: &mut Out) {
        self.inbox.retain(|(id, _)| id != message);
        if self.done.insert(message) {
            self.end_if_stopped(out);
            let turn = self.open(out);
            turn.step.keep_reply(out);
            turn.end.take().into_iter().for_each(|end| out.keep(JournalEntry::End { end }));
            turn.has_work = true;
            out.keep(JournalEntry::Prompt { id: ours, text: clipped(text, LONGEST_TEXT) });
        }
    }

    pub fn end_if_stopped(&mut self, out: &mut Out) {
        if self.turn.as_ref().is_some_and(|turn| turn.is_stopped) {
            self.finish(TurnEnd::Interrupted, out);
        }
    }

    /// For a turn that ended without an event, as all of version 1's do.
    pub fn end_unmarked(&mut self, otherwise: TurnEnd, out: &mut Out) {
        self.finish(self.turn.as_ref().and_then(|turn| turn.end.clone()).unwrap_or(otherwise), out);
    }

    fn note_item(&mut self, id: &Value, item: &Value) {
        let is_new = |id: &&str| !self.done.contains(id) && !self.has_in_inbox(id);
        if let Some(id) = size_limits::id(id).filter(|_| item["type"] == "user").filter(is_new) {
            self.inbox.truncate(MOST_WAITING - 1);
            self.inbox.push_front((id.to_owned(), clipped(text(&item["payload"]["text"]), LONGEST_TEXT)));
        }
    }

    fn open(&mut self, out: &mut Out) -> &mut Turn {
        self.turn.get_or_insert_with(|| {
            out.say(FromRelay::State { activity: Activity::Working });
            Turn::default()
        })
    }

    /// A retry starts the same step again.
    fn begin_step(&mut self, data: &Value, out: &mut Out) {
        let Some(id) = size_limits::id(&data["assistantMessageID"]).filter(|id| !self.done.contains(id))
        else {
            return;
        };
        let turn = self.open(out);
        (turn.has_work, turn.end, turn.is_stopped) = (true, None, false);
        if turn.step.id != id {
            turn.step = Step { id: id.to_owned(), ..turn.step.take_text() };
        }
        out.say(FromRelay::Request);
    }

    fn handle_step(&mut self, kind: &str, data: &Value, tools: &mut Tools, out: &mut Out) {
        let id = text(&data["assistantMessageID"]);
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.step.id == id && !id.is_empty()) else {
            return;
        };
        let (step, call) = (&mut turn.step, size_limits::id(&data["id"]).unwrap_or_default());
        match kind {
            "text.delta" => out.say(FromRelay::Output { text: clipped(text(&data["delta"]), LONGEST_TEXT) }),
            "reasoning.delta" | "tool.input.delta" | "tool.progress" => {
                out.say(FromRelay::Output { text: String::new() })
            }
            "text.ended"
                if step.parts.insert(&format!("text {}", data["ordinal"].as_u64().unwrap_or_default())) =>
            {
                let (gap, words) = (if step.unkept.is_empty() { "" } else { "\n\n" }, text(&data["text"]));
                if step.unkept.len() < LONGEST_TEXT && !words.trim().is_empty() {
                    step.unkept.extend([gap, words]);
                }
            }
            "tool.input.started" if !step.parts.contains(call) => tools.name(data),
            "tool.called" if step.parts.insert(call) => {
                step.running.insert(call);
                step.keep_reply(out);
                out.keep(JournalEntry::Tool {
                    command: tools.call(data),
                    call: Some(format!("{id}/{call}")),
                });
                out.say(FromRelay::Step);
            }
            "tool.success" | "tool.failed" if step.running.contains(call) => {
                step.running.remove(call);
                let patch = tools.patch(data);
                let text = tools.end(data, None, out);
                out.keep(JournalEntry::ToolResult {
                    text,
                    others_run: !step.running.is_empty(),
                    call: Some(format!("{id}/{call}")),
                    failed: kind == "tool.failed" || edits::has_bad_exit(&data["metadata"]),
                    patch,
                });
                out.say(FromRelay::Step);
            }
            "step.ended" | "step.failed" => {
                self.done.insert(id);
                // After a cut stream the model is asked only for the rest, which belongs to the same reply.
                *step = step.take_text();
                if kind == "step.ended" {
                    step.keep_reply(out);
                }
                keep_usage(data, out);
                tell_of_context(data, out);
                turn.end = match text(&data["finish"]) {
                    _ if kind == "step.failed" => return,
                    "" | "tool-calls" | "unknown" => None,
                    "length" => Some(failure("its reply was cut off at the model's limit of tokens")),
                    _ => Some(TurnEnd::Completed),
                };
                out.say(FromRelay::Step);
            }
            _ => {}
        }
    }

    fn end_execution(&mut self, kind: &str, event: &Value, out: &mut Out) {
        let is_new = self.done.insert(stem(event));
        let Some(turn) = self.turn.as_mut().filter(|_| is_new) else { return };
        let end = match (kind, text(&event["data"]["reason"])) {
            ("execution.succeeded", _) => turn.end.take().unwrap_or(TurnEnd::Completed),
            ("execution.failed", _) => errors::end(&event["data"]["error"], out.now),
            // It says the same when a person refuses a request. A signal's end is no interrupt.
            (_, "shutdown") => {
                turn.is_stopped = true;
                return calls::get(Tag::Alive, &["session", "active"], out);
            }
            (_, "inactivity") => failure("OpenCode ended the turn for inactivity"),
            _ => TurnEnd::Interrupted,
        };
        self.finish(end, out);
    }

    fn finish(&mut self, end: TurnEnd, out: &mut Out) {
        let Some(mut turn) = self.turn.take() else { return };
        // One that is interrupted in the wait for a retry never ends, and must not open a turn in a replay.
        self.done.insert(&turn.step.id);
        turn.step.keep_reply(out);
        if turn.has_work {
            out.keep(JournalEntry::End { end });
        }
        out.say(FromRelay::State { activity: Activity::Idle });
    }
}

impl Step {
    fn take_text(&mut self) -> Self {
        Self { unkept: std::mem::take(&mut self.unkept), ..Self::default() }
    }

    fn keep_reply(&mut self, out: &mut Out) {
        if !self.unkept.is_empty() {
            out.keep(JournalEntry::Reply { text: std::mem::take(&mut self.unkept) });
        }
    }
}

/// The message that marks an execution's end has that event's id, with another prefix.
fn stem(event: &Value) -> &str {
    size_limits::id(&event["id"]).and_then(|id| id.split_once('_')).map_or("", |(_, stem)| stem)
}

fn failure(detail: &str) -> TurnEnd {
    TurnEnd::Failed { fault: Fault::Other, detail: detail.to_owned(), until: None }
}
