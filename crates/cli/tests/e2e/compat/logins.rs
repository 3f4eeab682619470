//! Subscribers, who have a stored login and no API key. The tokens are made up, and only the mock model sees them.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::json;

use super::row::*;
use crate::support::Dog;

const TOKEN: &str = "made-up-login";

const CLAUDE_SUBSCRIBER: Row = Row {
    about: "A subscription's login",
    env: &[("ANTHROPIC_API_KEY", "")],
    prepare: log_claude_in,
    verify: only_the_login_was_shown,
    ..CLAUDE
};

rows! {
    matrix claude_subscription: CLAUDE_SUBSCRIBER;
    matrix claude_headless_subscription: Row { cli: CLAUDE_HEADLESS.cli, ..CLAUDE_SUBSCRIBER };
    matrix codex_subscription: Row {
        about: "A ChatGPT login",
        env: &[("MOCK_MODEL_KEY", "")],
        prepare: log_codex_in,
        verify: only_the_login_was_shown,
        ..CODEX
    };
}

fn only_the_login_was_shown(dog: &Dog) {
    assert_eq!(dog.model().credentials(), [TOKEN]);
}

fn log_claude_in(dog: &Dog) {
    let login = json!({
        "accessToken": TOKEN,
        "refreshToken": "made-up",
        "expiresAt": (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(8)).as_millisecond(),
        "scopes": ["user:inference", "user:profile"],
        "subscriptionType": "max",
    });
    let file = dog.sandbox.home().join(".claude/.credentials.json");
    dog.sandbox.write(file, json!({"claudeAiOauth": login}).to_string());
}

fn log_codex_in(dog: &Dog) {
    let account =
        json!({"chatgpt_plan_type": "plus", "chatgpt_account_id": "account", "chatgpt_user_id": "user"});
    let claims = json!({"email": "user@example.com", "https://api.openai.com/auth": account});
    let id_token = format!("e30.{}.unsigned", URL_SAFE_NO_PAD.encode(claims.to_string()));
    let tokens = json!({"id_token": id_token, "access_token": TOKEN, "refresh_token": "made-up", "account_id": "account"});
    let login = json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": jiff::Timestamp::now()});
    let home = dog.sandbox.home().join(".codex");
    dog.sandbox.write(home.join("auth.json"), login.to_string());

    let config = fs::read_to_string(home.join("config.toml")).unwrap();
    let config = config.replace(r#"env_key = "MOCK_MODEL_KEY""#, "requires_openai_auth = true");
    dog.sandbox
        .write(home.join("config.toml"), format!("chatgpt_base_url = '{}'\n{config}", dog.model().url()));
}
