//! What the server asks of a person. An attached interface is asked too, and the first answer counts.

use std::collections::VecDeque;

use crate::json::{clipped, list, text};
use dogwatch_core::{Answer, Ask, Need};
use serde_json::{Map, Value, json};

const MOST_REQUESTS: usize = 64;
const MOST_OPTIONS: usize = 32;
const LONGEST_DETAIL: usize = 256 << 10;
const LONGEST_LABEL: usize = 1 << 10;

#[derive(Default)]
pub struct Requests {
    waiting: Vec<Request>,
    /// By item. The request to approve a patch names only that.
    patched_files: VecDeque<(Value, String)>,
}

struct Request {
    id: Value,
    kind: Kind,
    params: Value,
    /// Several questions are put one at a time.
    answers: Map<String, Value>,
    asked: usize,
}

enum Kind {
    Command,
    Patch {
        files: String,
    },
    Permissions,
    Questions,
    /// From an MCP server, or about a call to one.
    Elicitation,
    Unknown {
        method: String,
    },
}

impl Requests {
    pub fn note_item(&mut self, item: &Value) {
        if item["type"] == "fileChange" {
            let describe = |change: &Value| {
                let moved =
                    change["kind"]["move_path"].as_str().map(|to| format!(" to {to}")).unwrap_or_default();
                format!("{} {}{moved}", text(&change["kind"]["type"]), text(&change["path"]))
            };
            let files: Vec<String> = list(&item["changes"]).iter().map(describe).collect();
            self.patched_files.truncate(MOST_REQUESTS);
            self.patched_files.push_front((item["id"].clone(), clipped(&files.join(", "), LONGEST_DETAIL)));
        }
    }

    /// Returns the refusal, if this is nothing that a person could answer.
    pub fn add(&mut self, id: &Value, method: &str, params: &Value) -> Option<Value> {
        self.resolve(id);
        if !params["threadId"].is_string() || self.waiting.len() >= MOST_REQUESTS {
            return Some(
                json!({"id": id, "error": {"code": -32601, "message": "dogwatch can't answer this"}}),
            );
        }
        let kind = match method {
            "item/commandExecution/requestApproval" => Kind::Command,
            "item/fileChange/requestApproval" => {
                let known = self.patched_files.iter().find(|(item, _)| *item == params["itemId"]);
                Kind::Patch { files: known.map_or("change files", |(_, files)| files).to_owned() }
            }
            "item/permissions/requestApproval" => Kind::Permissions,
            "item/tool/requestUserInput" => Kind::Questions,
            "mcpServer/elicitation/request" => Kind::Elicitation,
            _ => Kind::Unknown { method: clipped(method, LONGEST_LABEL) },
        };
        self.waiting.push(Request {
            id: id.clone(),
            kind,
            params: params.clone(),
            answers: Map::new(),
            asked: 0,
        });
        None
    }

    pub fn resolve(&mut self, id: &Value) {
        self.waiting.retain(|request| request.id != *id);
    }

    pub fn end_turn(&mut self, turn: &Value) {
        self.waiting.retain(|request| turn.is_null() || request.params["turnId"] != *turn);
    }

    /// The others have to wait for it anyway.
    pub fn oldest(&self) -> Option<Ask> {
        self.waiting.first().map(Request::ask)
    }

    /// Returns the response, once there is a whole one.
    pub fn answer(&mut self, key: &str, answer: &Answer) -> Option<Value> {
        let place = self.waiting.iter().position(|request| request.key() == key)?;
        let result = self.waiting[place].answer(answer)?;
        Some(json!({"id": self.waiting.remove(place).id, "result": result}))
    }
}

impl Request {
    fn key(&self) -> String {
        format!("{}.{}", clipped(&self.id.to_string(), LONGEST_LABEL), self.asked)
    }

    fn ask(&self) -> Ask {
        let params = &self.params;
        let ask = |need, tool: Option<&str>, detail: &str| Ask {
            key: self.key(),
            need,
            tool: tool.map(|tool| clipped(tool, LONGEST_LABEL)),
            detail: clipped(detail, LONGEST_DETAIL),
            options: Vec::new(),
            answerable: need != Need::Dialog,
        };
        let permission = |tool, detail: &str| ask(Need::Permission, Some(tool), detail);
        match &self.kind {
            Kind::Command => {
                match (params["networkApprovalContext"]["host"].as_str(), params["command"].as_str()) {
                    (Some(host), _) => permission("network", &format!("connect to {host}")),
                    (None, Some(command)) => permission("shell", command),
                    (None, None) => permission("shell", text(&params["reason"])),
                }
            }
            Kind::Patch { files } => permission("apply_patch", files),
            Kind::Permissions => {
                permission("request_permissions", &format!("for this turn: {}", params["permissions"]))
            }
            Kind::Questions => {
                let question = &params["questions"][self.asked];
                let labels = list(&question["options"])
                    .iter()
                    .map(|option| clipped(text(&option["label"]), LONGEST_LABEL));
                Ask {
                    options: labels.take(MOST_OPTIONS).collect(),
                    // An answer through dogwatch would be in its log.
                    answerable: question["isSecret"] != true,
                    ..ask(Need::Question, None, text(&question["question"]))
                }
            }
            Kind::Elicitation => {
                let fields = params["requestedSchema"]["properties"].as_object();
                let is_yes_or_no = params["mode"] == "form" && fields.is_none_or(Map::is_empty);
                let need = if is_yes_or_no { Need::Permission } else { Need::Dialog };
                let message = params["message"].as_str().unwrap_or(text(&params["title"]));
                // Codex's own question about a call names the tool, but not what it is given.
                let input = Some(&params["_meta"]["tool_params"]).filter(|input| !input.is_null());
                let detail = input.map_or_else(|| message.to_owned(), |input| format!("{message} {input}"));
                ask(need, params["serverName"].as_str(), &detail)
            }
            Kind::Unknown { method } => {
                ask(Need::Dialog, None, &format!("Codex waits for an answer to {method}"))
            }
        }
    }

    fn answer(&mut self, answer: &Answer) -> Option<Value> {
        let allows = *answer == Answer::Allow;
        let verdict = if allows { "accept" } else { "decline" };
        Some(match (&self.kind, answer) {
            (Kind::Command | Kind::Patch { .. }, _) => json!({"decision": verdict}),
            (Kind::Permissions, _) => {
                json!({"permissions": if allows { self.params["permissions"].clone() } else { json!({}) }, "scope": "turn"})
            }
            (Kind::Elicitation, _) => json!({"action": verdict, "content": allows.then(Map::new)}),
            (Kind::Questions, Answer::Text(words)) => {
                let questions = &self.params["questions"];
                self.answers
                    .insert(text(&questions[self.asked]["id"]).to_owned(), json!({"answers": [words]}));
                self.asked += 1;
                (self.asked >= list(questions).len()).then(|| json!({"answers": self.answers}))?
            }
            (Kind::Questions, Answer::Allow | Answer::Deny) => json!({"answers": self.answers}),
            (Kind::Unknown { .. }, _) => return None,
        })
    }
}
