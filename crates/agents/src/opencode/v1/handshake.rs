//! What follows each opening of the event stream: finding the conversation, or catching up with it.

use std::path::Path;

use dogwatch_core::{Activity, ConversationId};
use serde_json::{Value, json};

use super::asks::Kind;
use super::delivery::Choice;
use super::dialect::OpenCodeDialect;
use super::tags::{self, Response, Tag};
use super::turns::Turns;
use crate::common::json::{list, text};
use crate::opencode::calls::{self, StreamAction};
use crate::opencode::{OLDEST, size_limits};
use crate::relay::journal::JournalEntry;
use crate::relay::wire::FromRelay;
use crate::relay::{Act, Out};

impl OpenCodeDialect {
    /// One call at a time, each made when the last is answered.
    pub(super) fn go_on_catching_up(&mut self, response: &Response<'_>, out: &mut Out) {
        let body = response.body;
        match response.tag {
            Tag::Session if response.is_missing() => self.note_missing_session(response, out),
            Tag::Messages if !response.is_ok() => {
                let what = format!("the messages that were missed: {}", response.error_text());
                out.say(FromRelay::Unreadable { what });
                self.catch_up(&[], out);
            }
            _ if !response.is_ok() && !self.has_checked_in => out.acts.push(Act::Fail(response.error_text())),
            Tag::Stream if !response.is_ok() => {}
            _ if !response.is_ok() => calls::flow(StreamAction::Reopen, out),

            // The status comes first. Were it newer than the messages, a turn could end without its reply.
            Tag::Stream if self.has_checked_in => calls::get(Tag::Status, &["session", "status"], out),
            Tag::Status => {
                self.statuses = body.clone();
                calls::get(Tag::Permissions, &["permission"], out);
            }
            Tag::Permissions => {
                self.asks.replace(Kind::Permission, list(body), &self.statuses, out);
                calls::get(Tag::Questions, &["question"], out);
            }
            Tag::Questions => {
                self.asks.replace(Kind::Question, list(body), &self.statuses, out);
                tags::get_newest_messages(Tag::Messages, &self.session, out);
            }
            Tag::Messages => {
                let parts = list(body).iter().flat_map(|message| list(&message["parts"]));
                parts.for_each(|part| self.asks.note_part(part, &self.relay_args.cwd, out));
                self.catch_up(list(body), out)
            }

            _ if self.has_checked_in => {}
            Tag::Stream => {
                self.url = text(&body["url"]).to_owned();
                calls::get(Tag::Agents, &["agent"], out);
            }
            Tag::Agents => self.check_agent(list(body), out),
            Tag::Session => self.take_session(body, out),
            Tag::Fork => self.take_fork(body, out),
            Tag::Baseline => self.check_in(list(body), out),
            Tag::Lookup
            | Tag::Recall
            | Tag::Prompt
            | Tag::Answer(_)
            | Tag::Abort
            | Tag::Providers
            | Tag::Command(..) => {}
        }
    }

    fn check_agent(&mut self, agents: &[Value], out: &mut Out) {
        if let Err(words) = self.args.check_agent(agents, "name") {
            return out.acts.push(Act::Fail(words));
        }
        if let Some(source) = self.relay_args.fork.take() {
            return calls::post(Tag::Fork, &["session", &source.0, "fork"], json!({}), out);
        }
        match self.relay_args.resume.as_ref().map(|id| &id.0).or(self.args.session.as_ref()) {
            Some(session) => calls::get(Tag::Session, &["session", session], out),
            None => self.create_session(out),
        }
    }

    fn create_session(&mut self, out: &mut Out) {
        self.relay_args.resume = None;
        calls::post(Tag::Session, &["session"], self.choice.for_session(), out);
    }

    /// The stream now holds an event for each copied message. A new one holds none, and the copy is resumed on it.
    fn take_fork(&mut self, copy: &Value, out: &mut Out) {
        let Some(id) = size_limits::id(&copy["id"]).map(|id| ConversationId(id.to_owned())) else {
            return out.acts.push(Act::Fail("opencode named no copy of the conversation".to_owned()));
        };
        out.keep(JournalEntry::Conversation { id: id.clone() });
        out.keep(JournalEntry::Copied);
        (self.relay_args.resume, self.has_history) = (Some(id), true);
        calls::flow(StreamAction::Reopen, out);
    }

    fn note_missing_session(&mut self, response: &Response<'_>, out: &mut Out) {
        match (&self.relay_args.resume, &self.args.session) {
            (Some(_), _) if self.has_history => {
                out.say(FromRelay::ConversationGone { detail: response.error_text() })
            }
            (Some(_), None) => self.create_session(out),
            _ => out.acts.push(Act::Fail(response.error_text())),
        }
    }

    fn take_session(&mut self, session: &Value, out: &mut Out) {
        let Some(id) = size_limits::id(&session["id"]) else {
            return out.acts.push(Act::Fail("opencode named no conversation".to_owned()));
        };
        // A conversation has the version that made it, which for a new one is the server's.
        let is_new = !self.has_history && self.args.session.is_none();
        if let Some(words) = OLDEST.refusal(text(&session["version"])).filter(|_| is_new) {
            return out.acts.push(Act::Fail(words));
        }
        let directory = text(&session["directory"]);
        // Its events would go to the stream of that directory.
        if self.args.session.is_some() && !self.has_history && Path::new(directory) != self.relay_args.cwd {
            let words = format!("conversation {id} belongs to {directory}; name it with --cwd");
            return out.acts.push(Act::Fail(words));
        }
        // Flags are for the first prompt. After that, what a person chose in the interface outranks them.
        let own = Choice::of(session);
        let own = if self.relay_args.has_new_model { own.without_model() } else { own };
        let given = std::mem::take(&mut self.choice);
        self.choice = if self.has_history { own.or(given) } else { given.or(own) };
        self.is_unprompted_fork = self.has_history && session["agent"].is_null();
        self.enter(id, out);
        tags::get_newest_messages(Tag::Baseline, id, out);
    }

    fn check_in(&mut self, last_messages: &[Value], out: &mut Out) {
        let mut newest_first = last_messages.iter().rev().map(|message| &message["info"]);
        let newest = newest_first.clone().next().and_then(|info| info["time"]["created"].as_i64());
        if let Some(copied) = newest_first.find(|info| self.is_unprompted_fork && info["summary"] != true) {
            self.choice.follow(copied);
        }
        (self.turns, self.has_checked_in) = (Turns::after(newest.unwrap_or_default()), true);
        self.tell_of_model(out);
        out.say(FromRelay::KnowsRepeats);
        out.say(FromRelay::State { activity: Activity::Idle });
        calls::flow(StreamAction::Read, out);
    }

    fn catch_up(&mut self, messages: &[Value], out: &mut Out) {
        let statuses = std::mem::take(&mut self.statuses);
        self.turns.catch_up(messages, &mut self.offer, out);
        self.others.catch_up(&statuses, &self.session, out);
        // Idle sessions are left out.
        self.turns.handle_status(statuses.get(&self.session).unwrap_or(&json!({ "type": "idle" })), out);
        self.abort_if_due(out);
        calls::flow(StreamAction::Read, out);
    }
}
