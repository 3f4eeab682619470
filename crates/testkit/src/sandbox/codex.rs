//! What Codex needs to start offline and without a dialog.
//!
//! Its sandbox is read-only, so the mock model's shell calls ask for permission; with
//! `--sandbox danger-full-access` they run unasked. To make it give up at once, pass
//! `-c model_providers.mock.request_max_retries=0 -c model_providers.mock.stream_max_retries=0`.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use super::Sandbox;

const CONFIG_FILE: &str = ".codex/config.toml";
const LOGIN_FILE: &str = ".codex/auth.json";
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
        // A Codex that is starting must not read half of it.
        let config = format!("{config}\n{table}\ntrust_level = \"trusted\"\n");
        let draft = sandbox.write(file.with_added_extension("new"), config);
        fs::rename(draft, file).expect("can't replace Codex's config.toml");
    }
}

impl Sandbox {
    /// Its provider takes a ChatGPT login in place of a key, and there is none.
    pub fn log_codex_out(&self) {
        let file = self.home().join(CONFIG_FILE);
        let config = fs::read_to_string(&file).expect("can't read Codex's config.toml");
        let key = format!("env_key = \"{KEY_VARIABLE}\"");
        if config.contains(&key) {
            let backend = format!("chatgpt_base_url = \"{}/backend-api/\"\n", self.model().url());
            self.write(file, backend + &config.replace(&key, "requires_openai_auth = true"));
        }
        let _ = fs::remove_file(self.home().join(LOGIN_FILE));
    }

    /// With made-up tokens that don't expire.
    pub fn log_codex_in_as_subscriber(&self, access_token: &str) {
        self.log_codex_out();
        let plan =
            json!({"chatgpt_plan_type": "plus", "chatgpt_account_id": "made-up", "chatgpt_user_id": "user"});
        let claims =
            json!({"email": "user@example.com", "exp": u32::MAX, "https://api.openai.com/auth": plan});
        let [header, claims] =
            [json!({"alg": "none"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        let token = format!("{header}.{claims}.unsigned");
        let tokens = json!({"id_token": token, "access_token": access_token, "refresh_token": "none", "account_id": "made-up"});
        let login = json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2100-01-01T00:00:00Z"});
        self.write(self.home().join(LOGIN_FILE), login.to_string());
    }
}
