//! One prompt, from its request to its response.

use dogwatch_core::{CommandOutcome, Fault, TurnEnd, Usage};
use serde_json::{Value, json};

use super::content;
use super::errors;
use super::permissions::Known;
use super::quirks::{Quirks, Retry};
use super::rpc::Outcome;
use crate::common::commands;
use crate::common::json::{clipped, text};
use crate::common::provider::{is_limit, mentions, with_count};
use crate::common::tool_calls::Call;
use crate::relay::Out;
use crate::relay::journal::JournalEntry;
use crate::relay::wire::FromRelay;

const LONGEST_REPLY: usize = 1 << 20;
const LONGEST_PIECE: usize = 64 << 10;
const LONGEST_ID: usize = 256;
const MOST_TOOLS: usize = 256;

#[derive(Default)]
pub struct Turn {
    pub id: String,
    /// Until the first sign that the agent has it.
    unreceived: Option<String>,
    pub is_cancelled: bool,
    /// Its text may be the agent's own output, so it makes a turn only once the model is seen at work.
    is_command: bool,
    reply: String,
    message_id: Option<String>,
    last_message: String,
    tools: Vec<Tool>,
    /// The error that the agent's last retry is to get past, until it has.
    last_retry: Option<String>,
}

/// A call that hasn't ended.
struct Tool {
    id: String,
    subject: String,
    workdir: Option<String>,
    output: String,
    patch: Option<String>,
    /// With its newest input.
    call: Call,
}

impl Turn {
    pub fn new(id: String, text: String, is_command: bool) -> Self {
        Self { id, is_command, unreceived: Some(text), ..Self::default() }
    }

    pub fn note_receipt(&mut self, out: &mut Out) {
        if let Some(text) = self.unreceived.take() {
            out.keep(JournalEntry::Prompt { id: Some(self.id.clone()), text });
        }
    }

