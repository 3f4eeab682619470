//! From the first opening of the event stream to a conversation that can take a prompt.

use std::path::Path;
use std::time::Duration;

use dogwatch_core::Activity;
use serde_json::{Value, json};

use super::dialect::OpenCodeDialect;
use super::tags::{self, Opening, Response};
use super::turns::Turns;
use crate::McpServer;
use crate::common::handshake;
use crate::common::json::{list, text};
use crate::opencode::calls::{self, StreamAction, without_nulls};
use crate::opencode::size_limits;
use crate::relay::journal::JournalEntry;
use crate::relay::wire::FromRelay;
use crate::relay::{Act, Out};

/// Between looks at what the server does in the background. It gives the model an MCP server's tools 100 ms
/// after it has connected, and nothing tells when.
const PAUSE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Start {
    after_pause: Option<Opening>,
    /// For a conversation that has no model of its own.
    default_model: Value,
    migration: Value,
}

impl Start {
    pub fn pause(&self) -> Option<Duration> {
        self.after_pause.map(|_| PAUSE)
    }
}

impl OpenCodeDialect {
    pub(super) fn begin_opening(&mut self, stream: &Response<'_>, out: &mut Out) {
        if !stream.is_ok() {
            return fail(handshake::unknown(&handshake::quoted(&stream.error_text())), out);
        }
        if !self.args.for_client.is_empty() && !self.args.for_client.contains(&"--mini".to_owned()) {
            return fail("OpenCode 2 takes --no-replay and --replay-limit only with --mini".to_owned(), out);
        }
        self.url = text(&stream.body["url"]).to_owned();
        self.ask(Opening::Info, out);
    }

    pub(super) fn go_on_after_pause(&mut self, out: &mut Out) {
        if let Some(step) = self.start.after_pause.take() {
            self.ask(step, out);
        }
    }

    /// One call at a time, each made when the last is answered.
    pub(super) fn go_on_opening(&mut self, step: Opening, response: &Response<'_>, out: &mut Out) {
        let data = &response.body["data"];
        match step {
            Opening::Info if text(&response.body["version"]).starts_with("2.") => {
                self.ask(Opening::Agents, out)
            }
            Opening::Info => fail(handshake::unknown(&handshake::quoted(&response.error_text())), out),
            // On a busy machine the server stops waiting for its plugins after 5 s. The launch grace is the limit.
            Opening::Agents | Opening::DefaultModel | Opening::Mcp
                if response.body["service"] == "plugin" =>
            {
                self.start.after_pause = Some(step)
            }
            // The session can do without what these tell.
            Opening::DefaultModel => {
                self.start.default_model = data.clone();
                self.ask(Opening::Mcp, out);
            }
            Opening::Mcp => {
                let ours = list(data).iter().find(|server| server["name"] == McpServer::NAME);
                let is_pending = ours.is_some_and(|server| server["status"]["status"] == "pending");
                self.start.after_pause = Some(if is_pending { Opening::Mcp } else { Opening::Migration });
            }
            Opening::Migration => {
                self.start.migration = response.body.clone();
                self.ask(Opening::Session, out);
            }
            Opening::Session if response.is_missing() => self.note_missing_session(response, out),
            _ if !response.is_ok() => fail(response.error_text(), out),

            Opening::Agents => match self.args.check_agent(list(data), "id") {
                Err(words) => fail(words, out),
                Ok(()) => self.ask(Opening::DefaultModel, out),
            },
            Opening::Session if self.relay_args.fork.is_some() => self.ask(Opening::Fork, out),
            Opening::Session => self.take_session(data, out),
            Opening::Fork => {
                self.has_history = true;
                self.take_session(data, out);
                out.keep(JournalEntry::Copied);
            }
            Opening::Switch => self.ask(Opening::Switch, out),
            Opening::Leftovers => {
                self.turns.note_inbox(list(data));
                self.ask(Opening::Baseline, out);
            }
            Opening::Baseline => {
                self.turns.settle(data[0]["time"]["created"].as_i64().unwrap_or_default());
                self.has_checked_in = true;
                out.say(FromRelay::KnowsRepeats);
                out.say(FromRelay::State { activity: Activity::Idle });
                calls::flow(StreamAction::Read, out);
            }
        }
    }

