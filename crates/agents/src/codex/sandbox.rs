//! The sandbox of a thread that a person began, perhaps with flags that we never saw.
//!
//! Codex restores a named permission profile. One that came from `--sandbox` has no name, and at a resume
//! it can give way to the config's `sandbox_mode`, even if that allows more.

use dogwatch_core::ConversationId;
use serde_json::Value;

use super::args::{Args, SANDBOX};
use super::home::Home;
use super::rollout::{self, Meta};
use crate::common::json::list;
use crate::records::jsonl_search;

type Flags = &'static [&'static str];

/// `words` for going on from `thread`.
pub fn args_in_force(mut words: Vec<String>, home: &Home, thread: &ConversationId) -> Vec<String> {
    if Args::parse(&words).is_ok_and(|args| args.setting(SANDBOX).is_none()) {
        words.extend(last_flags(home, thread).unwrap_or_default().iter().map(|&flag| flag.to_owned()));
    }
    words
}

fn last_flags(home: &Home, thread: &ConversationId) -> Option<Flags> {
    let files = home.rollouts(thread).ok()?;
    Meta::of(files.first()?).filter(|meta| !meta.is_ours)?;
    let last =
        |file| jsonl_search::last(file, u64::MAX, &["thread_settings_applied", "turn_context"], flags_in);
    files.iter().rev().map(AsRef::as_ref).find_map(last)?
}

/// `Some(None)` for a record of settings that no flag should stand for.
fn flags_in(record: &Value) -> Option<Option<Flags>> {
    let settings = rollout::settings_in(record)?;
    let profile = &settings["permission_profile"];
    let may_write = list(&profile["file_system"]["entries"]).iter().any(|entry| entry["access"] == "write");
    Some(match profile["type"].as_str() {
        _ if !settings["active_permission_profile"].is_null() => None,
        Some("disabled") => Some(&["--sandbox=danger-full-access"]),
        Some("managed") if may_write && profile["network"] == "enabled" => {
            Some(&["--sandbox=workspace-write"])
        }
        Some("managed") if may_write => {
            Some(&["--sandbox=workspace-write", "--config=sandbox_workspace_write.network_access=false"])
        }
        Some("managed") => Some(&["--sandbox=read-only"]),
        _ => None,
    })
}
