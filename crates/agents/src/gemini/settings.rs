//! Gemini's settings, and the folders that it trusts. They are only ever read.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::home::Home;
use crate::Setup;
use crate::acp::arguments::has_flag;

pub const SYSTEM_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/GeminiCli" } else { "/etc/gemini-cli" };

/// It goes by the path alone, so its trust of a repository doesn't cover a worktree elsewhere.
pub fn distrusts(setup: &Setup, folder: &Path) -> bool {
    let home = Home::of(setup);
    let settings = read(&home.root().join("settings.json")).unwrap_or_default();
    if settings["security"]["folderTrust"]["enabled"] == false
        || setup.variable("GEMINI_CLI_TRUST_WORKSPACE") == Some("true")
        || has_flag(&setup.args, &["--skip-trust"])
    {
        return false;
    }
    let folder = real(folder);
    let rules = trust_rules(setup).into_iter().filter(|(covered, _)| folder.starts_with(covered));
    rules.max_by_key(|(covered, _)| covered.as_os_str().len()).is_none_or(|(_, is_trusted)| !is_trusted)
}

pub fn trusts_a_folder_in(setup: &Setup, folder: &Path) -> bool {
    let folder = real(folder);
    trust_rules(setup).iter().any(|(covered, is_trusted)| *is_trusted && covered.starts_with(&folder))
}

/// Folders, each with whether it is trusted.
fn trust_rules(setup: &Setup) -> Vec<(PathBuf, bool)> {
    let file = setup.variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(PathBuf::from);
    let file = file.unwrap_or_else(|| Home::of(setup).root().join("trustedFolders.json"));
    let rule = |(path, level): (&String, &Value)| match level.as_str()? {
        "TRUST_PARENT" => Some((real(Path::new(path).parent()?), true)),
        level => Some((real(Path::new(path)), level == "TRUST_FOLDER")),
    };
    read(&file).unwrap_or_default().as_object().into_iter().flatten().filter_map(rule).collect()
}

/// With the links resolved in as much of it as exists.
fn real(path: &Path) -> PathBuf {
    let resolved = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}

/// `Null` if there is no such file, and `None` if it can't be read.
pub fn read(path: &Path) -> Option<Value> {
    if !path.try_exists().ok()? {
        return Some(Value::Null);
    }
    serde_json_lenient::from_str(&std::fs::read_to_string(path.is_file().then_some(path)?).ok()?).ok()
}
