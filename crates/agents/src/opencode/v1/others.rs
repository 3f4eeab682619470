//! The other sessions on the server: subagents, and conversations that a person opens in the interface.

use serde_json::Value;

use super::delivery::Choice;
use super::round;
use super::turns::{LONGEST_PROMPT, is_typed};
use crate::common::json::{clipped, text};
use crate::opencode::faults;
use crate::opencode::size_limits::{self, Recent};
use crate::opencode::usage::keep_usage;
use crate::relay::Out;
use crate::relay::wire::FromRelay;

#[derive(Default)]
pub struct Others {
    /// Those that are nobody's subagent.
    roots: Recent,
    busy: Recent,
    has_work: bool,
    /// Messages that have been seen before, replies whose tokens are counted, and tool calls that have returned.
    known: Recent,
    newest: Option<Prompted>,
}

/// A prompt to another session.
pub struct Prompted {
    session: String,
    pub message: String,
    pub created: i64,
    pub choice: Choice,
    pub text: String,
}

impl Others {
    pub fn handle(&mut self, kind: &str, session: &str, event: &Value, out: &mut Out) {
        let (info, part) = (&event["info"], &event["part"]);
        match kind {
            "session.created" | "session.updated" if info["parentID"].is_null() => {
                self.roots.insert(session);
            }
            "session.status" if event["status"]["type"] == "idle" => {
                if self.busy.contains(session) {
                    out.say(FromRelay::SubagentEnded { subagent: session.to_owned() });
                }
                self.busy.remove(session);
            }
            "session.status" => {
                self.busy.insert(session);
                faults::retry(&event["status"]).into_iter().for_each(|retry| out.say(retry));
            }
            // A fork copies old messages, which are no sign of work.
            "message.updated" if info["role"] == "assistant" && self.busy.contains(session) => {
                self.handle_reply(info, out)
            }
            "message.updated" if info["role"] == "user" => self.handle_prompt(session, info),
            "message.part.updated" if is_typed(part) => {
                let newest = self.newest.as_mut().filter(|newest| part["messageID"] == newest.message);
                newest
                    .into_iter()
                    .for_each(|newest| newest.text = clipped(text(&part["text"]), LONGEST_PROMPT));
            }
            "message.part.updated" | "message.part.delta" if self.busy.contains(session) => {
                let has_returned = matches!(text(&part["state"]["status"]), "completed" | "error");
                if has_returned && size_limits::id(&part["id"]).is_some_and(|id| self.known.insert(id)) {
                    out.say(FromRelay::ToolReturned { call: round::returned(part, Some(session)) });
                }
                out.say(FromRelay::Output { text: String::new() })
            }
            _ => {}
        }
        self.tell_of_work(out);
    }

    pub fn catch_up(&mut self, statuses: &Value, ours: &str, out: &mut Out) {
        self.busy = Recent::default();
        let sessions = statuses.as_object().into_iter().flat_map(|statuses| statuses.keys());
        sessions.filter(|session| *session != ours).for_each(|session| _ = self.busy.insert(session));
        self.tell_of_work(out);
    }

    /// The prompt that this conversation is starting on, unless it is a subagent's.
    pub fn take_prompted(&mut self, session: &str, out: &mut Out) -> Option<Prompted> {
        let prompted =
            self.newest.take_if(|newest| newest.session == session && self.roots.contains(session))?;
        self.busy.remove(session);
        self.tell_of_work(out);
        Some(prompted)
    }

    fn handle_prompt(&mut self, session: &str, info: &Value) {
        if let Some(id) = size_limits::id(&info["id"]).filter(|id| self.known.insert(id)) {
            self.newest = Some(Prompted {
                session: session.to_owned(),
                message: id.to_owned(),
                created: info["time"]["created"].as_i64().unwrap_or_default(),
                choice: Choice::of(info),
                text: String::new(),
            });
        }
    }

    /// Only a cut round is told as a request, since subagents that start together would look like a loop.
    fn handle_reply(&mut self, info: &Value, out: &mut Out) {
        if info["time"]["completed"].is_null()
            || !size_limits::id(&info["id"]).is_some_and(|id| self.known.insert(id))
        {
            return;
        }
        keep_usage(info, out);
        out.say(if round::is_cut(info) { FromRelay::Request } else { FromRelay::Step });
    }

    fn tell_of_work(&mut self, out: &mut Out) {
        let has_work = !self.busy.is_empty();
        if std::mem::replace(&mut self.has_work, has_work) != has_work {
            out.say(FromRelay::Background { has_work });
        }
    }
}
