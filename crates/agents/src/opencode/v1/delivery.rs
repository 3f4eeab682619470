//! Handing over a prompt, so that OpenCode has it once however often we try.

use dogwatch_core::{Activity, AttachedFile, Fault, TurnEnd};
use serde_json::{Value, json};

use super::dialect::OpenCodeDialect;
use super::round;
use super::tags::{self, Response, Tag};
use crate::common::attachments::{self, Content};
use crate::common::commands::failed;
use crate::common::json::list;
use crate::opencode::args::Args;
use crate::opencode::calls::{self, without_nulls};
use crate::opencode::faults;
use crate::opencode::size_limits;
use crate::relay::Out;
use crate::relay::journal::JournalEntry;
use crate::relay::wire::FromRelay;

/// Our prompt, until OpenCode has stored it.
pub struct Offer {
    pub id: String,
    /// OpenCode's id for it.
    pub message: String,
    pub is_refused: bool,
    pub is_interrupted: bool,
    pub is_command: bool,
    pub text: String,
    files: Vec<AttachedFile>,
}

impl Offer {
    /// OpenCode makes the prompt from the command's template.
    pub fn of_command(session: &str, id: String, text: String) -> Self {
        let message = calls::message_id(session, &id);
        Self {
            id,
            message,
            is_refused: false,
            is_interrupted: false,
            is_command: true,
            text,
            files: Vec::new(),
        }
    }

    /// Without ids of their own, a second try would add them to the message again. That is also why a file isn't given
    /// by its path, for which OpenCode makes parts itself. The text is stored last, since that is the receipt.
    fn parts(&self) -> Vec<Value> {
        let id = self.message.replacen("msg", "prt", 1);
        let files = attachments::contents(&self.files).enumerate().map(|(place, content)| {
            let id = format!("{id}{place}");
            match content {
                Content::Text(text) => json!({ "id": id, "type": "text", "text": text, "synthetic": true }),
                Content::Media { name, media_type, base64 } => {
                    let url = format!("data:{media_type};base64,{base64}");
                    json!({ "id": id, "type": "file", "mime": media_type, "filename": name, "url": url })
                }
            }
        });
        files.chain([json!({ "id": id, "type": "text", "text": self.text })]).collect()
    }
}

/// A prompt that names no agent would take the conversation back to the default one, out of `plan` too.
#[derive(Default)]
pub struct Choice {
    agent: Option<String>,
    pub model: Option<(String, String)>,
    variant: Option<String>,
}

impl From<&Args> for Choice {
    fn from(args: &Args) -> Self {
        Self { agent: args.agent.clone(), model: args.model.clone(), variant: None }
    }
}

impl Choice {
    /// From a session or a message.
    pub fn of(info: &Value) -> Self {
        let name = |value| size_limits::id(value).map(str::to_owned);
        // A reply has the model's fields among its own.
        let model = if info["role"] == "assistant" { info } else { &info["model"] };
        Self {
            agent: name(&info["agent"]),
            model: name(&model["providerID"]).zip(name(&model["modelID"]).or(name(&model["id"]))),
            variant: name(&model["variant"]).filter(|variant| variant != "default"),
        }
    }

    pub fn or(self, other: Self) -> Self {
        let (model, variant) =
            if self.model.is_some() { (self.model, self.variant) } else { (other.model, other.variant) };
        Self { agent: self.agent.or(other.agent), model, variant }
    }

    pub fn without_model(self) -> Self {
        Self { agent: self.agent, ..Self::default() }
    }

    pub fn follow(&mut self, session: &Value) {
        *self = Self::of(session).or(std::mem::take(self));
    }

    pub fn model(&self) -> Option<String> {
        self.model.as_ref().map(|(provider, id)| format!("{provider}/{id}"))
    }

