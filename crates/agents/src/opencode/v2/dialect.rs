//! One run's state, and where each frame goes.

use std::time::Duration;

use dogwatch_core::{ConversationId, TurnEnd};
use serde_json::{Value, json};

use super::asks::Asks;
use super::commands::Running;
use super::delivery::Offer;
use super::opening::Start;
use super::others::Others;
use super::tags::{Response, Tag};
use super::tools::Tools;
use super::turns::Turns;
use crate::common::json::{list, text};
use crate::opencode::args::Args;
use crate::opencode::usage::tell_of_window;
use crate::opencode::{calls, server, size_limits};
use crate::relay::journal::JournalEntry;
use crate::relay::wire::{FromRelay, ToRelay};
use crate::relay::{Act, Client, Dialect, Out, RelayArgs};

#[derive(Default)]
pub struct OpenCodeDialect {
    pub(super) relay_args: RelayArgs,
    pub(super) args: Args,
    /// An earlier run has kept a prompt, or the conversation is a fork.
    pub(super) has_history: bool,
    pub(super) start: Start,
    pub(super) has_checked_in: bool,
    pub(super) url: String,
    /// OpenCode's word for a conversation. It is empty until the opening has found one.
    pub(super) session: String,
    /// The conversation's, which a person can change.
    pub(super) directory: String,
    /// The sessions that are at work, while catching up.
    pub(super) active: Value,
    pub(super) offer: Option<Offer>,
    pub(super) command: Option<Running>,
    pub(super) turns: Turns,
    pub(super) tools: Tools,
    pub(super) asks: Asks,
    pub(super) others: Others,
    model: Option<String>,
    /// For the size of that model's context.
    has_asked_for_window: bool,
}

impl Dialect for OpenCodeDialect {
    /// All starts from the opening of the event stream.
    fn open(&mut self, _: &mut Out) {}

    fn apply_command(&mut self, told: ToRelay, out: &mut Out) {
        match told {
            ToRelay::Prompt { id, text, attachments, .. } => self.offer(id, text, attachments, out),
            ToRelay::Command { id, text } => self.begin_command(id, text, out),
            ToRelay::Answer { key, answer } => self.asks.answer(&key, &answer, out),
            ToRelay::Interrupt => {
                // Sent before the prompt has left the inbox, it would leave it there for the next turn.
                self.offer.iter_mut().for_each(|offer| offer.is_interrupted = true);
                let ours = Some(self.session.as_str()).filter(|_| self.turns.is_open());
                let others = self.asks.sessions().into_iter().filter(|session| *session != self.session);
                ours.into_iter().chain(others).for_each(|session| interrupt(session, out));
            }
        }
        self.asks.tell(&self.tools, &self.directory, out);
    }

    fn handle(&mut self, frame: &Value, out: &mut Out) {
        match Response::of(frame) {
            Some(response) => self.handle_response(&response, out),
            None if self.has_checked_in => self.handle_event(frame, out),
            None => {}
        }
        self.asks.tell(&self.tools, &self.directory, out);
    }

    fn idle_timeout(&self) -> Option<Duration> {
        self.start.pause().or_else(|| self.command.as_ref()?.pause())
    }

    fn handle_silence(&mut self, out: &mut Out) {
        self.go_on_after_pause(out);
        self.end_command_without_prompt(out);
    }
}

impl OpenCodeDialect {
    pub fn new(relay_args: RelayArgs, args: Args, has_history: bool) -> Self {
        Self { relay_args, args, has_history, ..Self::default() }
    }

