//! What Claude would stop at in a new worktree, as far as its files tell for sure.

use std::path::Path;

use dogwatch_core::Mode;
use dogwatch_git::{Checkout, Git};
use serde_json::Value;

use super::args::Args;
use super::home::Home;
use super::settings::{self, Settings};
use crate::Setup;
use crate::common::json::list;

/// Claude remembers a key by this many of its last characters.
const KEY_SUFFIX: usize = 20;
/// In the name of every variable that could hold a credential, or lead to a provider that needs none.
const SIGNS_OF_A_LOGIN: &[&str] =
    &["ANTHROPIC_", "CLAUDE_CODE_USE_", "_TOKEN", "_API_KEY", "_FILE_DESCRIPTOR"];
const HEADLESS: &str = "or add --headless";

pub fn of(setup: &Setup) -> Vec<String> {
    let checkout = Checkout::around(&setup.cwd);
    // A worktree has the trust and the local settings of its main checkout, and of no folder above either.
    let project = checkout.as_ref().map_or(&*setup.cwd, Checkout::project);
    let settings = Settings::of(&Setup { cwd: project.to_owned(), ..setup.clone() });
    let mut found = Vec::new();
    if settings.managed("allowManagedPermissionRulesOnly") == true {
        found.push(
            "a policy has claude ignore the rules of --unattended, so it would ask before it tests or commits; have \
             your administrator allow those commands"
                .to_owned(),
        );
    }
    let Some(state) = state(setup) else { return found };
    if is_logged_out(setup, &settings, &state) {
        found.push("claude is not logged in; run `claude auth login`, or set ANTHROPIC_API_KEY".to_owned());
    }
    // Headless, it shows no dialog.
    if setup.mode == Mode::Headless || settings.variables(setup).get("IS_DEMO").is_some() {
        return found;
    }
    let once =
        |what: &str| format!("{what}; run `claude` in {} once and answer it, {HEADLESS}", project.display());
    if state["hasCompletedOnboarding"] != true {
        found.push(once("claude would stop at its first-run set-up"));
    }
    if checkout.is_some() && project.join(".git").exists() && is_untrusted(setup, project, &state) {
        found.push(once("claude would ask whether you trust this repository"));
    }
    if has_unknown_key(setup, &state) {
        found.push(once("claude would ask whether to use ANTHROPIC_API_KEY"));
    }
    if has_unknown_server(setup, project, &settings, &state) {
        found.push(once("claude would ask whether to use the MCP servers in .mcp.json"));
    }
    found
}

/// `Null` before its first run, and `None` if it can't be read.
fn state(setup: &Setup) -> Option<Value> {
    let path = settings::state_file(setup);
    let has_older_file = Home::of(setup).root().join(".config.json").exists();
    match settings::read(&path) {
        _ if has_older_file => None,
        Value::Null if path.try_exists().unwrap_or(true) => None,
        state => Some(state),
    }
}

fn is_logged_out(setup: &Setup, settings: &Settings, state: &Value) -> bool {
    let is_sign = |name: &String| {
        (name.starts_with("ANTHROPIC_") || name.starts_with("CLAUDE_"))
            && SIGNS_OF_A_LOGIN.iter().any(|sign| name.contains(sign))
    };
    let profiles = setup.vendor_home("XDG_CONFIG_HOME", ".config").join("anthropic");
    // macOS keeps a login in its keychain.
    !cfg!(target_os = "macos")
        && !settings.variables(setup).names().iter().any(is_sign)
        && settings.get("apiKeyHelper").is_null()
        && ["primaryApiKey", "oauthAccount"].iter().all(|key| state[key].is_null())
        && !Home::of(setup).root().join(".credentials.json").exists()
        && !profiles.exists()
}

fn is_untrusted(setup: &Setup, project: &Path, state: &Value) -> bool {
    setup.variable("CLAUDE_CODE_SANDBOXED").is_none()
        && state["projects"][&*project.to_string_lossy()]["hasTrustDialogAccepted"] != true
}

fn has_unknown_key(setup: &Setup, state: &Value) -> bool {
    let Some(key) = setup.variable("ANTHROPIC_API_KEY").map(str::trim) else { return false };
    let suffix = &key[key.ceil_char_boundary(key.len().saturating_sub(KEY_SUFFIX))..];
    let answered = |how| list(&state["customApiKeyResponses"][how]).iter().any(|known| known == suffix);
    let is_first_party = setup.env.keys().all(|name| !name.starts_with("CLAUDE_CODE_USE_"));
    state["hasCompletedOnboarding"] == true
        && is_first_party
        && !answered("approved")
        && !answered("rejected")
}

fn has_unknown_server(setup: &Setup, project: &Path, settings: &Settings, state: &Value) -> bool {
    let args = Args::without_prompt(&setup.args);
    if ["--strict-mcp-config", "--setting-sources", "--bare", "--safe-mode"].iter().any(|flag| args.has(flag))
    {
        return false;
    }
    let sources =
        Vec::from_iter(settings.all().chain([state["projects"][&*project.to_string_lossy()].clone()]));
    let is_decided = |name: &String| {
        sources.iter().any(|source| {
            let lists = ["enabledMcpjsonServers", "disabledMcpjsonServers"].map(|key| list(&source[key]));
            source["enableAllProjectMcpServers"] == true
                || ["allowedMcpServers", "deniedMcpServers"].iter().any(|key| !source[key].is_null())
                || lists.concat().iter().any(|listed| listed == name)
        })
    };
    let file = settings::read(&project.join(".mcp.json"));
    file["mcpServers"].as_object().is_some_and(|servers| !servers.keys().all(is_decided))
        // Otherwise a worktree won't have it.
        && Git::new(project, &setup.env).is_committed(".mcp.json")
}
