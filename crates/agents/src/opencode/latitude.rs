//! What OpenCode may do unasked, by its permission rules. Left alone, it may do anything.

use dogwatch_core::{Latitude, LatitudeRange};
use serde_json::{Value, json};

use super::args::Args;
use super::credentials;
use crate::Setup;

const COMMANDS: &[&str] = &["bash", "shell"];

/// One rule, in the form of either version.
struct Rule {
    action: String,
    pattern: String,
    effect: String,
}

pub fn of(setup: &Setup) -> LatitudeRange {
    let Ok(args) = Args::parse(&setup.args) else { return LatitudeRange::UNKNOWN };
    let configs = Vec::from_iter(credentials::configs(setup).into_iter().rev().map(|(_, config)| config));
    let agent_has_rules = |config: &Value| {
        let mut agents = ["agent", "agents"].into_iter().filter_map(|key| config[key].as_object()).flatten();
        agents
            .any(|(_, agent)| ["permission", "permissions", "tools"].iter().any(|key| !agent[key].is_null()))
    };
    let has_own_agent = args.agent.is_some() || configs.iter().any(|it| !it["default_agent"].is_null());
    if has_own_agent || configs.iter().any(agent_has_rules) || setup.variable("OPENCODE_PERMISSION").is_some()
    {
        return LatitudeRange::UNKNOWN;
    }
    let given = args.permission.map(|rules| json!({ "permission": rules }));
    let rules = Vec::from_iter(configs.iter().chain(&given).flat_map(rules_in));
    let is_about = |rule: &Rule, actions: &[&str]| actions.contains(&rule.action.trim_end_matches('*'));
    let in_general = |actions: &[&str]| {
        let general = || rules.iter().rev().filter(|rule| rule.pattern == "*");
        let last =
            general().find(|rule| is_about(rule, actions)).or(general().find(|rule| rule.action == "*"));
        last.map_or("allow", |rule| &rule.effect)
    };
    let latitude = match (in_general(COMMANDS), in_general(&["edit"])) {
        ("allow", "allow") => LatitudeRange::exactly(Latitude::Anything),
        ("allow", _) => LatitudeRange::UNKNOWN,
        ("ask", "allow") => LatitudeRange::exactly(Latitude::Edits),
        ("ask", "ask") => LatitudeRange::exactly(Latitude::Asks),
        ("deny", "deny") => LatitudeRange::exactly(Latitude::Reads),
        _ => LatitudeRange { least: None, most: Latitude::Edits },
    };
    let is_exception = |rule: &&Rule| rule.pattern != "*" || rule.action == "external_directory";
    let changes = |rule: &Rule| is_about(rule, COMMANDS) || is_about(rule, &["edit", "external_directory"]);
    let holds_back = |rule: &Rule| match rule.effect.as_str() {
        "deny" => rule.pattern != "*" || !changes(rule),
        "ask" => latitude.least == Some(Latitude::Anything),
        _ => false,
    };
    latitude
        .with_allowances(
            rules.iter().filter(is_exception).any(|rule| rule.effect == "allow" && changes(rule)),
        )
        .with_restrictions(rules.iter().any(holds_back) || configs.iter().any(|it| !it["tools"].is_null()))
}

/// Version 2 would edit outside its project too, so edits are never simply allowed.
pub fn args_within(most: Latitude) -> Vec<String> {
    let all = json!({ "*": if most == Latitude::Reads { "deny" } else { "ask" } });
    vec![format!("--permission={}", json!({ "edit": all, "bash": all, "webfetch": "ask" }))]
}

fn rules_in(config: &Value) -> Vec<Rule> {
    let rule = |action: &str, pattern: &str, effect: &Value| Rule {
        action: action.to_owned(),
        pattern: pattern.to_owned(),
        effect: effect.as_str().unwrap_or_default().to_owned(),
    };
    let permission = &config["permission"];
    let mut rules = Vec::from_iter(permission.is_string().then(|| rule("*", "*", permission)));
    for (action, value) in permission.as_object().into_iter().flatten() {
        match value.as_object() {
            Some(patterns) => {
                rules.extend(patterns.iter().map(|(pattern, effect)| rule(action, pattern, effect)))
            }
            None => rules.push(rule(action, "*", value)),
        }
    }
    let word = |it: &'_ Value, key: &str| it[key].as_str().unwrap_or("*").to_owned();
    let listed = config["permissions"].as_array().into_iter().flatten();
    rules.extend(listed.map(|it| rule(&word(it, "action"), &word(it, "resource"), &it["effect"])));
    rules
}
