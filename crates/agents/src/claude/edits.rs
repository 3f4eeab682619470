//! The changes that Edit, MultiEdit and Write make.

use serde_json::Value;

use crate::common::json::{list, text};
use crate::common::patch::{Extent, Patch};

/// What a call asks for. It doesn't say where in the file, nor what a Write replaces.
pub fn of_call(tool: &str, input: &Value) -> Option<String> {
    let mut patch = Patch::default();
    patch.file(input["file_path"].as_str()?);
    match tool {
        "Write" => _ = patch.change("", text(&input["content"]), Extent::Excerpt),
        "Edit" | "MultiEdit" => {
            for edit in replacements(input) {
                patch.change(text(&edit["old_string"]), text(&edit["new_string"]), Extent::Excerpt);
            }
        }
        _ => {}
    }
    patch.finish()
}

pub fn replaces_all(input: &Value) -> bool {
    replacements(input).iter().any(|edit| edit["replace_all"] == true)
}

/// What was done, from a record's `toolUseResult`.
pub fn of_result(result: &Value) -> Option<String> {
    let mut patch = Patch::default();
    patch.file(result["filePath"].as_str()?);
    if result["type"] == "create" {
        return patch.change("", text(&result["content"]), Extent::WholeFile).finish();
    }
    for hunk in list(&result["structuredPatch"]) {
        let [old, old_lines, new, new_lines] =
            ["oldStart", "oldLines", "newStart", "newLines"].map(|field| hunk[field].as_u64().unwrap_or(0));
        let header = format!("@@ -{old},{old_lines} +{new},{new_lines} @@");
        patch.lines([header.as_str()]).lines(list(&hunk["lines"]).iter().map(text));
    }
    patch.finish()
}

fn replacements(input: &Value) -> &[Value] {
    input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice)
}