    /// A command's own agent and model outrank these.
    pub fn for_command(&self, message: &str, name: &str, arguments: &str) -> Value {
        without_nulls(json!({
            "messageID": message, "command": name, "arguments": arguments,
            "agent": self.agent, "model": self.model(), "variant": self.variant,
        }))
    }

    pub fn for_session(&self) -> Value {
        let model = self.model.as_ref().map(|(provider, id)| json!({ "providerID": provider, "id": id }));
        without_nulls(json!({ "agent": self.agent, "model": model }))
    }
}

impl OpenCodeDialect {
    pub(super) fn offer(&mut self, id: String, text: String, files: Vec<AttachedFile>, out: &mut Out) {
        let message = calls::message_id(&self.session, &id);
        calls::get(Tag::Lookup, &["session", &self.session, "message", &message], out);
        self.offer = Some(Offer {
            id,
            message,
            is_refused: false,
            is_interrupted: false,
            is_command: false,
            text,
            files,
        });
        // From here on progress is expected, so a server that has hung is noticed.
        out.say(FromRelay::State { activity: Activity::Working });
    }

    pub(super) fn go_on_delivering(&mut self, response: &Response<'_>, out: &mut Out) {
        match response.tag {
            Tag::Lookup if response.is_missing() => self.post_prompt(out),
            Tag::Prompt if response.is_missing() => {
                out.say(FromRelay::ConversationGone { detail: response.error_text() })
            }
            _ if !response.is_ok() => self.note_refusal(&response.error_text(), out),
            // A crash can come between a message and its text.
            Tag::Lookup if list(&response.body["parts"]).is_empty() => self.post_prompt(out),
            Tag::Lookup => tags::get_newest_messages(Tag::Recall, &self.session, out),
            Tag::Recall => self.take_up_stored_prompt(list(response.body), out),
            // It says yes before it stores anything. The receipt is the event that follows.
            _ => {}
        }
    }

    pub(super) fn note_refusal(&mut self, words: &str, out: &mut Out) {
        if let Some(offer) = self.offer.as_mut().filter(|offer| !offer.is_refused && !self.turns.is_open()) {
            offer.is_refused = true;
            let detail = format!("OpenCode didn't take the prompt: {}", faults::headline(words));
            out.keep(match offer.is_command {
                true => JournalEntry::Command {
                    id: offer.id.clone(),
                    text: offer.text.clone(),
                    outcome: failed(&detail),
                },
                false => {
                    JournalEntry::End { end: TurnEnd::Failed { fault: Fault::Other, detail, until: None } }
                }
            });
            out.say(FromRelay::State { activity: Activity::Idle });
        }
    }

    fn post_prompt(&mut self, out: &mut Out) {
        let (Some(offer), Choice { agent, model, variant }) = (&self.offer, &self.choice) else { return };
        let model = model.as_ref().map(|(provider, id)| json!({ "providerID": provider, "modelID": id }));
        let body = json!({
            "messageID": offer.message, "parts": offer.parts(), "agent": agent, "model": model, "variant": variant,
        });
        calls::post(Tag::Prompt, &["session", &self.session, "prompt_async"], without_nulls(body), out);
    }

    /// Posting it again takes up a cut turn. It also dates the prompt anew, so an older one would run twice.
    fn take_up_stored_prompt(&mut self, messages: &[Value], out: &mut Out) {
        let Some(offer) = self.offer.take() else { return };
        let newest = messages.iter().rfind(|message| message["info"]["role"] == "user");
        let is_newest = newest.is_some_and(|prompt| prompt["info"]["id"] == offer.message);
        let replies: Vec<_> =
            messages.iter().filter(|reply| reply["info"]["parentID"] == offer.message).collect();
        if is_newest && !replies.last().is_some_and(|last| round::ends_turn(&last["info"])) {
            self.offer = Some(offer);
            return self.post_prompt(out);
        }
        self.turns.backfill_turn(&offer.message, offer.id, &offer.text, &replies, out);
    }
}
