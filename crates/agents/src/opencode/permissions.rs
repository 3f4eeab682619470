//! OpenCode's permission rules: those of an unattended session, and the one that would allow a request.
//!
//! They are in the form of version 1, which version 2 reads too. The last rule that matches wins.

use serde_json_lenient::{Map, Value, json};

use super::args::Args;
use super::credentials;
use crate::common::json::{clipped, list, text};
use crate::{AllowedCommand, Setup};

/// Files outside its project, which version 2 would edit unasked, and those that configure git or OpenCode itself.
const NOT_ITS_WORK: &[&str] =
    &["/*", "../*", ".git", ".git/*", "*/.git/*", ".opencode/*", "opencode.json", "opencode.jsonc"];
const LONGEST_RULE: usize = 2 << 10;

/// Left alone, OpenCode runs any command unasked, so these rules also take something away.
pub fn unattended_args(setup: &Setup, commands: &[AllowedCommand]) -> Result<Vec<String>, String> {
    if Args::parse(&setup.args)?.permission.is_some() {
        return Ok(Vec::new());
    }
    let configs = credentials::config_texts(setup);
    let configs = Vec::from_iter(configs.iter().rev().filter_map(|(_, text)| credentials::parse(text)));
    let (own_edits, own_commands) =
        (users_rules(&configs, &["edit"]), users_rules(&configs, &["bash", "shell"]));
    let unless_denied = |own: &Map<String, Value>, effect| {
        let is_denied = own.get("*").is_some_and(|effect| effect == "deny");
        Map::from_iter([("*".to_owned(), json!(if is_denied { "deny" } else { effect }))])
    };
    let mut shell = unless_denied(&own_commands, "ask");
    shell
        .extend(AllowedCommand::with_those_to_read(commands).iter().map(|it| (it.pattern(), json!("allow"))));
    let mut edits = unless_denied(&own_edits, "allow");
    if edits["*"] == "allow" {
        edits.extend(NOT_ITS_WORK.iter().map(|&pattern| (pattern.to_owned(), json!("ask"))));
    }
    let mut permission = json!({"edit": edits, "bash": shell});
    // Configs are merged key by key, which can put our `*` after the user's exceptions. These keys come after both.
    for (key, own) in [("edit*", &own_edits), ("bash*", &own_commands), ("shell*", &own_commands)] {
        let exceptions = Map::from_iter(own.clone().into_iter().filter(|(pattern, _)| pattern != "*"));
        if !exceptions.is_empty() {
            permission[key] = exceptions.into();
        }
    }
    Ok(vec![format!("--permission={permission}")])
}

pub fn are_set_by(args: &[String]) -> bool {
    Args::parse(args).is_ok_and(|args| args.permission.is_some())
}

/// By pattern, from configs of either version. The weakest config comes first.
fn users_rules(configs: &[Value], actions: &[&str]) -> Map<String, Value> {
    let mut rules = Map::new();
    for config in configs {
        match &config["permission"][actions[0]] {
            Value::Object(patterns) => rules.extend(patterns.clone()),
            effect @ Value::String(_) => rules = Map::from_iter([("*".to_owned(), effect.clone())]),
            _ => {}
        }
        let listed = config["permissions"].as_array().into_iter().flatten();
        let listed = listed.filter(|rule| actions.iter().any(|action| rule["action"] == *action));
        rules.extend(
            listed.filter_map(|rule| Some((rule["resource"].as_str()?.to_owned(), rule["effect"].clone()))),
        );
    }
    rules
}

/// For `permission` in `opencode.json`.
pub fn rule_for(action: &str, patterns: &serde_json::Value) -> Option<String> {
    let allowed =
        Map::from_iter(list(patterns).iter().map(|pattern| (text(pattern).to_owned(), json!("allow"))));
    let action = if action == "shell" { "bash" } else { action };
    (!allowed.is_empty()).then(|| clipped(&json!({ action: allowed }).to_string(), LONGEST_RULE))
}
