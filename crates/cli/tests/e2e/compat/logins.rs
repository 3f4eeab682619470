//! Subscribers, who have a stored login and no API key. The tokens are made up, and only the mock model sees them.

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
        prepare: |dog| dog.sandbox.log_codex_in_as_subscriber(TOKEN),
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
