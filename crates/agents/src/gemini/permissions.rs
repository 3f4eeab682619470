//! Gemini's permissions for an unattended session.

use crate::acp::arguments::has_flag;
use crate::{AllowedCommand, Setup};

const SET_THE_MODE: &[&str] = &["--approval-mode", "-y", "--yolo"];
const SET_THE_TOOLS: &[&str] = &["--allowed-tools", "--policy", "--admin-policy"];

/// Once it has a list, Gemini refuses every other command without asking. `--policy` would ask, but it takes the place
/// of the user's own policies.
pub fn unattended_args(setup: &Setup, commands: &[AllowedCommand]) -> Vec<String> {
    let mode = (!has_flag(&setup.args, SET_THE_MODE)).then(|| "--approval-mode=auto_edit".to_owned());
    // Each of its rules is a prefix, and it splits the list at every comma.
    let commands = AllowedCommand::with_those_to_read(commands);
    let fitting = commands.iter().filter(|command| command.is_prefix && !command.text.contains(','));
    let rules = Vec::from_iter(fitting.map(|command| rule_for(&command.text)));
    mode.into_iter().chain([format!("--allowed-tools={}", rules.join(","))]).collect()
}

pub fn are_set_by(args: &[String]) -> bool {
    has_flag(args, SET_THE_MODE) || has_flag(args, SET_THE_TOOLS)
}

pub fn rule_for(command: &str) -> String {
    format!("run_shell_command({command})")
}
