//! Codex's sandbox for an unattended session, and the rule that would let a command out of it.

use serde_json::{Value, json};

use super::args::{APPROVALS, Args, SANDBOX};
use crate::Setup;
use crate::common::shell::commands_for_rule;

const PROFILE: &str = "default_permissions";

/// Any command runs in the sandbox, so none is listed. Git's folder stays read-only, since a hook or a line of config
/// there would run outside it. With `never`, the model is told so at once and nothing waits for a person.
pub fn unattended_args(setup: &Setup) -> Result<Vec<String>, String> {
    let given = Args::parse(&setup.args)?;
    let sandbox = (!given.sets(SANDBOX) && !given.sets(PROFILE)).then_some("--sandbox=workspace-write");
    let approvals = (!given.sets(APPROVALS)).then_some("--ask-for-approval=never");
    Ok(sandbox.into_iter().chain(approvals).map(str::to_owned).collect())
}

pub fn are_set_by(args: &[String]) -> bool {
    Args::parse(args).is_ok_and(|given| [SANDBOX, APPROVALS, PROFILE].iter().any(|key| given.sets(key)))
}

/// For a file in `~/.codex/rules`, from a request to run a command.
pub fn rule_for(request: &Value) -> Option<String> {
    let prefixes = match shlex::split(request["command"].as_str()?)?.as_slice() {
        [_, flag, script] if ["-c", "-lc"].contains(&flag.as_str()) => {
            commands_for_rule(script).iter().filter_map(|command| shlex::split(command)).collect()
        }
        words => vec![words.to_vec()],
    };
    let rules =
        prefixes.iter().map(|words| format!("prefix_rule(pattern={}, decision=\"allow\")", json!(words)));
    rules.reduce(|all, rule| format!("{all}; {rule}"))
}
