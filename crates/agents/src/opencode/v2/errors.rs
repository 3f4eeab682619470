//! Errors and retries. Version 2 gives each error a type, beside the provider's status and body.

use dogwatch_core::{Fault, TurnEnd};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::common::json::text;
use crate::common::provider::{is_limit, with_attempt};
use crate::opencode::faults;
use crate::relay::wire::FromRelay;

/// The provider's own codes and words mean what they do in version 1, so the error is put in that form.
pub fn end(error: &Value, now: Timestamp) -> TurnEnd {
    let kind = text(&error["type"]).trim_start_matches("provider.");
    let name = match kind {
        "aborted" => "MessageAbortedError",
        "auth" => "ProviderAuthError",
        "content-filter" => "ContentFilterError",
        _ => kind,
    };
    let is_quota = kind == "quota" || (kind.ends_with("-limit") && kind != "rate-limit");
    let is_refusal = kind == "rate-limit" || (is_quota && error["status"] != 402);
    let data = json!({
        "message": error["message"],
        // A limit that is met in mid-stream has the stream's status, or none.
        "statusCode": if is_refusal { Some(429) } else { error["status"].as_u64() },
        "responseBody": error["response"]["body"],
        "responseHeaders": { "retry-after-ms": error["retryAfterMs"] },
        "isRetryable": matches!(kind, "transport" | "timeout" | "internal" | "invalid-output"),
    });
    match faults::end(&json!({ "name": name, "data": data }), now) {
        TurnEnd::Failed { fault: Fault::Throttle, detail, until } if is_quota => {
            TurnEnd::Failed { fault: Fault::UsageLimit, detail, until }
        }
        end => end,
    }
}

pub fn retry(scheduled: &Value, now: Timestamp) -> FromRelay {
    let refusal = match end(&scheduled["error"], now) {
        TurnEnd::Failed { fault, detail, .. } if is_limit(fault) => Some(detail),
        _ => None,
    };
    FromRelay::Retry {
        until: scheduled["at"].as_i64().and_then(|at| Timestamp::from_millisecond(at).ok()),
        refusal,
        error: Some(with_attempt(
            &faults::headline(text(&scheduled["error"]["message"])),
            scheduled["attempt"].as_u64(),
            None,
        )),
    }
}
