//! What an error means. The protocol has a code only for a missing login, so the rest is HTTP codes and words.

use dogwatch_core::{Fault, TurnEnd};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::rpc::{NEEDS_LOGIN, NO_SUCH_RESOURCE};
use crate::common::json::{clipped, text};
use crate::common::provider::{error_in, fault_of, is_limit, mentions};
use crate::reset_time::reset_time;

pub const LONGEST_DETAIL: usize = 2000;
const LOGIN: &[&str] = &[
    "api key",
    "api-key",
    "api_key",
    "authenticat",
    "unauthorized",
    "forbidden",
    "suspended",
    "not logged in",
    "/login",
    "invalid_grant",
];
const MONEY: &[&str] = &[
    "credit balance",
    "insufficient_quota",
    "payment required",
    "enable billing",
    "spend limit",
    "spend cap",
    "spending",
];
const ALLOWANCE: &[&str] = &["usage limit", "daily quota", "quota will reset", "exhausted your", "hit your"];
const THROTTLE: &[&str] = &["rate limit", "rate_limit", "too many requests", "quota", "resource_exhausted"];
const TRANSIENT: &[&str] = &[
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
    let until = is_limit(fault).then(|| reset_time(&detail, now, &TimeZone::system())).flatten();
    TurnEnd::Failed { fault, detail, until }
}

pub fn fault(error: &Value) -> Fault {
    let words = clipped(&error.to_string(), LONGEST_DETAIL);
    let says = |phrases| mentions(&words, phrases);
    let refusal = match says(ALLOWANCE) {
        true if says(&["on this model"]) => Fault::ModelLimit,
        true => Fault::UsageLimit,
        false => Fault::Throttle,
    };
    let code = error["code"].as_i64().or(error_in(text(&error["message"]))["code"].as_i64());
    match (code, code.and_then(|code| fault_of(code.try_into().ok()?))) {
        (Some(NEEDS_LOGIN), _) => Fault::Login,
        (_, Some(Fault::Throttle)) => refusal,
        (_, Some(Fault::Transient)) if !says(&["invalid_grant"]) => Fault::Transient,
        _ if says(MONEY) => Fault::Billing,
        (_, Some(fault @ (Fault::Login | Fault::Billing))) => fault,
        (Some(400..=499), _) if !says(LOGIN) => Fault::Other,
        _ if says(ALLOWANCE) || says(THROTTLE) => refusal,
        _ if says(LOGIN) => Fault::Login,
        _ if says(TRANSIENT) => Fault::Transient,
        _ => Fault::Other,
    }
}

/// Of an error that a load gave.
pub fn says_conversation_is_gone(error: &Value) -> bool {
    let words = detail(error);
    let names_it = mentions(&words, &["session", "conversation"]);
    error["code"] == NO_SUCH_RESOURCE || (names_it && mentions(&words, GONE))
}

fn unwrapped(message: &str) -> String {
    error_in(message)["message"].as_str().map_or_else(|| message.to_owned(), unwrapped)
}
