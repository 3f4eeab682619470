//! The client's side of the protocol: one session, and one prompt at a time.

use std::collections::VecDeque;
use std::time::Duration;

use dogwatch_core::{Activity, AttachedFile, ConversationId};
use serde_json::{Value, json};

use super::commands::{Commands, TO_ANNOUNCE, asks_for_new_conversation};
use super::context::Context;
use super::cost::CostTotal;
use super::errors;
use super::model::Model;
use super::opening::{self, Opening};
use super::permissions::{self, Permissions};
use super::quirks::Quirks;
use super::rpc::{self, Frame, NO_SUCH_METHOD, Outcome, Rpc};
use super::turn::Turn;
use crate::common::attachments::{self, Content};
use crate::common::commands::{failed, ran};
use crate::relay::journal::JournalEntry;
use crate::relay::wire::{FromRelay, ToRelay};
use crate::relay::{Dialect, Out, RelayArgs};

/// Any more are dropped, and so end as unconfirmed.
const MOST_HELD: usize = 16;
const SECOND_TRY: &str = "[dogwatch] An earlier try at the next message was interrupted and is no longer in this \
    conversation. It had already used tools, so find out what is done before you act.\n\n";

pub struct AcpDialect {
    quirks: Quirks,
    rpc: Rpc,
    opening: Opening,
    session: Option<ConversationId>,
    turn: Option<Turn>,
    /// A prompt to a busy agent can erase the one that it is working on.
    held: VecDeque<Prompt>,
    permissions: Permissions,
    spending: CostTotal,
    model: Model,
    context: Context,
    commands: Commands,
    /// The command for which a new session has been asked for.
    renewal: Option<Prompt>,
}

struct Prompt {
    id: String,
    text: String,
    has_used_tools: bool,
    attachments: Vec<AttachedFile>,
    is_command: bool,
}

impl AcpDialect {
    pub fn new(quirks: Quirks, relay_args: &RelayArgs, spending: CostTotal) -> Self {
        Self {
            quirks,
            rpc: Rpc::default(),
            opening: Opening::new(relay_args),
            session: None,
            turn: None,
            held: VecDeque::new(),
            permissions: Permissions::new(quirks, relay_args.cwd.clone()),
            spending,
            model: Model::before(relay_args),
            context: Context::default(),
            commands: Commands::default(),
            renewal: None,
        }
    }

    fn check_in(&mut self, session: Option<ConversationId>, out: &mut Out) {
        let Some(id) = session else { return };
        self.session = Some(id.clone());
        out.keep(JournalEntry::Conversation { id: id.clone() });
        if !self.model.restore(&id, &mut self.rpc, out) {
            self.rest(out);
        }
    }

    fn rest(&mut self, out: &mut Out) {
        out.say(FromRelay::State { activity: Activity::Idle });
        self.prompt_if_free(out);
    }

    fn hold(&mut self, prompt: Prompt) {
        let mut known = self.turn.iter().map(|turn| &turn.id).chain(self.held.iter().map(|held| &held.id));
        if !known.any(|known| *known == prompt.id) && self.held.len() < MOST_HELD {
            self.held.push_back(prompt);
        }
    }

    fn prompt_if_free(&mut self, out: &mut Out) {
        let Some(session) = self.session.as_ref().filter(|_| self.turn.is_none() && self.renewal.is_none())
        else {
            return;
        };
        self.renewal =
            self.held.pop_front_if(|next| next.is_command && asks_for_new_conversation(&next.text));
        if self.renewal.is_some() {
            out.say(FromRelay::State { activity: Activity::Working });
            return self.opening.ask_for_new_session(&mut self.rpc, out);
        }
        if self.awaits_commands() {
            return out.say(FromRelay::State { activity: Activity::Working });
        }
        let Some(Prompt { id, text, has_used_tools, attachments, is_command }) = self.held.pop_front() else {
            return;
        };
        let given =
            if is_command { self.commands.check(&text) } else { Ok(self.quirks.escaped_for_prompt(&text)) };
        let given = match given {
            Ok(given) => given,
            Err(why) => {
                out.keep(JournalEntry::Command { id, text, outcome: failed(&why) });
                return self.rest(out);
            }
        };
        let warning = has_used_tools.then(|| SECOND_TRY.to_owned());
        let texts = warning.into_iter().chain([given]);
        let contents = texts.map(Content::Text).chain(attachments::contents(&attachments));
        let prompt: Vec<Value> = contents.filter_map(|content| self.block(content)).collect();
        if !self.quirks.has_own_receipts {
            out.keep(JournalEntry::Offered);
        }
        out.say(FromRelay::State { activity: Activity::Working });
        self.rpc.request("session/prompt", json!({"sessionId": session, "prompt": prompt}), out);
        self.turn = Some(Turn::new(id, text, is_command));
    }

    fn awaits_commands(&self) -> bool {
        !self.commands.are_known() && self.held.front().is_some_and(|next| next.is_command)
    }

    /// A text is no `resource`, since Gemini drops the images of a prompt that has one.
    fn block(&self, content: Content<'_>) -> Option<Value> {
        match content {
            Content::Text(text) => Some(json!({"type": "text", "text": text})),
            Content::Media { media_type, base64, .. } => {
                let fits = media_type.starts_with("image/") || self.quirks.takes_documents_as_images;
                let block = json!({"type": "image", "mimeType": media_type, "data": base64});
                (fits && self.opening.takes_images).then_some(block)
            }
        }
    }

