//! Handing over a prompt, so that OpenCode has it once however often we try.

use dogwatch_core::{Activity, AttachedFile, Fault, TurnEnd};
use serde_json::{Value, json};

use super::dialect::{OpenCodeDialect, interrupt};
use super::replay;
use super::tags::{self, Delivery, Response};
use super::tools::Tools;
use super::turns::Turns;
use crate::common::attachments::file_url;
use crate::common::json::{list, text};
use crate::opencode::{calls, faults};
use crate::relay::Out;
use crate::relay::journal::JournalEntry;
use crate::relay::wire::FromRelay;

/// Our prompt, until it has left OpenCode's inbox for the conversation.
pub struct Offer {
    id: String,
    /// OpenCode's id for it.
    pub message: String,
    text: String,
    files: Vec<AttachedFile>,
    pub is_interrupted: bool,
}

impl Offer {
    pub fn new(id: String, message: String, text: String) -> Self {
        Self { id, message, text, files: Vec::new(), is_interrupted: false }
    }

    fn body(&self) -> Value {
        let file =
            |it: &AttachedFile| Some(json!({ "uri": file_url(&it.inline.as_ref()?.path), "name": it.name }));
        let files =
            Some(Vec::from_iter(self.files.iter().filter_map(file))).filter(|files| !files.is_empty());
        calls::without_nulls(json!({ "id": self.message, "text": self.text, "files": files }))
    }
}

impl OpenCodeDialect {
    pub(super) fn offer(&mut self, id: String, text: String, files: Vec<AttachedFile>, out: &mut Out) {
        let message = calls::message_id(&self.session, &id);
        calls::get(Delivery::Lookup, &["session", &self.session, "message", &message], out);
        self.offer = Some(Offer { files, ..Offer::new(id, message, text) });
        // From here on progress is expected, so a server that has hung is noticed.
        out.say(FromRelay::State { activity: Activity::Working });
    }

    pub(super) fn go_on_delivering(&mut self, step: Delivery, response: &Response<'_>, out: &mut Out) {
        let (Some(offer), data) = (&mut self.offer, &response.body["data"]) else { return };
        match step {
            // One that is still in the inbox is known by its id, and only wakes the agent.
            Delivery::Lookup if response.is_missing() => {
                calls::post(Delivery::Prompt, &["session", &self.session, "prompt"], offer.body(), out)
            }
            Delivery::Prompt if response.is_missing() => {
                out.say(FromRelay::ConversationGone { detail: response.error_text() })
            }
            // With no response it may have the prompt. Its event, its end or its silence will tell.
            _ if response.status == 0 => {}
            _ if !response.is_ok() => {
                let detail =
                    format!("OpenCode didn't take the prompt: {}", faults::headline(&response.error_text()));
                self.withdraw_offer(TurnEnd::Failed { fault: Fault::Other, detail, until: None }, out)
            }
            // Version 1 could crash between a message and its text, and an id is taken for good.
            Delivery::Lookup if data["text"] == "" && !offer.text.is_empty() => {
                offer.message = calls::message_id(&self.session, &offer.message);
                calls::get(Delivery::Lookup, &["session", &self.session, "message", &offer.message], out)
            }
            Delivery::Lookup => tags::get_messages(Delivery::Recall, &self.session, None, out),
            Delivery::Recall => self.backfill_turn(list(data), out),
            Delivery::Prompt => {}
        }
    }

    /// Of any item of the inbox.
    pub(super) fn note_delivery(&mut self, message: &str, out: &mut Out) {
        let Some(offer) = self.offer.take_if(|offer| offer.message == message) else { return };
        self.turns.note_prompt(message, Some(offer.id), &offer.text, out);
        if offer.is_interrupted {
            interrupt(&self.session, out);
        }
    }

    pub(super) fn note_delivery_if_stored(&mut self, out: &mut Out) {
        let message = self.offer.as_ref().map(|offer| offer.message.clone());
        if let Some(message) = message.filter(|message| self.turns.has_in_inbox(message)) {
            self.note_delivery(&message, out);
        }
    }

    pub(super) fn withdraw_offer(&mut self, end: TurnEnd, out: &mut Out) {
        self.offer = None;
        if !self.turns.is_open() {
            out.keep(JournalEntry::End { end });
            out.say(FromRelay::State { activity: Activity::Idle });
        }
    }

    /// Keeps a whole turn that the journal missed. To post its prompt again would start nothing, so one that
    /// was cut is told as a passing failure, which the core follows up.
    fn backfill_turn(&mut self, newest_first: &[Value], out: &mut Out) {
        let Some(offer) = self.offer.take() else { return };
        let place = newest_first.iter().position(|message| message["id"] == offer.message);
        let later = newest_first[..place.unwrap_or_default()].iter().rev();
        let (mut past, mut tools) = (Turns::default(), Tools::default());
        past.note_prompt(&offer.message, Some(offer.id), &offer.text, out);
        for message in later.take_while(|message| message["type"] != "user") {
            for event in replay::events(message, &self.session) {
                if past.is_open() {
                    past.handle(text(&event["type"]).trim_start_matches("session."), &event, &mut tools, out);
                }
            }
        }
        let (fault, detail) = match place {
            Some(_) => (Fault::Transient, "OpenCode was ended in the middle of the turn"),
            None => (Fault::Other, "OpenCode has the prompt, but too far back to tell what became of it"),
        };
        past.end_unmarked(TurnEnd::Failed { fault, detail: detail.to_owned(), until: None }, out);
        if self.turns.is_open() {
            out.say(FromRelay::State { activity: Activity::Working });
        }
    }
}
