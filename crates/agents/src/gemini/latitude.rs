//! What Gemini may do unasked, by its mode and its policies.

use std::fs;
use std::path::{Path, PathBuf};

use dogwatch_core::{Latitude, LatitudeRange};
use serde_json::Value;

use super::home::Home;
use super::permissions::{SET_THE_TOOLS, users_policies};
use super::settings::{SYSTEM_FOLDER, distrusts, read};
use crate::Setup;
use crate::acp::arguments::{has_flag, value_of};

pub fn of(setup: &Setup) -> LatitudeRange {
    // The strongest first.
    let folders = [SYSTEM_FOLDER.into(), setup.cwd.join(".gemini"), Home::of(setup).root().to_owned()];
    let settings: Option<Vec<Value>> = folders.iter().map(|it| read(&it.join("settings.json"))).collect();
    let Some(settings) = settings else { return LatitudeRange::UNKNOWN };
    let configured = settings.iter().find_map(|it| it["general"]["defaultApprovalMode"].as_str());
    let mut range = match value_of(&setup.args, "--approval-mode").or(configured) {
        _ if has_flag(&setup.args, &["-y", "--yolo"]) => LatitudeRange::exactly(Latitude::Anything),
        Some("yolo") => LatitudeRange::exactly(Latitude::Anything),
        Some("auto_edit") => LatitudeRange::exactly(Latitude::Edits),
        Some("plan") => LatitudeRange::exactly(Latitude::Reads),
        Some("default") | None => LatitudeRange::exactly(Latitude::Asks),
        Some(_) => LatitudeRange::UNKNOWN,
    };
    if distrusts(setup, &setup.cwd) {
        range.least = range.least.min(Some(Latitude::Asks));
    }
    let usual = folders.iter().map(|folder| folder.join("policies"));
    let policies = String::from_iter(
        usual.chain(users_policies(setup).into_iter().map(PathBuf::from)).map(|it| texts(&it)),
    );
    let is_set = |section: &str, key: &str| {
        settings.iter().any(|it| !it[section][key].is_null() && it[section][key] != false)
    };
    let allows = has_flag(&setup.args, SET_THE_TOOLS)
        || has_flag(&setup.args, &["--include-directories"])
        || is_set("tools", "allowed")
        || is_set("context", "includeDirectories")
        || policies.contains("allow");
    let restricts = has_flag(&setup.args, &["--policy", "--admin-policy", "-s", "--sandbox"])
        || ["exclude", "core", "sandbox"].iter().any(|key| is_set("tools", key))
        || is_set("hooks", "BeforeTool")
        || setup.variable("GEMINI_SANDBOX").is_some()
        || policies.contains("deny")
        || policies.contains("ask_user");
    range.with_allowances(allows).with_restrictions(restricts)
}

pub fn args_within(most: Latitude) -> Vec<String> {
    let mode = match most {
        Latitude::Reads => "plan",
        Latitude::Asks => "default",
        _ => "auto_edit",
    };
    vec![format!("--approval-mode={mode}")]
}

/// Of a file, or of those in a folder.
fn texts(path: &Path) -> String {
    let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    inside
        .chain([path.to_owned()])
        .filter(|it| it.is_file())
        .filter_map(|it| fs::read_to_string(it).ok())
        .collect()
}