    fn ask(&mut self, step: Opening, out: &mut Out) {
        let relay_args = &self.relay_args;
        let wanted = relay_args
            .fork
            .as_ref()
            .or(relay_args.resume.as_ref())
            .map(|id| &id.0)
            .or(self.args.session.as_ref());
        match (step, wanted) {
            (Opening::Info, _) => calls::get(step, &["info"], out),
            (Opening::Agents, _) => calls::get(step, &["agent"], out),
            (Opening::DefaultModel, _) => calls::get(step, &["model", "default"], out),
            (Opening::Mcp, _) if relay_args.mcp.is_none() => self.ask(Opening::Migration, out),
            (Opening::Mcp, _) => calls::get(step, &["mcp"], out),
            (Opening::Migration, Some(_)) => calls::get(step, &["experimental", "migration", "v1"], out),
            (Opening::Session, Some(id)) => calls::get(step, &["session", id], out),
            (Opening::Fork, Some(id)) => calls::post(step, &["session", id, "fork"], json!({}), out),
            (Opening::Migration | Opening::Session | Opening::Fork, None) => {
                let choice = json!({ "agent": self.args.agent.take(), "model": self.take_given_model() });
                calls::post(Opening::Session, &["session"], without_nulls(choice), out)
            }
            (Opening::Switch, _) => self.switch(out),
            (Opening::Leftovers, _) => calls::get(step, &["session", &self.session, "inbox"], out),
            (Opening::Baseline, _) => tags::get_messages(step, &self.session, Some(1), out),
        }
    }

    /// A conversation of version 1 is missing until the first start of version 2 has imported it.
    fn note_missing_session(&mut self, response: &Response<'_>, out: &mut Out) {
        let migration = &self.start.migration;
        match (text(&migration["status"]), &self.relay_args.resume) {
            ("running" | "required", _) => self.start.after_pause = Some(Opening::Migration),
            ("error", _) => {
                let cause = handshake::quoted(text(&migration["error"]));
                fail(format!("OpenCode 2 couldn't import the conversations of OpenCode 1: {cause}"), out)
            }
            (_, Some(_)) if self.has_history => {
                let hint = "OpenCode 2 imports the conversations of OpenCode 1 only at its first start";
                out.say(FromRelay::ConversationGone { detail: format!("{} ({hint})", response.error_text()) })
            }
            (_, Some(_)) if self.args.session.is_none() => {
                self.relay_args.resume = None;
                self.ask(Opening::Session, out)
            }
            _ => fail(response.error_text(), out),
        }
    }

    fn take_session(&mut self, session: &Value, out: &mut Out) {
        let Some(id) = size_limits::id(&session["id"]) else {
            return fail("opencode named no conversation".to_owned(), out);
        };
        let directory = text(&session["location"]["directory"]);
        if self.args.session.is_some() && !self.has_history && Path::new(directory) != self.relay_args.cwd {
            return fail(format!("conversation {id} belongs to {directory}; name it with --cwd"), out);
        }
        // OpenCode stores the choice, so after the first run a person's own outranks the flags.
        if self.has_history || (self.relay_args.resume.is_some() && self.args.session.is_none()) {
            self.args.agent = None;
            self.args.model.take_if(|_| !self.relay_args.has_new_model);
        }
        self.turns = Turns::default();
        self.enter(id, directory, out);
        let default = std::mem::take(&mut self.start.default_model);
        self.tell_of_model(session.get("model").unwrap_or(&default), out);
        self.switch(out);
    }

    /// Applies one flag that is still to be applied, or else goes on.
    fn switch(&mut self, out: &mut Out) {
        let (what, choice) = match self.args.agent.take() {
            Some(agent) => ("agent", json!(agent)),
            None => ("model", self.take_given_model()),
        };
        if choice.is_null() {
            return self.ask(Opening::Leftovers, out);
        }
        self.tell_of_model(&choice, out);
        calls::post(Opening::Switch, &["session", &self.session, what], json!({ what: choice }), out);
    }

    fn take_given_model(&mut self) -> Value {
        let Some((provider, model)) = self.args.model.take() else { return Value::Null };
        let (id, variant) =
            model.split_once('#').map_or((&*model, None), |(id, variant)| (id, Some(variant)));
        without_nulls(json!({ "providerID": provider, "id": id, "variant": variant }))
    }
}

fn fail(words: String, out: &mut Out) {
    out.acts.push(Act::Fail(words));
}
