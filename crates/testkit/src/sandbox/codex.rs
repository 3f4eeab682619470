//! What Codex needs to start offline and without a dialog.
//!
//! Its sandbox is read-only, so the mock model's shell calls ask for permission; with
//! `--sandbox danger-full-access` they run unasked. To make it give up at once, pass
//! `-c model_providers.mock.request_max_retries=0 -c model_providers.mock.stream_max_retries=0`.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::Sandbox;

const CONFIG_FILE: &str = ".codex/config.toml";
const KEY_VARIABLE: &str = "MOCK_MODEL_KEY";

pub(super) fn env() -> [(&'static str, String); 1] {
    [(KEY_VARIABLE, "not-a-key".into())]
}

pub(super) fn seed_home(sandbox: &Sandbox) {
    let url = sandbox.model().url();
    let config = format!(
        r#"model = "mock-model"
model_provider = "mock"
approval_policy = "on-request"
sandbox_mode = "read-only"
check_for_update_on_startup = false
suppress_unstable_features_warning = true

[analytics]
enabled = false

[feedback]
enabled = false

[features]
api_key_model_discovery = false
apps = false
# The shared daemon would copy 400 MB into each home folder.
daemon_auto_start = false
daemon_updates = false
default_mode_request_user_input = true
plugins = false
remote_plugin = false

[model_providers.mock]
name = "Mock"
base_url = "{url}/v1"
env_key = "{KEY_VARIABLE}"
wire_api = "responses"
"#
    );
    sandbox.write(sandbox.home().join(CONFIG_FILE), config);
}

pub(super) fn trust(sandbox: &Sandbox, folder: &Path) {
    let file = sandbox.home().join(CONFIG_FILE);
    let config = fs::read_to_string(&file).expect("can't read Codex's config.toml");
    // A JSON string is a TOML string too.
    let table = format!("[projects.{}]", json!(folder.display().to_string()));
    if !config.contains(&table) {
        sandbox.write(file, format!("{config}\n{table}\ntrust_level = \"trusted\"\n"));
    }
}
