//! All else that works on the server: subagents, a person's other conversations, and commands in the background.

use std::collections::BTreeSet;

use serde_json::Value;

use super::errors;
use super::tools::Tools;
use crate::opencode::size_limits::{self, Recent};
use crate::opencode::usage::keep_usage;
use crate::relay::Out;
use crate::relay::wire::FromRelay;

const MOST_SHELLS: usize = 256;

#[derive(Default)]
pub struct Others {
    /// Of the sessions that were made in this run.
    roots: Recent,
    subagents: Recent,
    busy: Recent,
    /// Commands that outlive their tool call.
    shells: BTreeSet<String>,
    ended_shells: Recent,
    has_work: bool,
}

impl Others {
    /// `kind` is without `session.`.
    pub fn handle(&mut self, kind: &str, session: &str, data: &Value, tools: &mut Tools, out: &mut Out) {
        match kind {
            "created" if data["parentID"].is_string() => _ = self.subagents.insert(session),
            "created" | "forked" => _ = self.roots.insert(session),
            "execution.started" => _ = self.busy.insert(session),
            "execution.succeeded" | "execution.failed" | "execution.interrupted" => {
                if self.busy.contains(session) {
                    out.say(FromRelay::SubagentEnded { subagent: session.to_owned() });
                }
                self.busy.remove(session);
            }
            "retry.scheduled" => out.say(errors::retry(data, out.now)),
            "text.delta" | "reasoning.delta" | "tool.input.delta" | "tool.progress" | "compaction.delta" => {
                out.say(FromRelay::Output { text: String::new() })
            }
            "tool.input.started" => tools.name(data),
            "tool.called" => _ = tools.call(data),
            "tool.success" | "tool.failed" => {
                tools.end(data, Some(session), out);
                out.say(FromRelay::Step);
            }
            "step.ended" | "compaction.ended" => {
                keep_usage(data, out);
                out.say(FromRelay::Step);
            }
            "step.failed" | "compaction.failed" => keep_usage(data, out),
            _ => {}
        }
        self.tell_of_work(out);
    }

    pub fn handle_shells(&mut self, kind: &str, data: &Value, out: &mut Out) {
        match (kind, size_limits::id(&data["metadata"]["shellID"]), size_limits::id(&data["id"])) {
            ("session.tool.success", Some(shell), _) if data["metadata"]["status"] == "running" => {
                if !self.ended_shells.contains(shell) && self.shells.len() < MOST_SHELLS {
                    self.shells.insert(shell.to_owned());
                }
            }
            ("shell.exited" | "shell.deleted", _, Some(shell)) => {
                self.ended_shells.insert(shell);
                self.shells.remove(shell);
            }
            _ => return,
        }
        self.tell_of_work(out);
    }

    /// A subagent's prompt looks the same, but only a session that is at work can give one.
    pub fn is_prompted_by_a_person(&self, kind: &str, session: &str, data: &Value) -> bool {
        let is_root =
            self.roots.contains(session) || (self.busy.is_empty() && !self.subagents.contains(session));
        kind == "inbox.enqueued" && data["item"]["type"] == "user" && is_root && !self.busy.contains(session)
    }

    pub fn catch_up(&mut self, active: &Value, shells: &[Value], ours: &str, out: &mut Out) {
        self.busy = Recent::default();
        let sessions = active.as_object().into_iter().flat_map(|sessions| sessions.keys());
        sessions.filter(|session| *session != ours).for_each(|session| _ = self.busy.insert(session));
        self.shells
            .retain(|id| shells.iter().any(|shell| shell["id"] == *id && shell["status"] == "running"));
        self.tell_of_work(out);
    }

    fn tell_of_work(&mut self, out: &mut Out) {
        let has_work = !self.busy.is_empty() || !self.shells.is_empty();
        if std::mem::replace(&mut self.has_work, has_work) != has_work {
            out.say(FromRelay::Background { has_work });
        }
    }
}