    fn interrupt(&mut self, out: &mut Out) {
        if let Some(turn) = &mut self.turn {
            turn.is_cancelled = true;
            rpc::notify("session/cancel", json!({"sessionId": self.session}), out);
        }
        // This comes second, or the agent would take it for a refusal and go on.
        self.permissions.cancel_all(out);
    }

    fn finish_renewal(&mut self, Prompt { id, text, .. }: Prompt, outcome: Outcome<'_>, out: &mut Out) {
        let outcome = match outcome.map_err(errors::detail).and_then(|it| Ok((opening::id_of(it)?, it))) {
            Ok((session, settings)) => {
                self.model.handle(settings, out);
                (self.session, self.spending) = (Some(session.clone()), CostTotal::default());
                out.keep(JournalEntry::Conversation { id: session });
                ran("")
            }
            Err(why) => failed(&why),
        };
        out.keep(JournalEntry::Command { id, text, outcome });
        self.rest(out);
    }

    fn handle_response(&mut self, outcome: Outcome<'_>, out: &mut Out) {
        if let Some(command) = self.renewal.take() {
            return self.finish_renewal(command, outcome, out);
        }
        let Some(mut turn) = self.turn.take() else {
            if self.model.handle_restored(outcome, out) {
                return self.rest(out);
            }
            outcome.into_iter().for_each(|result| _ = self.model.handle(result, out));
            let session = self.opening.go_on(outcome, &self.quirks, &mut self.rpc, out);
            return self.check_in(session, out);
        };
        self.context.tell(out);
        turn.end(outcome, out);
        self.permissions.cancel_all(out);
        self.rest(out);
    }

    fn handle_update(&mut self, params: &Value, out: &mut Out) {
        let ours = self.session.as_ref().filter(|session| params["sessionId"] == session.0);
        // The first list can come before the session's id.
        if ours.is_some() || self.session.is_none() {
            let was_waiting = self.awaits_commands();
            self.commands.handle_update(&params["update"]);
            if was_waiting && self.commands.are_known() {
                return self.prompt_if_free(out);
            }
        }
        if let Some(session) = ours {
            self.spending.handle(session, &params["update"], out);
            self.model.handle_update(session, &params["update"], out);
            self.context.handle(&params["update"], self.turn.is_some(), out);
        }
        match &mut self.turn {
            Some(turn) if ours.is_some() => turn.handle(&params["update"], &self.quirks, out),
            Some(_) => {}
            None => self.opening.note_update(&params["update"]),
        }
    }

    fn handle_permission(&mut self, id: &Value, params: &Value, out: &mut Out) {
        if let Some(turn) = &mut self.turn {
            turn.note_receipt(out);
            if turn.is_cancelled {
                return permissions::cancel(id, out);
            }
        }
        let known = self.turn.as_ref().map(|turn| turn.known_of(&params["toolCall"])).unwrap_or_default();
        self.permissions.add(id, params, known, out);
    }
}

impl Dialect for AcpDialect {
    fn open(&mut self, out: &mut Out) {
        self.opening.begin(&mut self.rpc, out);
    }

    fn apply_command(&mut self, told: ToRelay, out: &mut Out) {
        match told {
            ToRelay::Prompt { id, text, has_used_tools, attachments } => {
                self.hold(Prompt { id, text, has_used_tools, attachments, is_command: false });
                self.prompt_if_free(out);
            }
            ToRelay::Command { id, text } => {
                self.hold(Prompt {
                    id,
                    text,
                    has_used_tools: false,
                    attachments: Vec::new(),
                    is_command: true,
                });
                self.prompt_if_free(out);
            }
            ToRelay::Answer { key, answer } => self.permissions.answer(&key, &answer, out),
            ToRelay::Interrupt => self.interrupt(out),
        }
    }

    fn handle(&mut self, frame: &Value, out: &mut Out) {
        match self.rpc.read(frame) {
            Some(Frame::Response(outcome)) => self.handle_response(outcome, out),
            Some(Frame::Notification { method: "session/update", params }) => self.handle_update(params, out),
            Some(Frame::Notification { method: "$/cancel_request", params }) => {
                self.permissions.withdraw(&params["requestId"], out)
            }
            Some(Frame::Request { id, method: "session/request_permission", params }) => {
                self.handle_permission(id, params, out)
            }
            Some(Frame::Request { id, params, .. }) => {
                if let Some(turn) = self.turn.as_mut().filter(|_| params["sessionId"] == json!(self.session))
                {
                    turn.note_receipt(out);
                }
                rpc::refuse(id, NO_SUCH_METHOD, "dogwatch doesn't offer this method", out);
            }
            Some(Frame::Notification { .. }) | None => {}
        }
    }

    fn idle_timeout(&self) -> Option<Duration> {
        match self.session {
            None => self.opening.idle_timeout(),
            Some(_) => self.awaits_commands().then_some(TO_ANNOUNCE),
        }
    }

    fn handle_silence(&mut self, out: &mut Out) {
        if self.session.is_some() && self.awaits_commands() {
            self.commands.stop_waiting();
            return self.prompt_if_free(out);
        }
        let session = self.opening.session_after_silence().filter(|_| self.session.is_none());
        self.check_in(session, out);
    }
}
