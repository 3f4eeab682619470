//! Codex's slash commands belong to its interface. Those that its server has a call for are run as that call.

use dogwatch_core::{CommandOutcome, SlashCommand};
use serde_json::{Value, json};

use super::calls::{error_text, prompt};
use crate::common::commands::{failed, ran, unknown};
use crate::common::json::{list, text};

const BUILT_IN: [&str; 8] = ["clear", "compact", "goal", "model", "new", "rename", "review", "skills"];

/// Ours, until it has ended or become a prompt.
pub struct Command {
    pub id: String,
    pub text: String,
}

/// What is to be done for it next.
pub enum Next {
    /// About the present thread.
    Call(&'static str, Value),
    ListSkills,
    NewThread,
    /// A call that starts a turn, whose prompt is the receipt.
    Prompt(&'static str, Value),
    /// For the end of the turn in which Codex compacts.
    AwaitTurn,
    /// The session follows to this thread.
    Join(Value),
    End(CommandOutcome),
}

impl Command {
    fn parts(&self) -> (&str, &str) {
        SlashCommand::parse(&self.text).map_or(("", ""), |it| (it.name, it.arguments))
    }

    pub fn begin(&self) -> Next {
        let (name, arguments) = self.parts();
        let usage = |form: &str| Next::End(failed(&format!("Codex takes this command as {form}")));
        let review = |target| Next::Prompt("review/start", json!({"target": target, "delivery": "inline"}));
        match (name, &Vec::from_iter(arguments.split_whitespace())[..]) {
            ("compact", []) => Next::Call("thread/compact/start", json!({})),
            ("new" | "clear", []) => Next::NewThread,
            ("compact" | "new" | "clear", _) => usage(&format!("/{name}, with no arguments")),
            ("review", []) => review(json!({"type": "uncommittedChanges"})),
            ("review", _) => review(json!({"type": "custom", "instructions": arguments})),
            ("model", [model]) => Next::Call("thread/settings/update", json!({"model": model})),
            ("model", [model, effort]) => {
                Next::Call("thread/settings/update", json!({"model": model, "effort": effort}))
            }
            ("model", _) => usage("/model NAME [EFFORT]; its menu opens only in `dogwatch attach`"),
            ("rename", []) => usage("/rename NAME"),
            ("rename", _) => Next::Call("thread/name/set", json!({"name": arguments})),
            ("goal", []) => Next::Call("thread/goal/get", json!({})),
            ("goal", ["clear"]) => Next::Call("thread/goal/clear", json!({})),
            ("goal", ["pause"]) => Next::Call("thread/goal/set", json!({"status": "paused"})),
            ("goal", ["resume"]) => Next::Call("thread/goal/set", json!({"status": "active"})),
            ("goal", _) => Next::Call("thread/goal/set", json!({"objective": arguments, "status": "active"})),
            _ => Next::ListSkills,
        }
    }

    pub fn after(&self, response: &Value) -> Next {
        let result = &response["result"];
        match self.parts().0 {
            _ if !response["error"].is_null() => Next::End(failed(&error_text(response))),
            "compact" => Next::AwaitTurn,
            "new" | "clear" => Next::Join(result["thread"].clone()),
            "model" | "rename" => Next::End(ran("")),
            "goal" => Next::End(ran(&match &result["goal"] {
                Value::Null => "No goal is set".to_owned(),
                goal => format!("Goal ({}): {}", text(&goal["status"]), text(&goal["objective"])),
            })),
            _ => self.among_skills(list(&result["data"][0]["skills"])),
        }
    }

    fn among_skills(&self, skills: &[Value]) -> Next {
        let (name, arguments) = self.parts();
        let mut skills = skills.iter().filter(|skill| skill["enabled"] != false);
        let names = skills.clone().map(|skill| text(&skill["name"]));
        if name == "skills" {
            return Next::End(ran(&names.map(|name| format!("/{name}\n")).collect::<String>()));
        }
        let Some(skill) = skills.find(|skill| skill["name"] == name) else {
            let why = unknown(name, names.chain(BUILT_IN));
            return Next::End(failed(&format!("{why}. Its interface has more, in `dogwatch attach`")));
        };
        // As its interface sends a `$name` that was picked from the menu.
        let mut turn = prompt(&self.id, format!("${name} {arguments}").trim_end(), &[]);
        let mention = json!({"type": "skill", "name": name, "path": skill["path"]});
        turn["input"] = json!([turn["input"][0], mention]);
        Next::Prompt("turn/start", turn)
    }
}

pub fn end_of_compaction(turn: &Value) -> CommandOutcome {
    match text(&turn["status"]) {
        "completed" => ran("Context compacted"),
        "failed" => failed(text(&turn["error"]["message"])),
        _ => failed("it was interrupted"),
    }
}
