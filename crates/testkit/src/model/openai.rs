//! The errors that OpenAI's two APIs have in common.

use serde_json::{Value, json};

use super::api::Failure;

/// Returns the status and the body.
pub(super) fn error(failure: Failure) -> (u16, Value) {
    let (status, kind, code, message) = match failure {
        Failure::Malformed => (400, "invalid_request_error", "invalid_type", "The conversation is missing"),
        Failure::Unauthorized => (401, "invalid_request_error", "invalid_api_key", "Incorrect API key"),
        Failure::Forbidden => (403, "invalid_request_error", "forbidden", "This account is suspended"),
        Failure::OutOfCredit => {
            (429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota")
        }
        Failure::ServerError => (500, "server_error", "server_error", "The mock model broke down"),
        Failure::Overloaded => (503, "server_error", "server_is_overloaded", "Overloaded"),
        Failure::Throttled { .. } => (429, "requests", "rate_limit_exceeded", "Too many requests"),
        Failure::UsageLimit { .. } => {
            (429, "usage_limit_reached", "usage_limit_reached", "The usage limit has been reached")
        }
    };
    (status, json!({ "error": { "type": kind, "code": code, "message": message } }))
}
