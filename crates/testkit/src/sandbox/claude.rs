//! What Claude Code needs to start offline and without a dialog.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::Sandbox;
use crate::{MockModel, eventually};

const STATE_FILE: &str = ".claude.json";
const API_KEY: &str = "sk-ant-not-a-key-only-for-the-mock-model";
/// Claude Code remembers an approved key by this many of its last characters.
const KEY_SUFFIX_LENGTH: usize = 20;
/// Claude Code takes over a lock of this age, since one that is killed leaves its lock behind.
const STALE_LOCK: Duration = Duration::from_secs(10);

pub(super) fn env(model: &MockModel) -> [(&'static str, String); 4] {
    [
        ("ANTHROPIC_BASE_URL", model.url()),
        ("ANTHROPIC_API_KEY", API_KEY.into()),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
        ("DISABLE_AUTOUPDATER", "1".into()),
    ]
}

pub(super) fn seed_home(sandbox: &Sandbox) {
    let key_suffix = &API_KEY[API_KEY.len() - KEY_SUFFIX_LENGTH..];
    let state = json!({
        "customApiKeyResponses": { "approved": [key_suffix], "rejected": [] },
        "hasCompletedOnboarding": true,
        "hasSeenAutoDefaultNudge": true,
    });
    sandbox.write(sandbox.home().join(STATE_FILE), state.to_string());
    // Left alone, the TUI starts in auto mode, whose safety checks need a real model.
    let settings = json!({ "permissions": { "defaultMode": "default" } });
    sandbox.write(sandbox.home().join(".claude/settings.json"), settings.to_string());
}

pub(super) fn trust(sandbox: &Sandbox, folder: &Path) {
    let file = sandbox.home().join(STATE_FILE);
    // A Claude Code that is running rewrites the file too, under this lock.
    let lock = file.with_added_extension("lock");
    eventually("the lock on .claude.json", || try_lock(&lock));
    let state = fs::read(&file).expect("can't read .claude.json");
    let mut state: Value = serde_json::from_slice(&state).expect(".claude.json is not JSON");
    state["projects"][folder.display().to_string()]["hasTrustDialogAccepted"] = true.into();
    let draft = sandbox.write(file.with_added_extension("new"), state.to_string());
    fs::rename(draft, file).and_then(|()| fs::remove_dir(lock)).expect("can't replace .claude.json");
}

fn try_lock(lock: &Path) -> Option<()> {
    let age = fs::metadata(lock).ok().and_then(|lock| lock.modified().ok()?.elapsed().ok());
    if age.is_some_and(|age| age > STALE_LOCK) {
        fs::remove_dir(lock).ok()?;
    }
    fs::create_dir(lock).ok()
}
