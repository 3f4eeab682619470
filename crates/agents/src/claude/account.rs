//! Which account Claude runs on, and how that is paid for.

use super::home::Home;
use crate::{Billing, Setup};

/// In the order in which Claude prefers them to its login.
const CREDENTIALS: &[(&str, &str)] = &[
    ("CLAUDE_CODE_USE_BEDROCK", "bedrock"),
    ("CLAUDE_CODE_USE_VERTEX", "vertex"),
    ("ANTHROPIC_AUTH_TOKEN", "token"),
    ("ANTHROPIC_API_KEY", "key"),
    ("CLAUDE_CODE_OAUTH_TOKEN", "subscription"),
];

/// A credential shows only as a few digits of its hash.
pub fn name(setup: &Setup) -> String {
    let variable = |name| setup.variable(name);
    let Some((secret, kind)) = CREDENTIALS.iter().find_map(|&(name, kind)| Some((variable(name)?, kind)))
    else {
        return format!("claude login in {}", Home::of(setup).root().display());
    };
    crate::account::by_secret(
        &format!("claude {kind}"),
        &format!("{secret} {:?}", variable("ANTHROPIC_BASE_URL")),
    )
}

/// A login that macOS keeps in its keychain can't be seen.
pub fn billing(setup: &Setup) -> Option<Billing> {
    let given = |wanted: bool| {
        let mut fitting = CREDENTIALS.iter().filter(|(_, kind)| (*kind == "subscription") == wanted);
        fitting.find(|(name, _)| setup.variable(name).is_some()).map(|(name, _)| (*name).to_owned())
    };
    let login = Home::of(setup).root().join(".credentials.json");
    let is_logged_in = std::fs::read_to_string(&login).is_ok_and(|text| text.contains("\"claudeAiOauth\""));
    match (given(false), given(true).or_else(|| is_logged_in.then(|| login.display().to_string()))) {
        (Some(key), Some(subscription)) => Some(Billing::KeyOverSubscription { key, subscription }),
        (key, subscription) => key.map(Billing::Key).or(subscription.map(Billing::Subscription)),
    }
}
