//! What the server asks of a person. An attached interface is asked too, and the first answer counts.

use std::collections::VecDeque;

use dogwatch_core::{Answer, Ask, Need};
use serde_json::{Map, Value, json};

use super::{changes, permissions};
use crate::common::answers;
use crate::common::elicitation::Elicitation;
use crate::common::json::{clipped, list, text};

const MOST_REQUESTS: usize = 64;
const LONGEST_DETAIL: usize = 256 << 10;
const LONGEST_LABEL: usize = 1 << 10;

#[derive(Default)]
pub struct Requests {
    waiting: Vec<Request>,
    /// By item. The request to approve a patch names only that.
    patched_files: VecDeque<(Value, Files)>,
}

#[derive(Clone)]
struct Files {
    described: String,
    patch: Option<String>,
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
    Patch(Files),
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
                let lines = text(&change["diff"]).lines().map(|line| format!("\n  {line}"));
                let heading = format!("{} {}{moved}", text(&change["kind"]["type"]), text(&change["path"]));
                std::iter::once(heading).chain(lines).collect::<String>()
            };
            let files: Vec<String> = list(&item["changes"]).iter().map(describe).collect();
            self.patched_files.truncate(MOST_REQUESTS);
            let described = clipped(&files.join("\n"), LONGEST_DETAIL);
            self.patched_files
                .push_front((item["id"].clone(), Files { described, patch: changes::of_item(item) }));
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
                let unknown = || Files { described: "change files".to_owned(), patch: None };
                Kind::Patch(known.map_or_else(unknown, |(_, files)| files.clone()))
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

    pub fn end_thread(&mut self, thread: &Value) {
        self.waiting.retain(|request| request.params["threadId"] != *thread);
    }

    /// The others have to wait for it anyway.
    pub fn min_version(&self) -> Option<Ask> {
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
        let permission = |tool: &str, detail: &str| Ask {
            tool: Some(tool.to_owned()),
            directory: params["cwd"].as_str().map(|cwd| clipped(cwd, 4 * LONGEST_LABEL)),
            justification: self.justification(),
            rule: self.rule(tool).map(|rule| clipped(&rule, 4 * LONGEST_LABEL)),
            ..Ask::new(self.key(), Need::Permission, clipped(detail, LONGEST_DETAIL))
        };
        let unanswerable = |detail: &str| Ask {
            answerable: false,
            ..Ask::new(self.key(), Need::Dialog, clipped(detail, LONGEST_DETAIL))
        };
        match &self.kind {
            Kind::Command => {
                match (params["networkApprovalContext"]["host"].as_str(), params["command"].as_str()) {
                    (Some(host), None) => permission("network", &format!("connect to {host}")),
                    (Some(host), Some(command)) => {
                        permission("network", &format!("connect to {host}, for: {command}"))
                    }
                    (None, Some(command)) => permission("shell", command),
                    (None, None) => permission("shell", text(&params["reason"])),
                }
            }
            Kind::Patch(files) => {
                Ask { patch: files.patch.clone(), ..permission("apply_patch", &files.described) }
            }
            Kind::Permissions => {
                permission("request_permissions", &format!("for this turn: {}", params["permissions"]))
            }
            Kind::Questions => {
                Ask {
                    // An answer through dogwatch would be in its log.
                    answerable: params["questions"][self.asked]["isSecret"] != true,
                    ..answers::one_of(self.key(), list(&params["questions"]), self.asked)
                }
            }
            Kind::Elicitation if matches!(text(&params["mode"]), "form" | "url") => {
                let mut ask = self.elicitation().ask(self.key());
                // Codex's own question about a call names the tool, but not what it is given.
                let input = Some(&params["_meta"]["tool_params"]).filter(|input| !input.is_null());
                ask.detail.extend(input.map(|input| clipped(&format!(" {input}"), LONGEST_DETAIL)));
                ask
            }
            Kind::Elicitation => Ask {
                tool: answers::note(&params["serverName"]),
                ..unanswerable(params["message"].as_str().unwrap_or(text(&params["title"])))
            },
            Kind::Unknown { method } => unanswerable(&format!("Codex waits for an answer to {method}")),
        }
    }

    fn rule(&self, tool: &str) -> Option<String> {
        match tool {
            "shell" => permissions::rule_for(&self.params),
            "network" => Some("-c sandbox_workspace_write.network_access=true".to_owned()),
            "apply_patch" => {
                Some("--sandbox workspace-write, with --add-dir for a folder outside its own".to_owned())
            }
            _ => None,
        }
    }

    /// With whatever else an approval would grant.
    fn justification(&self) -> Option<String> {
        let granted = |field: &str, what: &str| {
            let value = self.params.get(field).filter(|value| !value.is_null())?;
            Some(clipped(&format!("It also asks for {what} {value}."), LONGEST_LABEL))
        };
        let notes = [
            answers::note(&self.params["reason"]),
            granted("additionalPermissions", "the permissions"),
            granted("grantRoot", "leave to write, for the rest of the session, under"),
        ];
        notes.into_iter().flatten().reduce(|first, second| format!("{first}\n{second}"))
    }

    fn elicitation(&self) -> Elicitation<'_> {
        Elicitation {
            server: text(&self.params["serverName"]),
            message: text(&self.params["message"]),
            url: self.params["url"].as_str(),
            schema: &self.params["requestedSchema"],
            order: &[],
        }
    }

    fn answer(&mut self, answer: &Answer) -> Option<Value> {
        let allows = *answer == Answer::Allow;
        Some(match (&self.kind, answers::only_pick(answer)) {
            (Kind::Command | Kind::Patch(_), _) => {
                json!({"decision": if allows { "accept" } else { "decline" }})
            }
            (Kind::Permissions, _) => {
                json!({"permissions": if allows { self.params["permissions"].clone() } else { json!({}) }, "scope": "turn"})
            }
            (Kind::Elicitation, _) => self.elicitation().result(answer)?,
            (Kind::Questions, Some(pick)) => {
                let questions = &self.params["questions"];
                let question = &questions[self.asked];
                let words = answers::words(question, &pick);
                self.answers.insert(text(&question["id"]).to_owned(), json!({"answers": words}));
                self.asked += 1;
                (self.asked >= list(questions).len()).then(|| json!({"answers": self.answers}))?
            }
            (Kind::Questions, None) => json!({"answers": self.answers}),
            (Kind::Unknown { .. }, _) => return None,
        })
    }
}
