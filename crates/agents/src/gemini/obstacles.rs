//! What Gemini would stop at in a new worktree, as far as its files tell for sure.

use std::path::Path;

use serde_json::Value;

use super::home::Home;
use super::settings::{SYSTEM_FOLDER, distrusts, read, trusts_a_folder_in};
use crate::Setup;

pub fn of(setup: &Setup, worktrees: &Path) -> Vec<String> {
    let home = Home::of(setup);
    let has_system_settings = Path::new(SYSTEM_FOLDER).exists()
        || setup.env.keys().any(|name| name.starts_with("GEMINI_CLI_SYSTEM_"));
    let Some(settings) = read(&home.root().join("settings.json")).filter(|_| !has_system_settings) else {
        return Vec::new();
    };
    let login = is_logged_out(setup, &home, &settings)
        .then(|| "gemini is not logged in; run `gemini` once and log in, or set GEMINI_API_KEY".to_owned());
    let trust = (distrusts(setup, worktrees) && !trusts_a_folder_in(setup, worktrees)).then(|| {
        format!(
            "gemini doesn't trust {}, so it would ask before every edit there; create that folder, run `gemini` in it once and \
             trust it, or pass `-- --skip-trust`",
            worktrees.display()
        )
    });
    login.into_iter().chain(trust).collect()
}

/// Whichever way is chosen, its credential may be in a keychain.
fn is_logged_out(setup: &Setup, home: &Home, settings: &Value) -> bool {
    let is_sign = |name: &String| {
        ["GOOGLE_", "GEMINI_API_", "GEMINI_DEFAULT_AUTH", "GEMINI_CLI_USE_", "CLOUD_SHELL"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    let mut folders = setup.cwd.ancestors().chain(home.root().parent());
    settings["security"]["auth"].is_null()
        && settings["selectedAuthType"].is_null()
        && !setup.env.keys().any(is_sign)
        && !setup.cwd.join(".gemini/settings.json").exists()
        && !folders.any(|folder| [".env", ".gemini/.env"].iter().any(|name| folder.join(name).exists()))
}
