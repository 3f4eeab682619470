//! A tool call that waits for a person, as frames, hooks and the transcript describe it.

use std::sync::OnceLock;

use dogwatch_core::{Answer, Ask, Need};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{edits, permissions};
use crate::common::answers;
use crate::common::elicitation::Elicitation;
use crate::common::json::{list, text};

const QUESTION_TOOL: &str = "AskUserQuestion";
/// The field that says what a call is about. A call with none is shown as its JSON.
const SUBJECTS: &[&str] = &["command", "plan", "file_path"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolRequest {
    pub tool: String,
    pub input: Value,
    /// Of the agent's shell, which stays wherever the last `cd` left it.
    pub cwd: Option<String>,
    /// Then `tool` is an MCP server, and `input` is its request.
    is_elicitation: bool,
    #[serde(skip)]
    patch: KeptPatch,
}

/// Made once, since that can be slow, and a comparison that runs out of time can come out otherwise the next time.
#[derive(Clone, Debug, Default)]
struct KeptPatch(OnceLock<Option<String>>);

/// It follows from the rest of its request.
impl PartialEq for KeptPatch {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl ToolRequest {
    pub fn new(tool: &Value, input: &Value, cwd: &Value) -> Self {
        let cwd = cwd.as_str().map(str::to_owned);
        Self { tool: text(tool).to_owned(), input: input.clone(), cwd, ..Self::default() }
    }

    pub fn of_server(request: &Value) -> Self {
        Self { is_elicitation: true, ..Self::new(&request["mcp_server_name"], request, &Value::Null) }
    }

    pub fn need(&self) -> Need {
        match self.elicitation() {
            Some(elicitation) => elicitation.ask(String::new()).need,
            None if self.tool == QUESTION_TOOL => Need::Question,
            None => Need::Permission,
        }
    }

    pub fn runs_a_command(&self) -> bool {
        self.input["command"].is_string() && !self.is_of_mcp()
    }

    pub fn questions(&self) -> &[Value] {
        list(&self.input["questions"])
    }

    pub fn ask(&self, key: String) -> Ask {
        if let Some(elicitation) = self.elicitation() {
            return elicitation.ask(key);
        }
        let ask = match (self.need(), Vec::from_iter(self.questions().iter().map(answers::question))) {
            (Need::Question, form) if form.len() == 1 => Ask::of_form(key, form[0].text.clone(), form),
            (Need::Question, form) => Ask::of_form(key, subject(&self.input), form),
            // An MCP tool's other fields can matter as much as one that happens to be named `command`.
            _ if self.is_of_mcp() => Ask::new(key, Need::Permission, self.input.to_string()),
            _ => Ask::new(key, Need::Permission, in_full(&self.input)),
        };
        let command = self.runs_a_command().then_some(self);
        Ask {
            tool: Some(self.tool.clone()),
            directory: command.and_then(|it| it.cwd.clone()),
            justification: self.justification().filter(|_| !self.is_of_mcp()),
            patch: self.patch.0.get_or_init(|| edits::of_call(&self.tool, &self.input)).clone(),
            rule: permissions::rule_for(&self.tool, &self.input),
            ..ask
        }
    }

    /// Headless, a denial has a message for the model, unless it goes to an MCP server.
    pub fn ask_headless(&self, key: String) -> Ask {
        Ask { takes_reason: !self.is_elicitation, ..self.ask(key) }
    }

    /// What a headless agent is told. `None` if the answer is of the wrong kind.
    pub fn response(&self, answer: &Answer) -> Option<Value> {
        if let Some(elicitation) = self.elicitation() {
            return elicitation.result(answer);
        }
        let mut input = self.input.clone();
        match (self.need(), answer) {
            (_, Answer::Deny | Answer::DenyBecause(_)) => {
                return Some(json!({"behavior": "deny", "message": answers::denial_message(answer)}));
            }
            (Need::Permission, Answer::Allow) => {}
            (Need::Question, Answer::Picks(picks)) => {
                let answers = self.questions().iter().zip(picks);
                let answers = answers.map(|(asked, pick)| {
                    (
                        text(&asked["question"]),
                        joined(answers::words(asked, pick), asked["multiSelect"] == true),
                    )
                });
                input.as_object_mut()?.insert("answers".to_owned(), answers.collect());
            }
            _ => return None,
        }
        Some(json!({"behavior": "allow", "updatedInput": input}))
    }

    fn is_of_mcp(&self) -> bool {
        self.is_elicitation || self.tool.starts_with("mcp__")
    }

    fn justification(&self) -> Option<String> {
        let unconfined = self.input["dangerouslyDisableSandbox"] == true;
        let unconfined = unconfined.then(|| "It would run outside the sandbox.".to_owned());
        let everywhere =
            edits::replaces_all(&self.input).then(|| "It would replace every occurrence.".to_owned());
        let notes = unconfined.into_iter().chain(everywhere).chain(answers::note(&self.input["description"]));
        notes.reduce(|first, second| format!("{first} {second}"))
    }

    fn elicitation(&self) -> Option<Elicitation<'_>> {
        self.is_elicitation.then(|| Elicitation {
            server: &self.tool,
            message: text(&self.input["message"]),
            url: self.input["url"].as_str(),
            schema: &self.input["requested_schema"],
            order: list(&self.input["property_order"]),
        })
    }
}

/// In a list, Claude's own dialog quotes a label that has a comma.
fn joined(words: Vec<String>, is_list: bool) -> String {
    let item = |word: String| if is_list && word.contains(',') { json!(word).to_string() } else { word };
    words.into_iter().map(item).collect::<Vec<_>>().join(", ")
}

/// A change to a file is its path and then each field, unescaped.
fn in_full(input: &Value) -> String {
    let Some(path) = input["file_path"].as_str() else { return subject(input) };
    let others = input.as_object().into_iter().flatten().filter(|(name, _)| *name != "file_path");
    let fields = others.map(|(name, value)| match value.as_str() {
        Some(text) => format!("\n{name}:\n  {}", text.replace('\n', "\n  ")),
        None => format!("\n{name}: {value}"),
    });
    std::iter::once(path.to_owned()).chain(fields).collect()
}

pub fn subject(input: &Value) -> String {
    let summary = |asked: &Value| {
        let labels: Vec<&str> = list(&asked["options"]).iter().map(|option| text(&option["label"])).collect();
        format!("{} ({})", text(&asked["question"]), labels.join(", "))
    };
    let asked: Vec<String> = list(&input["questions"]).iter().map(summary).collect();
    match SUBJECTS.iter().find_map(|field| input[field].as_str()) {
        Some(subject) => subject.to_owned(),
        None if asked.is_empty() => input.to_string(),
        None => asked.join("\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_compared_once() {
        let input = json!({"file_path": "a", "old_string": "old", "new_string": "new"});
        let read = || ToolRequest::new(&json!("Edit"), &input, &Value::Null);
        let mut request = read();
        let first = request.ask(String::new()).patch.unwrap();
        assert_eq!(request, read());
        request.input["new_string"] = json!("other");
        assert_eq!(request.ask(String::new()).patch, Some(first));
    }
}
