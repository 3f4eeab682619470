//! Catching up after the event stream was down, by turning stored messages back into their events.

use dogwatch_core::TurnEnd;
use serde_json::{Value, json};

use super::dialect::OpenCodeDialect;
use super::tags::{self, CatchingUp, Response};
use crate::common::json::{list, text};
use crate::opencode::calls::{self, StreamAction};
use crate::relay::Out;
use crate::relay::wire::FromRelay;

impl OpenCodeDialect {
    /// Who is at work comes first. Were it newer than the messages, a turn could end without its reply.
    pub(super) fn begin_catching_up(&mut self, stream: &Response<'_>, out: &mut Out) {
        if stream.is_ok() {
            calls::get(CatchingUp::Active, &["session", "active"], out);
        }
    }

    pub(super) fn go_on_catching_up(&mut self, step: CatchingUp, response: &Response<'_>, out: &mut Out) {
        let data = &response.body["data"];
        if !response.is_ok() && step == CatchingUp::Messages {
            out.say(FromRelay::Unreadable {
                what: format!("the messages that were missed: {}", response.error_text()),
            });
        } else if !response.is_ok() {
            return calls::flow(StreamAction::Reopen, out);
        }
        match step {
            CatchingUp::Active => {
                self.active = data.clone();
                calls::get(CatchingUp::Inbox, &["session", &self.session, "inbox"], out);
            }
            CatchingUp::Inbox => {
                self.turns.note_inbox(list(data));
                tags::get_messages(CatchingUp::Messages, &self.session, None, out);
            }
            CatchingUp::Messages => {
                self.replay(list(data), out);
                self.list_here(CatchingUp::Permissions, &["permission", "request"], out);
            }
            CatchingUp::Permissions => {
                self.asks.replace_permissions(list(data));
                self.list_here(CatchingUp::Forms, &["form"], out);
            }
            CatchingUp::Forms => {
                self.asks.replace_forms(list(data));
                self.list_here(CatchingUp::Shells, &["shell"], out);
            }
            CatchingUp::Shells => {
                self.others.catch_up(&self.active, list(data), &self.session, out);
                calls::flow(StreamAction::Read, out);
            }
        }
    }

    fn list_here(&self, step: CatchingUp, segments: &[&str], out: &mut Out) {
        tags::call_with(step, "GET", segments, ["location[directory]", &self.directory], out);
    }

    fn replay(&mut self, newest_first: &[Value], out: &mut Out) {
        let session = self.session.clone();
        let missed: Vec<&Value> =
            newest_first.iter().rev().filter(|it| self.turns.may_have_missed(it)).collect();
        missed
            .iter()
            .flat_map(|message| events(message, &session))
            .for_each(|event| self.handle_event(&event, out));
        // A turn that a person's refusal ended has no message for its end.
        let was_aborted = newest_first.first().is_some_and(|newest| newest["error"]["type"] == "aborted");
        if was_aborted && self.active.get(&session).is_none() {
            self.turns.end_unmarked(TurnEnd::Interrupted, out);
        }
    }
}

/// Those that made the message what it is, as far as they matter here.
pub fn events(message: &Value, session: &str) -> Vec<Value> {
    let (id, mut events) = (&message["id"], Vec::new());
    let mut add = |kind: &str, mut data: Value| {
        (data["sessionID"], data["assistantMessageID"]) = (json!(session), id.clone());
        events.push(json!({ "id": id, "type": format!("session.{kind}"), "data": data }));
    };
    let spent = || json!({ "tokens": message["tokens"], "cost": message["cost"], "error": message["error"], "finish": message["finish"] });
    match text(&message["type"]) {
        "user" => {
            let item = json!({ "type": "user", "payload": { "text": message["text"] } });
            add("inbox.enqueued", json!({ "inboxID": id, "item": item }));
            add("inbox.delivered", json!({ "inboxID": id }));
        }
        "assistant" => {
            add("step.started", json!({ "model": message["model"] }));
            let of_kind = |kind| list(&message["content"]).iter().filter(move |part| part["type"] == kind);
            for (ordinal, part) in of_kind("text").enumerate().filter(|(_, part)| part["text"] != "") {
                add("text.ended", json!({ "ordinal": ordinal, "text": part["text"] }));
            }
            for (call, state) in of_kind("tool").map(|call| (call, &call["state"])) {
                add("tool.input.started", json!({ "id": call["id"], "name": call["name"] }));
                if state["input"].is_object() {
                    add("tool.called", json!({ "id": call["id"], "input": state["input"] }));
                }
                let result = json!({ "id": call["id"], "content": state["content"], "error": state["error"], "metadata": state["metadata"] });
                match text(&state["status"]) {
                    "completed" => add("tool.success", result),
                    "error" => add("tool.failed", result),
                    _ => {}
                }
            }
            if !message["time"]["completed"].is_null() {
                add(if message["error"].is_object() { "step.failed" } else { "step.ended" }, spent());
            }
            if message["time"]["completed"].is_null() && message["retry"].is_object() {
                add("retry.scheduled", message["retry"].clone());
            }
        }
        "model-switched" => add("model.selected", json!({ "model": message["model"] })),
        "location-switched" => add("moved", json!({ "location": message["location"] })),
        "idle" => {
            add(&format!("execution.{}", text(&message["outcome"])), json!({ "error": message["error"] }))
        }
        _ => {}
    }
    events
}
