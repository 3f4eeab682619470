//! One run's state, and where each frame goes.

use dogwatch_core::ConversationId;
use serde_json::{Value, json};

use super::asks::Asks;
use super::delivery::{Choice, Offer};
use super::others::Others;
use super::tags::{Response, Tag};
use super::turns::Turns;
use crate::common::json::{list, text};
use crate::opencode::args::Args;
use crate::opencode::calls;
use crate::opencode::commands::Command;
use crate::opencode::server;
use crate::opencode::size_limits;
use crate::opencode::usage::tell_of_window;
use crate::relay::journal::JournalEntry;
use crate::relay::wire::{FromRelay, ToRelay};
use crate::relay::{Act, Client, Dialect, Out, RelayArgs};

#[derive(Default)]
pub struct OpenCodeDialect {
    pub(super) relay_args: RelayArgs,
    pub(super) args: Args,
    /// An earlier run has kept a prompt, or the conversation is a fork.
    pub(super) has_history: bool,
    /// OpenCode gives a fork no agent and no model until its first prompt.
    pub(super) is_unprompted_fork: bool,
    pub(super) has_checked_in: bool,
    pub(super) url: String,
    /// OpenCode's word for a conversation. It is empty until the handshake has found one.
    pub(super) session: String,
    /// The status of each busy session, while catching up.
    pub(super) statuses: Value,
    pub(super) choice: Choice,
    pub(super) told_model: Option<String>,
    /// For the size of that model's context.
    has_asked_for_window: bool,
    pub(super) offer: Option<Offer>,
    pub(super) command: Option<Command>,
    pub(super) turns: Turns,
    pub(super) asks: Asks,
    pub(super) others: Others,
}

impl Dialect for OpenCodeDialect {
    /// All starts from the opening of the event stream.
    fn open(&mut self, _: &mut Out) {}

    fn apply_command(&mut self, told: ToRelay, out: &mut Out) {
        match told {
            ToRelay::Prompt { id, text, attachments, .. } => self.offer(id, text, attachments, out),
            ToRelay::Command { id, text } => self.begin_command(id, text, out),
            ToRelay::Answer { key, answer } => self.asks.answer(&key, answer, out),
            ToRelay::Interrupt => {
                self.offer.iter_mut().for_each(|offer| offer.is_interrupted = true);
                self.turns.note_interrupt();
                self.abort_if_due(out);
                self.asks.abort_all_but(&self.session, out);
            }
        }
    }

    fn handle(&mut self, frame: &Value, out: &mut Out) {
        let Some(response) = Response::of(frame) else {
            return self.handle_event(text(&frame["type"]), &frame["properties"], out);
        };
        match &response.tag {
            Tag::Lookup | Tag::Recall | Tag::Prompt => self.go_on_delivering(&response, out),
            Tag::Command(id, step) => self.go_on_with_command(id, *step, &response, out),
            Tag::Answer(request) if response.is_ok() || response.is_missing() => {
                self.asks.close(request, out)
            }
            Tag::Answer(_) | Tag::Abort if response.is_ok() => {}
            Tag::Answer(_) | Tag::Abort => out.say(FromRelay::Unreadable {
                what: format!("OpenCode's refusal: {}", response.error_text()),
            }),
            Tag::Providers => self.take_providers(list(&response.body["providers"]), out),
            Tag::Stream
            | Tag::Agents
            | Tag::Session
            | Tag::Fork
            | Tag::Baseline
            | Tag::Status
            | Tag::Permissions
            | Tag::Questions
            | Tag::Messages => self.go_on_catching_up(&response, out),
        }
    }
}

impl OpenCodeDialect {
    pub fn new(relay_args: RelayArgs, args: Args, has_history: bool) -> Self {
        Self { relay_args, choice: Choice::from(&args), args, has_history, ..Self::default() }
    }

    fn handle_event(&mut self, kind: &str, event: &Value, out: &mut Out) {
        if kind == "server.heartbeat" {
            return self.turns.end_if_abandoned(out);
        }
        let Some(session) = size_limits::id(&event["sessionID"]).filter(|_| self.has_checked_in) else {
            return;
        };
        // The server is this run's alone, so every request on it is for this session's person.
        self.asks.note_part(&event["part"], &self.relay_args.cwd, out);
        self.asks.handle(kind, session, event, out);
        if session != self.session {
            return self.handle_another(kind, session, event, out);
        }
        self.follow_compaction(kind, event, out);
        match kind {
            "session.status" => self.turns.handle_status(&event["status"], out),
            "session.error" if self.turns.is_open() => self.turns.note_error(&event["error"], out.now),
            "session.error" => self.note_refusal(text(&event["error"]["data"]["message"]), out),
            "session.updated" => self.choice.follow(&event["info"]),
            "message.updated" => self.turns.handle_message(&event["info"], out),
            "message.part.updated" => self.turns.handle_part(&event["part"], &mut self.offer, out),
            "message.part.delta" => self.turns.handle_delta(event, out),
            _ => {}
        }
        self.tell_of_model(out);
        // By the model's first answer the server has loaded its providers, so this holds nothing up.
        let has_answered = event["part"]["type"] == "step-start";
        if has_answered && !std::mem::replace(&mut self.has_asked_for_window, true) {
            calls::get(Tag::Providers, &["config", "providers"], out);
        }
        self.abort_if_due(out);
    }

    fn take_providers(&self, providers: &[Value], out: &mut Out) {
        let Some((provider, model)) = self.told_model.as_ref().and_then(|name| name.split_once('/')) else {
            return;
        };
        let provider = providers.iter().find(|it| it["id"] == provider);
        provider.into_iter().for_each(|provider| tell_of_window(&provider["models"][model], out));
    }

    /// Without `--model`, a new conversation has none until its first prompt.
    pub(super) fn tell_of_model(&mut self, out: &mut Out) {
        if let Some(name) = self.choice.model().filter(|name| self.told_model.as_ref() != Some(name)) {
            (self.told_model, self.has_asked_for_window) = (Some(name.clone()), false);
            out.say(FromRelay::Model { name });
        }
    }

    pub(super) fn abort_if_due(&mut self, out: &mut Out) {
        if self.turns.take_due_abort() {
            calls::post(Tag::Abort, &["session", &self.session, "abort"], json!({}), out);
        }
    }

    /// A person who prompts another conversation from the interface takes the session along.
    fn handle_another(&mut self, kind: &str, session: &str, event: &Value, out: &mut Out) {
        let is_free = !self.turns.is_open() && self.offer.as_ref().is_none_or(|offer| offer.is_refused);
        let starts = kind == "session.status" && event["status"]["type"] == "busy";
        match (is_free && starts).then(|| self.others.take_prompted(session, out)).flatten() {
            None => self.others.handle(kind, session, event, out),
            Some(prompted) => {
                self.enter(session, out);
                (self.offer, self.choice) = (None, prompted.choice);
                self.turns = Turns::after(prompted.created.saturating_sub(1));
                self.turns.note_prompt(&prompted.message, None, &prompted.text, out);
                self.turns.handle_status(&event["status"], out);
            }
        }
    }

    pub(super) fn enter(&mut self, session: &str, out: &mut Out) {
        self.session = session.to_owned();
        out.keep(JournalEntry::Conversation { id: ConversationId(session.to_owned()) });
        let program = self.relay_args.command.first().map_or("opencode", String::as_str);
        let command = [program, "attach", &self.url, "--session", session].map(str::to_owned);
        let command = [&command[..], &self.args.for_client].concat();
        out.acts.push(Act::Offer(Client { command, env: server::login(&self.relay_args) }));
    }
}
