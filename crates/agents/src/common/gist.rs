//! A tool call in a few words, for a listing.

use dogwatch_core::{Fact, OpenTool};
use serde_json::Value;

use super::json::{self, clipped};

/// Well over what a listing keeps, so that keys are still whole when they are taken out.
const LONGEST_GIST: usize = 2 << 10;
const LONGEST_ID: usize = 256;
/// The vendors' names for the heart of a tool's input, the most telling first.
const FIELDS: &[&str] = &[
    "command",
    "cmd",
    "pattern",
    "query",
    "url",
    "file_path",
    "filePath",
    "notebook_path",
    "path",
    "patchText",
    "skill",
    "description",
    "prompt",
    "input",
];
const PATCH_HEADINGS: &[&str] = &["*** Update File: ", "*** Add File: ", "*** Delete File: "];

pub fn began(id: &str, gist: &str) -> Fact {
    Fact::ToolBegan(OpenTool { id: clipped(id, LONGEST_ID), gist: clipped(gist, LONGEST_GIST) })
}

pub fn ended(id: &str) -> Fact {
    Fact::ToolEnded(clipped(id, LONGEST_ID))
}

/// Only the tool's name, if nothing in its input is known to be telling.
pub fn of_json(tool: &str, input: &Value) -> String {
    let heart = FIELDS.iter().find_map(|field| input[field].as_str().filter(|text| !text.is_empty()));
    heart.map_or_else(|| tool.to_owned(), |heart| with_heart(tool, heart))
}

/// For an input that is JSON, or else a command, a script or a patch.
pub fn of_text(tool: &str, input: &str) -> String {
    match json::parse(input.as_bytes()).filter(Value::is_object) {
        Some(input) => of_json(tool, &input),
        None => with_heart(tool, input),
    }
}

/// For a journal's line, which is `TOOL: INPUT` if the agent names its tools.
pub fn of_line(line: &str) -> String {
    match line.split_once(": ").filter(|(tool, _)| !tool.contains(char::is_whitespace)) {
        Some((tool, input)) => of_text(tool, input),
        None => clipped(line, LONGEST_GIST),
    }
}

fn with_heart(tool: &str, heart: &str) -> String {
    let files = heart.lines().filter_map(|line| PATCH_HEADINGS.iter().find_map(|it| line.strip_prefix(it)));
    let gist = match heart.starts_with("*** Begin Patch") {
        true => format!("{tool}: {}", Vec::from_iter(files).join(", ")),
        false => format!("{tool}: {heart}"),
    };
    clipped(&gist, LONGEST_GIST)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heart_of_an_input_is_kept_and_the_rest_left_out() {
        let cases = [
            (r#"edit: {"filePath": "/a.rs", "oldString": "x"}"#, "edit: /a.rs"),
            (r#"grep: {"path": "src", "pattern": "fn main"}"#, "grep: fn main"),
            (r#"todowrite: {"todos": []}"#, "todowrite"),
            ("apply_patch: *** Begin Patch\n*** Add File: a\n+1\n*** Update File: b\n", "apply_patch: a, b"),
            ("bash: echo a: b", "bash: echo a: b"),
            ("echo a: {}", "echo a: {}"),
        ];
        cases.into_iter().for_each(|(line, gist)| assert_eq!(of_line(line), gist));
    }
}