    pub fn known_of(&self, call: &Value) -> Known<'_> {
        let tool = self.place_of(call).map(|place| &self.tools[place]);
        Known {
            subject: tool.map(|it| it.subject.as_str()),
            workdir: tool.and_then(|it| it.workdir.as_deref()),
            patch: tool.and_then(|it| it.patch.as_deref()),
        }
    }

    /// Kinds that an agent also sends between turns, such as its commands, prove nothing.
    pub fn handle(&mut self, update: &Value, quirks: &Quirks, out: &mut Out) {
        let words = text(&update["content"]["text"]);
        let is_notice = quirks.notice_marks.iter().any(|mark| words.starts_with(mark));
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" if is_notice && mentions(words, &["retrying"]) => {
                let error = Some(clipped(words.trim_start_matches("Info: "), errors::LONGEST_DETAIL));
                out.say(FromRelay::Retry { until: Some(out.now), refusal: None, error });
            }
            "agent_message_chunk" | "agent_thought_chunk" if is_notice => {}
            "agent_message_chunk" => self.add_to_reply(update["messageId"].as_str(), words, out),
            "agent_thought_chunk" | "plan" => match (quirks.retry_in_thought)(words) {
                Some(retry) => self.note_retry(retry, out),
                None => {
                    self.note_receipt(out);
                    self.note_progress("", out)
                }
            },
            "tool_call" => self.note_call(update, quirks, out),
            "tool_call_update" => self.note_change(update, quirks, out),
            "usage_update" => self.last_retry = None,
            _ => {}
        }
    }

    pub fn end(&mut self, outcome: Outcome<'_>, out: &mut Out) {
        let count = |name: &str| outcome.ok().and_then(|it| it["usage"][name].as_u64()).unwrap_or_default();
        let usage = Usage::of_tokens(count("inputTokens"), count("outputTokens"));
        let is_local = self.is_command && usage == Usage::default() && self.last_retry.is_none();
        if let Some(outcome) = self.outcome_of_command(outcome, out).filter(|_| is_local)
            && let Some(text) = self.unreceived.take()
        {
            return out.keep(JournalEntry::Command { id: self.id.clone(), text, outcome });
        }
        self.note_receipt(out);
        self.keep_reply(out);
        if usage != Usage::default() {
            out.keep(JournalEntry::Used { usage });
        }
        let failed = |fault, detail| TurnEnd::Failed { fault, detail, until: None };
        let end = match outcome.map(|result| text(&result["stopReason"])) {
            Ok("cancelled") => TurnEnd::Interrupted,
            // Many agents let the abort of their own request through as an error.
            Err(_) if self.is_cancelled => TurnEnd::Interrupted,
            Err(error) => errors::failure(error, out.now),
            Ok("max_tokens") => failed(Fault::Other, "it reached its limit of tokens".into()),
            Ok("max_turn_requests") => {
                failed(Fault::Other, "it reached its limit of requests in a turn".into())
            }
            Ok("refusal") => {
                out.keep(JournalEntry::Withdrawn);
                failed(Fault::Other, "the model refused to go on".into())
            }
            Ok(_) => match self.last_retry.take() {
                Some(error) => failed(Fault::Transient, format!("its retries ran out: {error}")),
                None => TurnEnd::Completed,
            },
        };
        out.keep(JournalEntry::End { end });
    }

    /// `None` for an end that only a turn has, such as a limit.
    fn outcome_of_command(&self, outcome: Outcome<'_>, out: &Out) -> Option<CommandOutcome> {
        match outcome.map_err(|error| errors::failure(error, out.now)) {
            _ if self.is_cancelled => None,
            Ok(result) => (result["stopReason"] == "end_turn").then(|| commands::ran(&self.reply)),
            Err(TurnEnd::Failed { fault: Fault::Other, detail, .. }) => Some(commands::failed(&detail)),
            Err(_) => None,
        }
    }

    fn note_progress(&mut self, words: &str, out: &mut Out) {
        if !self.is_command {
            self.note_receipt(out);
        }
        out.say(FromRelay::Output { text: clipped(words, LONGEST_PIECE) });
    }

    fn add_to_reply(&mut self, message_id: Option<&str>, words: &str, out: &mut Out) {
        let message_id = message_id.map(|id| clipped(id, LONGEST_ID));
        if message_id.is_some() && message_id != self.message_id {
            // The protocol doesn't show requests, so only the same words again are a sign of a loop.
            let is_repeat = self.reply == self.last_message;
            self.last_message = self.reply.clone();
            self.keep_reply(out);
            self.message_id = message_id;
            out.say(if is_repeat { FromRelay::Request } else { FromRelay::Step });
        }
        self.reply.push_str(&words[..words.floor_char_boundary(LONGEST_REPLY - self.reply.len())]);
        self.note_progress(words, out);
    }

    fn keep_reply(&mut self, out: &mut Out) {
        let reply = std::mem::take(&mut self.reply);
        if !reply.trim().is_empty() {
            self.note_receipt(out);
            out.keep(JournalEntry::Reply { text: reply.trim_end().to_owned() });
        }
    }

    /// No receipt, since the request may be one that comes before the prompt is saved.
    fn note_retry(&mut self, Retry { delay, error, count, is_last }: Retry, out: &mut Out) {
        let error = json!({"message": error});
        // The message begins again.
        self.reply.clear();
        self.last_retry = is_last.then(|| errors::detail(&error));
        let refusal = is_limit(errors::fault(&error)).then(|| errors::detail(&error));
        let error = Some(with_count(&errors::detail(&error), &count));
        out.say(FromRelay::Retry { until: out.now.checked_add(delay).ok(), refusal, error });
    }

    fn place_of(&self, call: &Value) -> Option<usize> {
        let id = clipped(text(&call["toolCallId"]), LONGEST_ID);
        self.tools.iter().position(|tool| tool.id == id)
    }

    fn note_call(&mut self, call: &Value, quirks: &Quirks, out: &mut Out) {
        if self.place_of(call).is_none() {
            self.note_receipt(out);
            self.keep_reply(out);
            self.last_retry = None;
            if self.tools.len() == MOST_TOOLS {
                self.tools.remove(0);
            }
            let subject = clipped(content::subject(call).unwrap_or("a tool"), LONGEST_PIECE);
            let id = clipped(text(&call["toolCallId"]), LONGEST_ID);
            out.keep(JournalEntry::Tool { command: subject.clone(), call: Some(id.clone()) });
            out.say(FromRelay::Step);
            let call = Call::new(&subject, &call["locations"].to_string());
            self.tools.push(Tool { id, subject, workdir: None, output: String::new(), patch: None, call });
        }
        self.note_change(call, quirks, out);
    }

    /// A change to a call that isn't known is left over from an earlier turn.
    fn note_change(&mut self, call: &Value, quirks: &Quirks, out: &mut Out) {
        let Some(place) = self.place_of(call) else { return };
        let (tool, output) = (&mut self.tools[place], clipped(&content::texts(call), LONGEST_PIECE));
        tool.patch = content::patch(call, quirks).or(tool.patch.take());
        tool.workdir = content::workdir(call).map(|it| clipped(it, LONGEST_PIECE)).or(tool.workdir.take());
        let has_printed = !output.is_empty() && output != tool.output;
        if has_printed {
            tool.output = output;
        }
        if !call["rawInput"].is_null() {
            tool.call = Call::of_json(content::subject(call).unwrap_or(&tool.subject), &call["rawInput"]);
        }
        if matches!(text(&call["status"]), "completed" | "failed") {
            let Tool { id, output, patch, call: made, .. } = self.tools.remove(place);
            let whole = Some(content::body(call)).filter(|body| !body.is_empty());
            let result = [text(&call["status"]), whole.as_deref().unwrap_or(&output)];
            out.say(FromRelay::ToolReturned { call: made.returned(None, result) });
            out.keep(JournalEntry::ToolResult {
                text: output,
                others_run: !self.tools.is_empty(),
                call: Some(id),
                failed: call["status"] == "failed",
                patch,
            });
            return out.say(FromRelay::Step);
        }
        // A call can be announced before its input is known.
        let command = call["rawInput"]["command"].as_str().map(|command| clipped(command, LONGEST_PIECE));
        if let Some(command) = command.filter(|command| *command != tool.subject) {
            tool.subject = command.clone();
            out.keep(JournalEntry::Tool { command, call: Some(tool.id.clone()) });
        }
        if has_printed {
            self.note_progress("", out);
        }
    }
}
