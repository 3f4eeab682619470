//! What Codex may do unasked, by its sandbox and its rules.

use std::fs;
use std::path::{Path, PathBuf};

use dogwatch_core::{ConversationId, Latitude, LatitudeRange};
use serde_json::Value;

use super::args::{APPROVALS, Args, REVIEWER, SANDBOX};
use super::home::Home;
use super::rollout;
use super::trust::Project;
use crate::Setup;
use crate::common::json::list;
use crate::records::jsonl_search;

const WIDER_SANDBOX: &str = "sandbox_workspace_write";

pub fn of(setup: &Setup, thread: Option<&ConversationId>) -> LatitudeRange {
    let Ok(args) = Args::parse(&setup.args) else { return LatitudeRange::UNKNOWN };
    let home = Home::of(setup);
    let of_project = [&setup.cwd, Project::around(&setup.cwd).root()].map(|folder| folder.join(".codex"));
    // The strongest first.
    let folders = Vec::from_iter(of_project.into_iter().chain([home.root().to_owned(), "/etc/codex".into()]));
    let configs = Vec::from_iter(folders.iter().filter_map(|folder| read(&folder.join("config.toml"))));
    let configs = Vec::from_iter(configs.iter().filter_map(|text| toml::from_str::<Value>(text).ok()));
    let setting =
        |key: &str| args.setting(key).or(configs.iter().find_map(|it| Some(it[key].as_str()?.to_owned())));
    let is_set = |key: &str| args.sets(key) || configs.iter().any(|it| !it[key].is_null());
    if is_set("default_permissions") || is_set("profile") {
        return LatitudeRange::UNKNOWN;
    }
    let mut range = match setting(SANDBOX).as_deref() {
        Some(sandbox) => in_sandbox(sandbox, setting(APPROVALS).as_deref()),
        // It depends on whether the project is trusted.
        None => LatitudeRange { least: Some(Latitude::Asks), most: Latitude::Sandboxed },
    };
    // A person may have taken permissions away with `/permissions`.
    if let Some(last) = thread.and_then(|thread| last_turn(&home, thread)) {
        range.least = if setting(SANDBOX).is_some() { range.least.min(last.least) } else { last.least };
    }
    let rules = String::from_iter(
        folders.iter().flat_map(|it| files_in(&it.join("rules"))).filter_map(|it| read(&it)),
    );
    let has_wider_sandbox =
        range.most == Latitude::Sandboxed && (is_set(WIDER_SANDBOX) || !args.more_folders.is_empty());
    let has_reviewer = setting(REVIEWER).is_some_and(|reviewer| reviewer != "user");
    range
        .with_allowances(has_wider_sandbox || has_reviewer || rules.contains("prefix_rule"))
        .with_restrictions(rules.contains("forbidden") || rules.contains("\"prompt\""))
}

pub fn args_within(most: Latitude) -> Vec<String> {
    let (sandbox, approvals) = match most {
        Latitude::Reads => ("read-only", "never"),
        Latitude::Asks | Latitude::Edits => ("read-only", "on-request"),
        _ => ("workspace-write", "never"),
    };
    vec![format!("--sandbox={sandbox}"), format!("--ask-for-approval={approvals}")]
}

fn in_sandbox(sandbox: &str, approvals: Option<&str>) -> LatitudeRange {
    let most = match (sandbox, approvals) {
        ("read-only", Some("never")) => Latitude::Reads,
        ("read-only", _) => Latitude::Asks,
        ("workspace-write", _) => Latitude::Sandboxed,
        ("danger-full-access", _) => Latitude::Anything,
        _ => return LatitudeRange::UNKNOWN,
    };
    LatitudeRange { least: Some(if approvals == Some("untrusted") { Latitude::Asks } else { most }), most }
}

fn last_turn(home: &Home, thread: &ConversationId) -> Option<LatitudeRange> {
    let in_record = |record: &Value| {
        let settings = rollout::settings_in(record)?;
        let profile = &settings["permission_profile"];
        let may_write =
            list(&profile["file_system"]["entries"]).iter().any(|entry| entry["access"] == "write");
        let sandbox = match profile["type"].as_str()? {
            "disabled" => "danger-full-access",
            "managed" if may_write => "workspace-write",
            "managed" => "read-only",
            other => other,
        };
        Some(in_sandbox(sandbox, settings[APPROVALS].as_str()))
    };
    let last = |file: &PathBuf| {
        jsonl_search::last(file, u64::MAX, &["thread_settings_applied", "turn_context"], in_record)
    };
    home.rollouts(thread).ok()?.iter().rev().find_map(last)
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// To open a named pipe would block.
fn read(path: &Path) -> Option<String> {
    fs::read_to_string(path.is_file().then_some(path)?).ok()
}
