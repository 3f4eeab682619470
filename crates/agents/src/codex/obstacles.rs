//! What Codex would stop at in a new worktree, as far as its files tell for sure.

use std::io::ErrorKind;
use std::path::Path;

use dogwatch_git::Git;
use serde_json::Value;

use super::args::{Args, PROVIDER};
use super::home::Home;
use super::trust::Project;
use crate::Setup;

const SYSTEM_CONFIG: &str = "/etc/codex";
const PROJECT_CONFIG: &str = ".codex/config.toml";
const LOGIN_VARIABLES: &[&str] =
    &["OPENAI_API_KEY", "OPENAI_BASE_URL", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"];

pub fn of(setup: &Setup) -> Vec<String> {
    let (home, project) = (Home::of(setup), Project::around(&setup.cwd));
    let Some((config, args)) = config(&home).zip(Args::parse(&setup.args).ok()) else { return Vec::new() };
    let root = project.root();
    // In its sandbox it needs no trust, unless the project has settings that trust would turn on.
    let would_ask = !project.is_decided_for_worktrees(&config)
        && !args.sets("projects")
        && Git::new(root, &setup.env).is_committed(PROJECT_CONFIG);
    let trust = would_ask.then(|| {
        format!(
            "codex would ask whether you trust this repository; run `codex` in {} once and answer it",
            root.display()
        )
    });
    missing_login(setup, &home, &config, &args).into_iter().chain(trust).collect()
}

/// `None` where the user's own file may not be the whole of it.
fn config(home: &Home) -> Option<Value> {
    match std::fs::read_to_string(home.root().join("config.toml")) {
        _ if Path::new(SYSTEM_CONFIG).exists() => None,
        Ok(text) => toml::from_str(&text).ok(),
        Err(error) => (error.kind() == ErrorKind::NotFound).then_some(Value::Null),
    }
}

fn missing_login(setup: &Setup, home: &Home, config: &Value, args: &Args) -> Option<String> {
    let is_set = |key: &&str| args.sets(key) || !config[key].is_null();
    if args.sets("model_providers") || is_set(&"profile") || home.root().join(".env").exists() {
        return None;
    }
    let name = args.setting(PROVIDER).or(config[PROVIDER].as_str().map(str::to_owned));
    let name = name.as_deref().unwrap_or("openai");
    let provider = &config["model_providers"][name];
    if let Some(variable) = provider["env_key"].as_str() {
        let cure = format!("codex has no key for its provider {name}; set {variable}");
        return setup.variable(variable).is_none().then_some(cure);
    }
    let may_be_logged_in = (name != "openai" && provider["requires_openai_auth"] != true)
        || ["experimental_bearer_token", "auth"].iter().any(|key| !provider[key].is_null())
        || ["cli_auth_credentials_store", "openai_base_url"].iter().any(is_set)
        || LOGIN_VARIABLES.iter().any(|variable| setup.variable(variable).is_some())
        || home.root().join("auth.json").exists();
    (!may_be_logged_in).then(|| "codex is not logged in; run `codex login`".to_owned())
}
