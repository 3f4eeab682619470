//! What Gemini would stop at in a new worktree, as far as its files tell for sure.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::home::Home;
use crate::Setup;
use crate::acp::arguments::has_flag;

const SYSTEM_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/GeminiCli" } else { "/etc/gemini-cli" };

pub fn of(setup: &Setup, worktrees: &Path) -> Vec<String> {
    let home = Home::of(setup);
    let has_system_settings = Path::new(SYSTEM_FOLDER).exists()
        || setup.env.keys().any(|name| name.starts_with("GEMINI_CLI_SYSTEM_"));
    let Some(settings) = read(&home.root().join("settings.json")).filter(|_| !has_system_settings) else {
        return Vec::new();
    };
    let login = is_logged_out(setup, &home, &settings)
        .then(|| "gemini is not logged in; run `gemini` once and log in, or set GEMINI_API_KEY".to_owned());
    let trust = is_untrusted(setup, &home, &settings, worktrees).then(|| {
        format!(
            "gemini doesn't trust {}, so it would ask before every edit there; run `gemini` in that folder once and \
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

/// It goes by the path alone, so its trust of a repository doesn't cover a worktree elsewhere.
fn is_untrusted(setup: &Setup, home: &Home, settings: &Value, folder: &Path) -> bool {
    if settings["security"]["folderTrust"]["enabled"] == false
        || setup.variable("GEMINI_CLI_TRUST_WORKSPACE") == Some("true")
        || has_flag(&setup.args, &["--skip-trust"])
    {
        return false;
    }
    let file = setup.variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(PathBuf::from);
    let Some(rules) = read(&file.unwrap_or_else(|| home.root().join("trustedFolders.json"))) else {
        return false;
    };
    let folder = real(folder);
    let may_cover = |(path, level): (&String, &Value)| {
        let trusted = match level.as_str() {
            Some("TRUST_FOLDER") => Some(Path::new(path)),
            Some("TRUST_PARENT") => Path::new(path).parent(),
            _ => None,
        };
        trusted.map(real).is_some_and(|trusted| folder.starts_with(&trusted) || trusted.starts_with(&folder))
    };
    !rules.as_object().into_iter().flatten().any(may_cover)
}

/// With the links resolved in as much of it as exists.
fn real(path: &Path) -> PathBuf {
    let resolved = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}

/// `Null` if there is no such file, and `None` if it can't be read.
fn read(path: &Path) -> Option<Value> {
    if !path.try_exists().ok()? {
        return Some(Value::Null);
    }
    serde_json_lenient::from_str(&std::fs::read_to_string(path.is_file().then_some(path)?).ok()?).ok()
}
