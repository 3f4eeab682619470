//! What a tool's call came to. Both versions put that in its `metadata`, as they do for a permission.

use serde_json::Value;

use crate::common::json::{list, text};
use crate::common::patch::{Extent, Patch};

/// A command that exits with an error still counts as completed.
pub fn has_bad_exit(metadata: &Value) -> bool {
    metadata["exit"].as_i64().is_some_and(|code| code != 0)
}

pub fn patch(metadata: &Value) -> Option<String> {
    let mut patch = Patch::default();
    match metadata["diff"].as_str() {
        Some(diff) => _ = patch.indexed_files(diff),
        None => {
            list(&metadata["files"]).iter().for_each(|file| _ = patch.indexed_files(text(&file["patch"])))
        }
    }
    patch.finish()
}

/// `write` reports no diff, so only what it wrote is known.
pub fn patch_of_call(tool: &str, input: &Value, metadata: &Value) -> Option<String> {
    patch(metadata).or_else(|| {
        let path = input["path"].as_str().or(input["filePath"].as_str()).filter(|_| tool == "write")?;
        let extent = if metadata["exists"] == false { Extent::WholeFile } else { Extent::Excerpt };
        Patch::default().file(path).change("", input["content"].as_str()?, extent).finish()
    })
}
