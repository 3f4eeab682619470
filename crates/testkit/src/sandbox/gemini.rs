//! What Gemini CLI needs to start offline and without a dialog.
//!
//! Shell calls ask for permission, unless it gets `--yolo`. To make it give up at once, put
//! `{"general":{"maxAttempts":1}}` in the working directory's `.gemini/settings.json`.

use serde_json::json;

use super::Sandbox;
use crate::MockModel;

pub(super) fn env(model: &MockModel) -> [(&'static str, String); 2] {
    [("GOOGLE_GEMINI_BASE_URL", model.url()), ("GEMINI_API_KEY", "not-a-key".into())]
}

pub(super) fn seed_home(sandbox: &Sandbox) {
    let settings = json!({
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        // With a fixed model, no request is routed and no failure leads to another model.
        "model": { "name": "gemini-2.5-flash" },
        "privacy": { "usageStatisticsEnabled": false },
        "security": { "auth": { "selectedType": "gemini-api-key" }, "folderTrust": { "enabled": false } },
        // It would download ripgrep.
        "tools": { "useRipgrep": false },
    });
    sandbox.write(sandbox.home().join(".gemini/settings.json"), settings.to_string());
}
