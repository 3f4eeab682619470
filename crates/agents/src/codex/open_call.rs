//! What a rollout knows of an approval that only the screen has told of.

use std::path::Path;

use dogwatch_core::Ask;
use serde_json::Value;

use crate::common::answers;
use crate::common::json::{self, text};
use crate::records::jsonl_search;
use crate::terminal::typing::letters;

/// Adds the directory and the justification, if the dialog shows the command of just one open call.
pub fn complete(ask: &mut Ask, rollout: &Path) {
    let records = jsonl_search::last_turn(rollout, u64::MAX, |record| record["type"] == "turn_context");
    let items = || records.iter().map(|record| &record["payload"]);
    let is_open = |call: &&Value| {
        call["type"] == "function_call"
            && !items().any(|it| it["type"] == "function_call_output" && it["call_id"] == call["call_id"])
    };
    let shown = letters(&ask.detail);
    let is_shown =
        |call: &Value| call["cmd"].as_str().is_some_and(|cmd| shown.contains(&format!("${}", letters(cmd))));
    let calls = items().filter(is_open).filter_map(|call| json::parse(text(&call["arguments"]).as_bytes()));
    let calls: Vec<Value> = calls.filter(is_shown).collect();
    let [call] = &calls[..] else { return };
    let context = records.first().filter(|record| record["type"] == "turn_context");
    let cwd = context.map_or("", |context| text(&context["payload"]["cwd"]));
    let directory = answers::directory(Path::new(cwd), text(&call["workdir"]));
    ask.directory = Some(directory).filter(|directory| directory.starts_with('/'));
    ask.justification = answers::note(&call["justification"]);
}
