//! The client's side of the protocol: one session, and one prompt at a time.

use std::collections::VecDeque;
use std::time::Duration;

use dogwatch_core::{Activity, AttachedFile, ConversationId};
use serde_json::{Value, json};

use super::context::Context;
use super::cost::CostTotal;
use super::model::Model;
use super::opening::Opening;
use super::permissions::{self, Permissions};
use super::quirks::Quirks;
use super::rpc::{self, Frame, NO_SUCH_METHOD, Outcome, Rpc};
use super::turn::Turn;
use crate::common::attachments::{self, Content};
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
}

struct Prompt {
    id: String,
    text: String,
    has_used_tools: bool,
    attachments: Vec<AttachedFile>,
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
        let Some(session) = self.session.as_ref().filter(|_| self.turn.is_none()) else { return };
        let Some(Prompt { id, text, has_used_tools, attachments }) = self.held.pop_front() else { return };
        let warning = has_used_tools.then(|| SECOND_TRY.to_owned());
        let texts = warning.into_iter().chain([self.quirks.escaped_for_prompt(&text)]);
        let contents = texts.map(Content::Text).chain(attachments::contents(&attachments));
        let prompt: Vec<Value> = contents.filter_map(|content| self.block(content)).collect();
        if !self.quirks.has_own_receipts {
            out.keep(JournalEntry::Offered);
        }
        out.say(FromRelay::State { activity: Activity::Working });
        self.rpc.request("session/prompt", json!({"sessionId": session, "prompt": prompt}), out);
        self.turn = Some(Turn::new(id, text));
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

    fn handle_response(&mut self, outcome: Outcome<'_>, out: &mut Out) {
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
                self.hold(Prompt { id, text, has_used_tools, attachments });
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
        self.opening.idle_timeout().filter(|_| self.session.is_none())
    }

    fn handle_silence(&mut self, out: &mut Out) {
        let session = self.opening.session_after_silence().filter(|_| self.session.is_none());
        self.check_in(session, out);
    }
}
