//! Errors and retries. OpenCode passes on the status, headers and body of whichever provider it uses.

use dogwatch_core::{Fault, TurnEnd};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::common::json::{clipped, text};
use crate::common::provider::{fault_of, is_limit, mentions, with_attempt};
use crate::relay::wire::FromRelay;
use crate::reset_time::{HORIZON, reset_time};

const LONGEST_DETAIL: usize = 1000;
const LONGEST_BODY: usize = 16 << 10;

const MONEY_CODES: &[&str] = &["insufficient_quota", "usage_not_included", "billing_error", "CreditsError"];
const LIMIT_CODES: &[&str] = &["usage_limit_reached", "FreeUsageLimitError", "GoUsageLimitError"];
const MONEY_WORDS: &[&str] =
    &["credit balance", "insufficient balance", "insufficient credits", "spend limit", "billing details"];
const LIMIT_WORDS: &[&str] = &["usage limit", "usage exceeded", "daily quota", "per day"];
const THROTTLE_WORDS: &[&str] = &["rate limit", "rate_limit", "too many requests", "quota"];
const TRANSIENT_WORDS: &[&str] = &["overloaded", "timed out", "timeout", "connect", "socket", "network"];

/// How an error ends a turn.
pub fn end(error: &Value, now: Timestamp) -> TurnEnd {
    let (name, data) = (text(&error["name"]), &error["data"]);
    if name == "MessageAbortedError" {
        return TurnEnd::Interrupted;
    }
    let detail = headline(data["message"].as_str().unwrap_or(name));
    let body = Some(text(&data["responseBody"])).filter(|body| body.len() <= LONGEST_BODY);
    let body: Value = body.and_then(|body| serde_json::from_str(body).ok()).unwrap_or_default();
    let has_code =
        |codes: &[&str]| ["type", "code"].iter().any(|key| codes.contains(&text(&body["error"][key])));
    let until = reset(&body["error"], &data["responseHeaders"], now)
        .or_else(|| reset_time(&detail, now, &TimeZone::system()));
    let status = data["statusCode"].as_u64();
    let fault = match (name, status.and_then(fault_of)) {
        ("ContextOverflowError" | "ContentFilterError" | "MessageOutputLengthError", _) => Fault::Other,
        (_, Some(Fault::Billing)) => Fault::Billing,
        _ if has_code(MONEY_CODES) => Fault::Billing,
        _ if has_code(LIMIT_CODES) => Fault::UsageLimit,
        // An error that names a reset time is a limit, even if it also offers to sell more.
        _ if mentions(&detail, MONEY_WORDS) && until.is_none() => Fault::Billing,
        ("ProviderAuthError", _) => Fault::Login,
        _ if mentions(&detail, LIMIT_WORDS) => Fault::UsageLimit,
        (_, Some(fault)) => fault,
        _ if status.is_none() && mentions(&detail, THROTTLE_WORDS) => Fault::Throttle,
        _ if data["isRetryable"] == true => Fault::Transient,
        _ if status.is_none() && mentions(&detail, TRANSIENT_WORDS) => Fault::Transient,
        _ => Fault::Other,
    };
    TurnEnd::Failed { fault, detail, until: until.filter(|_| is_limit(fault)) }
}

/// A status has only the provider's words to tell a limit from an outage.
pub fn retry(status: &Value) -> Option<FromRelay> {
    (status["type"] == "retry").then(|| {
        let words = headline(text(&status["message"]));
        let is_refusal =
            status["action"].is_object() || mentions(&words, LIMIT_WORDS) || mentions(&words, THROTTLE_WORDS);
        let until = status["next"].as_i64().and_then(|next| Timestamp::from_millisecond(next).ok());
        let error = Some(with_attempt(&words, status["attempt"].as_u64(), None));
        FromRelay::Retry { until, refusal: is_refusal.then_some(words), error }
    })
}

/// Without the stack trace that some errors come with.
pub fn headline(message: &str) -> String {
    clipped(message.split("\n    at ").next().unwrap_or_default().trim(), LONGEST_DETAIL)
}

fn reset(error: &Value, headers: &Value, now: Timestamp) -> Option<Timestamp> {
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    let at = |value| Timestamp::from_second(number(value)? as i64).ok();
    let after = |value, per_second: f64| {
        now.checked_add(SignedDuration::try_from_secs_f64(number(value)? / per_second).ok()?).ok()
    };
    let times = [
        at(&error["resets_at"]),
        after(&error["resets_in_seconds"], 1.0),
        after(&headers["retry-after-ms"], 1000.0),
        after(&headers["retry-after"], 1.0),
    ];
    times.into_iter().flatten().find(|time| time.duration_since(now).abs() <= HORIZON)
}
