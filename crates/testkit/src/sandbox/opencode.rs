//! What OpenCode needs to start offline.
//!
//! Shell calls ask for permission, unless `OPENCODE_PERMISSION` is `{"bash":"allow"}`.

use std::path::PathBuf;

use serde_json::json;

use super::Sandbox;

const SWITCHES: [&str; 7] = [
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_SHARE",
    // It installs a package into its config folder, which should fail at once.
    "npm_config_offline",
];

const CATALOGUE: &str = ".config/opencode/models.json";

impl Sandbox {
    /// The pinned OpenCode 2. The one on `PATH` is version 1.
    #[track_caller]
    pub fn opencode_2(&self) -> PathBuf {
        self.agent("../opencode-2/bin/opencode")
    }

    /// From now on `opencode` is version 2, as after an upgrade.
    #[track_caller]
    pub fn use_opencode_2(&self) {
        let link = self.bin().join("opencode");
        let _ = std::fs::remove_file(&link);
        std::os::unix::fs::symlink(self.opencode_2(), link).expect("can't link OpenCode 2");
    }
}

pub(super) fn env(sandbox: &Sandbox) -> impl Iterator<Item = (&'static str, String)> {
    // Its built-in list of models, and Bun's last compiler tier, take over half the time of a short run.
    let quick_start = [
        ("OPENCODE_MODELS_PATH", sandbox.home().join(CATALOGUE).display().to_string()),
        ("BUN_JSC_useFTLJIT", "0".into()),
    ];
    SWITCHES.map(|name| (name, "true".into())).into_iter().chain(quick_start)
}

pub(super) fn seed_home(sandbox: &Sandbox) {
    let model = json!({
        "tool_call": true,
        "limit": { "context": 200_000, "output": 8000 },
        // In dollars for a million tokens.
        "cost": { "input": 10, "output": 100 },
    });
    let mut dear = model.clone();
    dear["cost"] = json!({ "input": 20, "output": 200 });
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": { "baseURL": format!("{}/v1", sandbox.model().url()), "apiKey": "not-a-key" },
        "models": { "mock-model": model, "dear-model": dear },
    });
    let config = json!({
        "provider": { "mock": provider },
        "enabled_providers": ["mock"],
        "model": "mock/mock-model",
        "small_model": "mock/mock-model",
        "permission": { "bash": "ask" },
    });
    sandbox.write(sandbox.home().join(".config/opencode/opencode.json"), config.to_string());
    sandbox.write(sandbox.home().join(CATALOGUE), "{}");
}
