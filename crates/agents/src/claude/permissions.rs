//! Claude's permission rules: those of an unattended session, and the one that would allow a request.

use serde_json::Value;

use super::args::Args;
use super::settings;
use crate::common::json;
use crate::common::shell::{as_rules, commands_for_rule};
use crate::{AllowedCommand, Setup};

const SET_THE_MODE: &[&str] = &["--permission-mode", "--dangerously-skip-permissions"];
const SET_THE_TOOLS: &[&str] = &["--allowedTools", "--allowed-tools", "--restricted", "--permission-prompts"];

/// `acceptEdits` covers only the working directory, and not `.git` or `.claude` in it.
pub fn unattended_args(setup: &Setup, commands: &[AllowedCommand]) -> Vec<String> {
    let given = Args::without_prompt(&setup.args);
    let has_mode = SET_THE_MODE.iter().any(|flag| given.has(flag));
    let mode = (!has_mode).then(|| "--permission-mode=acceptEdits".to_owned());
    let rules = Vec::from_iter(commands.iter().map(|command| format!("Bash({})", command.pattern())));
    mode.into_iter().chain([format!("--allowedTools={}", rules.join(","))]).collect()
}

/// A flag that only takes tools away still holds beside ours, so it doesn't count.
pub fn are_set_by(args: &[String]) -> bool {
    let given = Args::without_prompt(args);
    let read = |text: &str| json::parse(text.as_bytes()).unwrap_or_else(|| settings::read(text.as_ref()));
    SET_THE_MODE.iter().chain(SET_THE_TOOLS).any(|flag| given.has(flag))
        || given.value("--settings").is_some_and(|text| !read(text)["permissions"].is_null())
}

/// As `--allowedTools` takes it.
pub fn rule_for(tool: &str, input: &Value) -> Option<String> {
    match tool {
        "Bash" => as_rules("Bash", &commands_for_rule(input["command"].as_str()?)),
        // With a second slash the path is absolute.
        "Edit" | "Write" => Some(format!("Edit(/{})", input["file_path"].as_str()?)),
        "NotebookEdit" => Some(format!("Edit(/{})", input["notebook_path"].as_str()?)),
        "Read" => Some(format!("Read(/{})", input["file_path"].as_str()?)),
        "WebFetch" => {
            let url: ureq::http::Uri = input["url"].as_str()?.parse().ok()?;
            Some(format!("WebFetch(domain:{})", url.host()?))
        }
        "AskUserQuestion" | "ExitPlanMode" => None,
        _ => Some(tool.to_owned()),
    }
}
