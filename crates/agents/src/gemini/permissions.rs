//! Gemini's permissions for an unattended session.
//!
//! It takes rules for commands from a policy file. With `--allowed-tools` instead, it would ask about every `2>&1`,
//! and refuse other commands without asking. So `--allow-command` is dogwatch's own flag, which becomes such a file.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::home::Home;
use super::settings;
use crate::acp::arguments::has_flag;
use crate::common::json::{list, text};
use crate::{AllowedCommand, Plan, Setup};

const ALLOW_COMMAND: &str = "--allow-command";
const SET_THE_MODE: &[&str] = &["--approval-mode", "-y", "--yolo"];
pub const SET_THE_TOOLS: &[&str] = &["--allowed-tools", "--policy", "--admin-policy", ALLOW_COMMAND];

pub fn unattended_args(setup: &Setup, commands: &[AllowedCommand]) -> Vec<String> {
    let mode = (!has_flag(&setup.args, SET_THE_MODE)).then(|| "--approval-mode=auto_edit".to_owned());
    let commands = AllowedCommand::with_those_to_read(commands);
    mode.into_iter().chain(commands.iter().map(|it| format!("{ALLOW_COMMAND}={}", it.pattern()))).collect()
}

pub fn are_set_by(args: &[String]) -> bool {
    has_flag(args, SET_THE_MODE) || has_flag(args, SET_THE_TOOLS)
}

/// For a policy file.
pub fn rule_for(commands: &[String]) -> Option<String> {
    (!commands.is_empty()).then(|| format!("commandPrefix = {}", json!(commands)))
}

/// Gemini's own arguments, and the file in `folder` that they name.
pub fn with_policy(setup: &Setup, folder: &Path) -> io::Result<Plan> {
    let (mut args, mut rules) = (Vec::new(), Vec::new());
    for arg in &setup.args {
        match arg.split_once('=') {
            Some((ALLOW_COMMAND, pattern)) => rules.push(regex_for(pattern)),
            _ => args.push(arg.clone()),
        }
    }
    if rules.is_empty() {
        return Ok(Plan { args, ..Plan::default() });
    }
    let file = folder.join("unattended.toml");
    // The flag takes the place of the user's own policies, so they are named too.
    let own = if has_flag(&args, &["--policy"]) { Vec::new() } else { users_policies(setup) };
    for path in own.into_iter().chain([file.display().to_string()]) {
        if path.contains(',') {
            return Err(io::Error::other(format!(
                "gemini can't take a policy from {path}, which has a comma"
            )));
        }
        args.push(format!("--policy={path}"));
    }
    Ok(Plan { args, files: vec![(file, policy(&rules)?)], ..Plan::default() })
}

/// It is matched against the call's JSON, from the start of the command.
fn regex_for(pattern: &str) -> String {
    let (command, end) = pattern.strip_suffix(" *").map_or((pattern, "\""), |command| (command, "[ \"]"));
    let quoted = json!(command).to_string();
    format!("{}{end}", regex_lite::escape(&quoted[1..quoted.len() - 1]))
}

/// With the lowest priority, so that every rule of the user's outranks it. Gemini still checks each command in a `$(…)`.
fn policy(regexes: &[String]) -> io::Result<String> {
    // Gemini limits the size of each pattern.
    let rules = regexes.iter().map(|regex| {
        json!({
            "toolName": "run_shell_command",
            "commandRegex": regex,
            "decision": "allow",
            "priority": 0,
            "allowRedirection": true,
            "allowCommandSubstitution": true,
        })
    });
    toml::to_string(&json!({"rule": Vec::from_iter(rules)})).map_err(io::Error::other)
}

pub fn users_policies(setup: &Setup) -> Vec<String> {
    let home = Home::of(setup);
    let of_project = (!settings::distrusts(setup, &setup.cwd)).then(|| setup.cwd.join(".gemini"));
    let mut folders =
        [settings::SYSTEM_FOLDER.into()].into_iter().chain(of_project).chain([home.root().to_owned()]);
    let named_in = |folder: PathBuf| {
        let paths = settings::read(&folder.join("settings.json"))?.get("policyPaths")?.clone();
        Some(Vec::from_iter(list(&paths).iter().map(|path| text(path).to_owned())))
            .filter(|it| !it.is_empty())
    };
    folders.find_map(named_in).unwrap_or_else(|| vec![home.root().join("policies").display().to_string()])
}
