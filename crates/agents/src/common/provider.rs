//! What a provider's error means, whichever agent passes it on. Each vendor's own codes and words are in its folder.

use dogwatch_core::Fault;
use serde_json::Value;

/// Classifies an error by its HTTP status alone.
pub fn fault_of(status: u64) -> Option<Fault> {
    match status {
        401 | 403 => Some(Fault::Login),
        402 => Some(Fault::Billing),
        429 => Some(Fault::Throttle),
        408 | 500..=599 => Some(Fault::Transient),
        _ => None,
    }
}

/// Whether a time in the error's text is the end of a limit.
pub fn is_limit(fault: Fault) -> bool {
    matches!(fault, Fault::UsageLimit | Fault::ModelLimit | Fault::Throttle)
}

/// Agents pass on a provider's whole response as their own message. `Null` if this is none.
pub fn error_in(message: &str) -> Value {
    let body: Value = serde_json::from_str(message).unwrap_or_default();
    body["error"].clone()
}

/// What a person is told of a request that is being tried again.
pub fn with_attempt(error: &str, attempt: Option<u64>, most: Option<u64>) -> String {
    let error =
        Some(error.trim()).filter(|error| !error.is_empty()).unwrap_or("a request to the model failed");
    match (attempt, most) {
        (Some(attempt), Some(most)) => format!("{error} (attempt {attempt} of {most})"),
        (Some(attempt), None) => format!("{error} (attempt {attempt})"),
        (None, _) => error.to_owned(),
    }
}

/// The same, for an agent that counts like `2/5`.
pub fn with_count(error: &str, count: &str) -> String {
    let (attempt, most) = count.split_once('/').unwrap_or((count, ""));
    with_attempt(error, attempt.parse().ok(), most.parse().ok())
}

/// The phrases are in lower case.
pub fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}