    fn handle_response(&mut self, response: &Response<'_>, out: &mut Out) {
        match &response.tag {
            Tag::Stream if self.has_checked_in => self.begin_catching_up(response, out),
            Tag::Stream => self.begin_opening(response, out),
            Tag::Opening(_) if self.has_checked_in => {}
            Tag::Opening(step) => self.go_on_opening(*step, response, out),
            Tag::CatchingUp(step) => self.go_on_catching_up(*step, response, out),
            Tag::Delivery(step) => self.go_on_delivering(*step, response, out),
            Tag::Command(id, _) => self.go_on_with_command(id, response, out),
            Tag::Alive if response.is_ok() => self.turns.end_if_stopped(out),
            Tag::Answer(request) if response.is_ok() || response.is_missing() => self.asks.close(request),
            Tag::Alive => {}
            Tag::Models => {
                let mut models = list(&response.body["data"]).iter();
                let ours = models.find(|model| name_of(model) == self.model);
                ours.into_iter().for_each(|model| tell_of_window(model, out));
            }
            Tag::Abort if response.is_ok() => {}
            Tag::Answer(_) | Tag::Abort => out.say(FromRelay::Unreadable {
                what: format!("OpenCode's refusal: {}", response.error_text()),
            }),
        }
    }

    pub(super) fn handle_event(&mut self, event: &Value, out: &mut Out) {
        let (kind, data) = (text(&event["type"]), &event["data"]);
        // The server is this run's alone, so every request on it is for this session's person.
        self.asks.handle(kind, data);
        self.others.handle_shells(kind, data, out);
        let (Some(kind), Some(session)) =
            (kind.strip_prefix("session."), size_limits::id(&data["sessionID"]))
        else {
            return;
        };
        // A person who prompts another conversation from the interface takes the session along.
        let is_free = !self.turns.is_open() && self.offer.is_none();
        if session != self.session && is_free && self.others.is_prompted_by_a_person(kind, session, data) {
            self.enter(session, text(&event["location"]["directory"]), out);
            self.turns = Turns::after(event["created"].as_i64().unwrap_or_default().saturating_sub(1));
        }
        if session != self.session {
            return self.others.handle(kind, session, data, &mut self.tools, out);
        }
        self.follow_command(kind, data, out);
        match kind {
            "model.selected" | "step.started" => self.tell_of_model(&data["model"], out),
            "moved" => text(&data["location"]["directory"]).clone_into(&mut self.directory),
            "inbox.delivered" => self.note_delivery(text(&data["inboxID"]), out),
            "inbox.cancelled"
                if self.offer.as_ref().is_some_and(|offer| data["inboxID"] == offer.message) =>
            {
                self.withdraw_offer(TurnEnd::Interrupted, out)
            }
            // It can fail before it gets to its inbox, where the prompt then stays.
            "execution.failed" if self.turns.is_new(event) => self.note_delivery_if_stored(out),
            _ => {}
        }
        // By the model's first request the server has loaded its providers, so this holds nothing up.
        if kind == "step.started" && !std::mem::replace(&mut self.has_asked_for_window, true) {
            calls::get(Tag::Models, &["model"], out);
        }
        self.turns.handle(kind, event, &mut self.tools, out);
    }

    pub(super) fn tell_of_model(&mut self, model: &Value, out: &mut Out) {
        let Some(name) = name_of(model) else { return };
        if self.model.replace(name.clone()).as_ref() != Some(&name) {
            self.has_asked_for_window = false;
            out.say(FromRelay::Model { name });
        }
    }

    pub(super) fn enter(&mut self, session: &str, directory: &str, out: &mut Out) {
        self.session = session.to_owned();
        if !directory.is_empty() {
            self.directory = directory.to_owned();
        }
        out.keep(JournalEntry::Conversation { id: ConversationId(session.to_owned()) });
        let program = self.relay_args.command.first().map_or("opencode", String::as_str);
        // What is a flag in version 1 is a command here, and only that takes the interface's other flags.
        let (mini, flags): (Vec<&str>, Vec<&str>) =
            self.args.for_client.iter().map(String::as_str).partition(|word| *word == "--mini");
        let words = [program].into_iter().chain(mini.first().map(|_| "mini"));
        let words = words.chain(["--server", &self.url, "--session", session]).chain(flags);
        let command = words.map(str::to_owned).collect();
        out.acts.push(Act::Offer(Client { command, env: server::login(&self.relay_args) }));
    }
}

fn name_of(model: &Value) -> Option<String> {
    Some(format!("{}/{}", size_limits::id(&model["providerID"])?, size_limits::id(&model["id"])?))
}

pub fn interrupt(session: &str, out: &mut Out) {
    calls::post(Tag::Abort, &["session", session, "interrupt"], json!(null), out);
}
