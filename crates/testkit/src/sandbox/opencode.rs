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
    // It installs a package into each config folder that lacks it, which should fail at once.
    "npm_config_offline",
];

/// Bun compiles hot code, which costs a short run more than it saves. These make it do so later, or never.
const LESS_COMPILING: [(&str, &str); 6] = [
    ("BUN_JSC_thresholdForJITAfterWarmUp", "3000"),
    ("BUN_JSC_thresholdForJITSoon", "1000"),
    ("BUN_JSC_thresholdForOptimizeAfterLongWarmUp", "20000"),
    ("BUN_JSC_thresholdForOptimizeAfterWarmUp", "20000"),
    ("BUN_JSC_thresholdForOptimizeSoon", "20000"),
    ("BUN_JSC_useFTLJIT", "0"),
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
    // Its built-in list of models is slow to load.
    let catalogue = ("OPENCODE_MODELS_PATH", sandbox.home().join(CATALOGUE).display().to_string());
    let settings = SWITCHES.map(|name| (name, "true")).into_iter().chain(LESS_COMPILING);
    settings.map(|(name, value)| (name, value.to_owned())).chain([catalogue])
}

pub(super) fn seed_home(sandbox: &Sandbox) {
    let model = json!({
        "tool_call": true,
        "modalities": { "input": ["text", "image"], "output": ["text"] },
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
    // As after a first start with a network. Otherwise every start loads npm, to try to install this package.
    let lock = json!({ "packages": { "": { "dependencies": { "@opencode-ai/plugin": "*" } } } });
    sandbox.write(sandbox.home().join(".config/opencode/package-lock.json"), lock.to_string());
    super::create_folder(&sandbox.home().join(".config/opencode/node_modules"));
}
