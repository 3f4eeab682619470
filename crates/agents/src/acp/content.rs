//! Content blocks and tool calls, as text for a person.

use serde_json::Value;

use super::quirks::Quirks;
use crate::common::json::{list, text};
use crate::common::patch::{Extent, Patch};

/// A title is the agent's own summary, so the command itself is preferred.
pub fn subject(call: &Value) -> Option<&str> {
    call["rawInput"]["command"].as_str().or(call["title"].as_str())
}

/// The usual names for a command's directory.
pub fn workdir(call: &Value) -> Option<&str> {
    ["workdir", "cwd", "dir_path", "directory"].iter().find_map(|name| call["rawInput"][name].as_str())
}

/// What a call would change in files, or has changed.
pub fn patch(call: &Value, quirks: &Quirks) -> Option<String> {
    let mut patch = Patch::default();
    for part in list(&call["content"]).iter().filter(|part| part["type"] == "diff") {
        let is_whole = quirks.diffs_whole_files || part["oldText"].is_null();
        let extent = if is_whole { Extent::WholeFile } else { Extent::Excerpt };
        patch.file(text(&part["path"])).change(text(&part["oldText"]), text(&part["newText"]), extent);
    }
    patch.finish()
}

/// What a call has printed.
pub fn texts(call: &Value) -> String {
    let texts = list(&call["content"]).iter().filter_map(|part| part["content"]["text"].as_str());
    texts.collect::<Vec<_>>().join("\n")
}

/// What a call would do or has done: its texts and its changes to files.
pub fn body(call: &Value) -> String {
    let indented = |value| text(value).replace('\n', "\n  ");
    let parts = list(&call["content"]).iter().filter_map(|part| match text(&part["type"]) {
        "content" => part["content"]["text"].as_str().map(str::to_owned),
        "diff" => {
            let (old, new) = (indented(&part["oldText"]), indented(&part["newText"]));
            Some(format!("{}\nold:\n  {old}\nnew:\n  {new}", text(&part["path"])))
        }
        _ => None,
    });
    parts.collect::<Vec<_>>().join("\n")
}
