//! A tool call that waits for a person, as frames and hooks both describe it.

use dogwatch_core::{Ask, Need};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const QUESTION_TOOL: &str = "AskUserQuestion";
/// The field that says what a call is about. A call with none is shown as its JSON.
const SUBJECTS: &[&str] = &["command", "plan", "file_path"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolRequest {
    pub tool: String,
    pub input: Value,
}

pub struct Question<'a> {
    pub text: &'a str,
    pub options: Vec<&'a str>,
}

impl ToolRequest {
    pub fn new(tool: &Value, input: &Value) -> Self {
        Self { tool: tool.as_str().unwrap_or_default().to_owned(), input: input.clone() }
    }

    pub fn need(&self) -> Need {
        if self.tool == QUESTION_TOOL { Need::Question } else { Need::Permission }
    }

    pub fn questions(&self) -> Vec<Question<'_>> {
        questions(&self.input)
    }

    pub fn ask(&self, key: String) -> Ask {
        let (detail, options) = match (self.need(), self.questions().as_slice()) {
            (Need::Question, [one]) => {
                (one.text.to_owned(), one.options.iter().map(|&label| label.to_owned()).collect())
            }
            (Need::Question, _) => (subject(&self.input), Vec::new()),
            // An MCP tool's other fields can matter as much as one that happens to be named `command`.
            _ if self.tool.starts_with("mcp__") => (self.input.to_string(), Vec::new()),
            _ => (in_full(&self.input), Vec::new()),
        };
        Ask { key, need: self.need(), tool: Some(self.tool.clone()), detail, options, answerable: true }
    }
}

fn questions(input: &Value) -> Vec<Question<'_>> {
    let list = |value| Value::as_array(value).into_iter().flatten();
    list(&input["questions"])
        .map(|question| Question {
            text: question["question"].as_str().unwrap_or_default(),
            options: list(&question["options"]).filter_map(|option| option["label"].as_str()).collect(),
        })
        .collect()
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
    let asked: Vec<String> = questions(input)
        .iter()
        .map(|question| format!("{} ({})", question.text, question.options.join(", ")))
        .collect();
    match SUBJECTS.iter().find_map(|field| input[field].as_str()) {
        Some(subject) => subject.to_owned(),
        None if asked.is_empty() => input.to_string(),
        None => asked.join("\n"),
    }
}
