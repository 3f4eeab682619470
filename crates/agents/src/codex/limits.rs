//! Errors and allowances: what kind they are, and when they end.

use std::time::Duration;

use dogwatch_core::{Fault, Period, TurnEnd};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::common::json::{clipped, seconds, text};
use crate::common::provider::{error_in, fault_of, mentions, with_count};
use crate::relay::wire::FromRelay;
use crate::reset_time::reset_time;

const LONGEST_DETAIL: usize = 2 << 10;
const WINDOWS: [&str; 2] = ["primary", "secondary"];
const MINUTES_A_DAY: u64 = 24 * 60;
/// Longer than Codex backs off, unless the provider has named a time.
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const MONEY_WORDS: &[&str] = &[
    "quota exceeded",
    "insufficient_quota",
    "billing",
    "credit balance",
    "out of credits",
    "spend cap",
    "spend limit",
    "upgrade to plus",
];
const TRANSIENT_WORDS: &[&str] =
    &["stream disconnected", "timed out", "connection failed", "error sending request"];

/// From the `error` of a rollout's `task_complete`. `used_up_until` is what the turn's snapshots said.
pub fn failure(error: &Value, at: Timestamp, used_up_until: Option<Timestamp>) -> TurnEnd {
    let message = text(&error["message"]);
    let detail = clipped(error_in(message)["message"].as_str().unwrap_or(message), LONGEST_DETAIL);
    let says = |phrases| mentions(&detail, phrases);
    let named_time = reset_time(&detail, at, &TimeZone::system());
    let reset = used_up_until.filter(|until| *until > at).or(named_time);
    let info = &error["codex_error_info"];
    let status = status(info, "http_status_code");
    let (fault, until) = match (text(info), status.and_then(fault_of)) {
        ("unauthorized", _) => (Fault::Login, None),
        (kind, _) if kind.ends_with("spend_limit_exceeded") => (Fault::Billing, None),
        // An error that names a reset time is a limit, even if it also offers to sell more.
        ("usage_limit_exceeded", _) if says(MONEY_WORDS) && reset.is_none() => (Fault::Billing, None),
        ("usage_limit_exceeded", _) if says(&["usage limit for "]) => (Fault::ModelLimit, reset),
        ("usage_limit_exceeded", _) => (Fault::UsageLimit, reset),
        ("rate_limit_exceeded", _) | (_, Some(Fault::Throttle)) => (Fault::Throttle, named_time),
        ("internal_server_error" | "server_overloaded" | "flex_unavailable", _) => (Fault::Transient, None),
        (_, Some(Fault::Login)) if says(MONEY_WORDS) => (Fault::Billing, None),
        (_, Some(fault)) => (fault, None),
        // The kinds that have a place for a status are all failures to connect.
        _ if status.is_none() && info.to_string().contains("http_status_code") => (Fault::Transient, None),
        _ if says(MONEY_WORDS) => (Fault::Billing, None),
        _ if says(TRANSIENT_WORDS) => (Fault::Transient, None),
        _ => (Fault::Other, None),
    };
    TurnEnd::Failed { fault, detail, until }
}

/// From a rollout's `rate_limits`: the last reset among the windows that are full.
pub fn used_up_until(snapshot: &Value) -> Option<Timestamp> {
    let is_full = |window: &&Value| window["used_percent"].as_f64().is_some_and(|used| used >= 100.0);
    WINDOWS
        .iter()
        .map(|name| &snapshot[name])
        .filter(is_full)
        .filter_map(|window| seconds(&window["resets_at"]))
        .max()
}

/// From an `error` notification. Codex obeys a Retry-After of any length, and doesn't say how long it is.
pub fn retry(error: &Value, now: Timestamp) -> FromRelay {
    let detail =
        clipped(error["additionalDetails"].as_str().unwrap_or(text(&error["message"])), LONGEST_DETAIL);
    let info = &error["codexErrorInfo"];
    let count = text(&error["message"]).strip_prefix("Reconnecting... ").unwrap_or_default();
    let error = Some(with_count(&detail, count));
    let (until, refusal) = match (text(info), status(info, "httpStatusCode")) {
        ("rateLimitExceeded", _) | (_, Some(429)) => {
            (reset_time(&detail, now, &TimeZone::system()), Some(detail))
        }
        ("serverOverloaded", _) | (_, Some(503)) => (None, None),
        _ => (now.checked_add(LONGEST_BACKOFF).ok(), None),
    };
    FromRelay::Retry { until, refusal, error }
}

/// From `account/rateLimits/updated`. Other ids than `codex` are the limits of single models.
pub fn allowances(snapshot: &Value) -> impl Iterator<Item = FromRelay> {
    let is_of_account = snapshot["limitId"].as_str().is_none_or(|id| id == "codex");
    WINDOWS.into_iter().filter(move |_| is_of_account).filter_map(|name| {
        let window = &snapshot[name];
        let is_long = window["windowDurationMins"]
            .as_u64()
            .map_or(name == "secondary", |minutes| minutes > MINUTES_A_DAY);
        Some(FromRelay::Allowance {
            period: if is_long { Period::Week } else { Period::Short },
            used_percent: window["usedPercent"].as_f64()?.round().clamp(0.0, 100.0) as u8,
            resets_at: seconds(&window["resetsAt"])?,
        })
    })
}

/// As in `{"http_connection_failed": {"http_status_code": 401}}`.
fn status(info: &Value, field: &str) -> Option<u64> {
    info.as_object()?.values().find_map(|details| details[field].as_u64())
}
