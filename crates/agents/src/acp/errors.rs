//! What an error means. The protocol has a code only for a missing login, so the rest is HTTP codes and words.

use dogwatch_core::{Fault, TurnEnd};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::rpc::{NEEDS_LOGIN, NO_SUCH_RESOURCE};
use crate::json::{clipped, text};
use crate::reset_time::reset_time;

pub const LONGEST_DETAIL: usize = 2000;
const LOGIN: &[&str] = &[
    "api key",
    "api-key",
    "api_key",
    "authenticat",
    "unauthorized",
    "not logged in",
    "/login",
    "invalid_grant",
];
const MONEY: &[&str] =
    &["credit balance", "insufficient_quota", "payment required", "enable billing", "spend"];
const ALLOWANCE: &[&str] = &["usage limit", "daily quota", "quota will reset", "exhausted your", "hit your"];
const THROTTLE: &[&str] = &["rate limit", "rate_limit", "too many requests", "quota", "resource_exhausted"];
const PASSING: &[&str] = &[
    "overloaded",
    "server error",
    "server_error",
    "unavailable",
    "bad gateway",
    "timed out",
    "timeout",
    "connect",
    "econn",
    "socket",
    "fetch failed",
];
const GONE: &[&str] =
    &["not found", "no such", "unknown", "does not exist", "no previous", "invalid session id"];

pub fn detail(error: &Value) -> String {
    let data = &error["data"];
    let more = [data, &data["details"], &data["message"]].into_iter().find_map(Value::as_str);
    let parts = [error["message"].as_str(), more].into_iter().flatten().map(unwrapped);
    let words = parts.collect::<Vec<_>>().join(": ");
    clipped(&if words.is_empty() { error.to_string() } else { words }, LONGEST_DETAIL)
}

pub fn failure(error: &Value, now: Timestamp) -> TurnEnd {
    let (fault, detail) = (fault(error), detail(error));
    let until = is_refusal(fault).then(|| reset_time(&detail, now, &TimeZone::system())).flatten();
    TurnEnd::Failed { fault, detail, until }
}

pub fn fault(error: &Value) -> Fault {
    let words = clipped(&error.to_string(), LONGEST_DETAIL).to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let refusal = match says(ALLOWANCE) {
        true if says(&["on this model"]) => Fault::ModelLimit,
        true => Fault::UsageLimit,
        false => Fault::Throttle,
    };
    let body = body(text(&error["message"]));
    match error["code"].as_i64().or(body["error"]["code"].as_i64()) {
        Some(NEEDS_LOGIN | 401) => Fault::Login,
        Some(402) => Fault::Billing,
        Some(429) => refusal,
        Some(408 | 500..=599) if !says(&["invalid_grant"]) => Fault::Passing,
        _ if says(MONEY) => Fault::Billing,
        Some(403) => Fault::Login,
        Some(400..=499) if !says(LOGIN) => Fault::Other,
        _ if says(ALLOWANCE) || says(THROTTLE) => refusal,
        _ if says(LOGIN) => Fault::Login,
        _ if says(PASSING) => Fault::Passing,
        _ => Fault::Other,
    }
}

pub fn is_refusal(fault: Fault) -> bool {
    matches!(fault, Fault::UsageLimit | Fault::ModelLimit | Fault::Throttle)
}

/// Of an error that a load gave.
pub fn says_conversation_is_gone(error: &Value) -> bool {
    let words = detail(error).to_lowercase();
    let names_it = words.contains("session") || words.contains("conversation");
    error["code"] == NO_SUCH_RESOURCE || (names_it && GONE.iter().any(|phrase| words.contains(phrase)))
}

/// Agents pass on a provider's whole response as their message.
fn body(message: &str) -> Value {
    serde_json::from_str(message).unwrap_or_default()
}

fn unwrapped(message: &str) -> String {
    body(message)["error"]["message"].as_str().map_or_else(|| message.to_owned(), unwrapped)
}
