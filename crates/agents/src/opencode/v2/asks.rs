//! The permissions and forms that wait for a person, from any session on the server.

use std::collections::BTreeSet;
use std::path::Path;

use dogwatch_core::{Answer, Ask, Need};
use serde_json::{Value, json};

use super::forms::{Form, FormProgress};
use super::tags::{self, Tag};
use super::tools::Tools;
use crate::common::answers;
use crate::common::json::{clipped, list, text};
use crate::opencode::size_limits::{self, Recent};
use crate::opencode::{calls, edits, permissions};
use crate::relay::Out;
use crate::relay::wire::FromRelay;

const MOST_REQUESTS: usize = 256;
/// The rest wait their turn, so that a line to the daemon stays short.
const MOST_REPORTED: usize = 2;
const LONGEST_DETAIL: usize = 256 << 10;
/// The session of an MCP server's form.
const NO_SESSION: &str = "global";

#[derive(Default)]
pub struct Asks {
    open: Vec<Request>,
    over: Recent,
    told: Vec<Ask>,
}

struct Request {
    id: String,
    session: String,
    kind: Kind,
}

enum Kind {
    Permission(Value),
    Form(Form),
}

impl Asks {
    pub fn handle(&mut self, kind: &str, data: &Value) {
        match kind {
            "permission.asked" => self.add_permission(data),
            "form.created" => self.add_form(&data["form"]),
            "permission.replied" => self.close(text(&data["requestID"])),
            "form.replied" | "form.cancelled" => self.close(text(&data["id"])),
            // No event ends the permission of a call that was interrupted.
            "session.tool.failed" | "session.tool.success" => self.end(|request| match &request.kind {
                Kind::Permission(asked) => {
                    asked["source"]["messageID"] == data["assistantMessageID"]
                        && asked["source"]["id"] == data["id"]
                }
                Kind::Form(_) => false,
            }),
            _ => {}
        }
    }

    /// With what OpenCode lists now.
    pub fn replace_permissions(&mut self, listed: &[Value]) {
        self.end(|request| matches!(request.kind, Kind::Permission(_)) && !request.is_in(listed));
        listed.iter().for_each(|request| self.add_permission(request));
    }

    pub fn replace_forms(&mut self, listed: &[Value]) {
        self.end(|request| matches!(request.kind, Kind::Form(_)) && !request.is_in(listed));
        listed.iter().for_each(|form| self.add_form(form));
    }

    pub fn close(&mut self, id: &str) {
        self.end(|request| request.id == id);
    }

    pub fn sessions(&self) -> BTreeSet<&str> {
        self.open
            .iter()
            .map(|request| request.session.as_str())
            .filter(|session| *session != NO_SESSION)
            .collect()
    }

    pub fn answer(&mut self, key: &str, answer: &Answer, out: &mut Out) {
        let is_it = |request: &&mut Request| match &request.kind {
            Kind::Permission(_) => request.id == key,
            Kind::Form(form) => form.ask(&request.id).key == key,
        };
        let Some(Request { id, session, kind }) = self.open.iter_mut().find(is_it) else { return };
        let (what, body) = match (kind, answer) {
            (Kind::Permission(_), Answer::Allow) => ("permission", json!({ "decision": "once" })),
            // Without a message the turn would end there, and the model could not find another way.
            (Kind::Permission(_), Answer::Deny | Answer::DenyBecause(_)) => {
                ("permission", json!({ "decision": "reject", "message": answers::denial_message(answer) }))
            }
            (Kind::Permission(_), Answer::Text(_) | Answer::Picks(_)) => return,
            (Kind::Form(_), Answer::Deny | Answer::DenyBecause(_)) => {
                let form = ["session", session, "form", id];
                return tags::call_with(
                    Tag::Answer(id.clone()),
                    "DELETE",
                    &form,
                    ["message", answers::denial_message(answer)],
                    out,
                );
            }
            (Kind::Form(form), _) => match form.fill(answer) {
                Some(FormProgress::Wholly(answer)) => ("form", json!({ "answer": answer })),
                Some(FormProgress::Partly) | None => return,
            },
        };
        calls::post(Tag::Answer(id.clone()), &["session", session, what, id, "reply"], body, out);
    }

    /// If anything has changed.
    pub fn tell(&mut self, tools: &Tools, directory: &str, out: &mut Out) {
        let ask = |Request { id, session, kind }: &Request| match kind {
            Kind::Permission(asked) => permission(id, asked, tools, Path::new(directory)),
            // The denial of an MCP server's form doesn't reach the model.
            Kind::Form(form) => Ask { takes_reason: session != NO_SESSION, ..form.ask(id) },
        };
        let asks: Vec<Ask> = self.open.iter().take(MOST_REPORTED).map(ask).collect();
        if asks != self.told {
            self.told = asks.clone();
            out.say(FromRelay::Asks { asks });
        }
    }

    fn add_permission(&mut self, asked: &Value) {
        self.add(asked, Kind::Permission(asked.clone()));
    }

    fn add_form(&mut self, form: &Value) {
        self.add(form, Kind::Form(Form::new(form)));
    }

    fn add(&mut self, request: &Value, kind: Kind) {
        let Some((id, session)) = size_limits::id(&request["id"]).zip(size_limits::id(&request["sessionID"]))
        else {
            return;
        };
        let is_known = self.over.contains(id) || self.open.iter().any(|open| open.id == id);
        if !is_known && self.open.len() < MOST_REQUESTS {
            self.open.push(Request { id: id.to_owned(), session: session.to_owned(), kind });
        }
    }

    fn end(&mut self, is_over: impl Fn(&Request) -> bool) {
        for request in self.open.extract_if(.., |request| is_over(request)) {
            self.over.insert(&request.id);
        }
    }
}

impl Request {
    fn is_in(&self, listed: &[Value]) -> bool {
        listed.iter().any(|request| request["id"] == self.id)
    }
}

/// The request has only the simple commands in a command line, so the whole comes from its call.
fn permission(id: &str, asked: &Value, tools: &Tools, cwd: &Path) -> Ask {
    let call = tools.get(&asked["source"]).filter(|call| call.input.is_object());
    let shell =
        call.filter(|call| call.name == "shell" && call.input["command"].is_string()).map(|call| &call.input);
    let resources = list(&asked["resources"]).iter().map(text).collect::<Vec<_>>().join(", ");
    let patches: String = list(&asked["metadata"]["files"]).iter().map(|file| text(&file["patch"])).collect();
    // The call of an MCP tool may be a script, which makes this one among others.
    let arguments = asked["metadata"].get("input").or(call.map(|call| &call.input));
    let detail = match (shell.map(|input| text(&input["command"])), arguments) {
        (Some(command), _) if asked["action"] == "shell" => command.to_owned(),
        (Some(command), _) => format!("{resources}, for: {command}"),
        _ if !patches.is_empty() => format!("{resources}\n{patches}"),
        (None, Some(arguments)) if resources == "*" => format!("{arguments:#}"),
        (None, Some(arguments)) => format!("{resources}\n{arguments:#}"),
        (None, None) => resources,
    };
    Ask {
        tool: size_limits::id(&asked["action"]).map(str::to_owned),
        directory: shell.map(|input| answers::directory(cwd, text(&input["workdir"]))),
        justification: answers::note(&asked["message"]).or_else(|| answers::note(&shell?["description"])),
        rule: permissions::rule_for(text(&asked["action"]), &asked["resources"]),
        patch: edits::patch(&asked["metadata"]),
        takes_reason: true,
        ..Ask::new(id.to_owned(), Need::Permission, clipped(&detail, LONGEST_DETAIL))
    }
}
