//! The tokens and the cost of one request to the model, which both versions write alike.

use dogwatch_core::{Cost, Usage};
use serde_json::Value;

use crate::relay::Out;
use crate::relay::journal::JournalEntry;
use crate::relay::wire::FromRelay;

pub fn keep_usage(info: &Value, out: &mut Out) {
    let usage = usage_of(info);
    if usage != Usage::default() {
        out.keep(JournalEntry::Used { usage });
    }
}

/// For a request of the agent's own, whose input and output are all that its context then holds.
pub fn tell_of_context(info: &Value, out: &mut Out) {
    let tokens = usage_of(info).tokens();
    if tokens > 0 {
        out.say(FromRelay::ContextTokens { tokens: Some(tokens) });
    }
}

/// From the server's description of the model in use, which has 0 for a size that it doesn't know.
pub fn tell_of_window(model: &Value, out: &mut Out) {
    if let Some(tokens) = model["limit"]["context"].as_u64().filter(|tokens| *tokens > 0) {
        out.say(FromRelay::ContextWindow { tokens });
    }
}

fn usage_of(info: &Value) -> Usage {
    let tokens = &info["tokens"];
    let sum =
        |counts: &[&Value]| counts.iter().filter_map(|count| count.as_u64()).fold(0, u64::saturating_add);
    Usage {
        input_tokens: sum(&[&tokens["input"], &tokens["cache"]["read"], &tokens["cache"]["write"]]),
        output_tokens: sum(&[&tokens["output"], &tokens["reasoning"]]),
        // A model with no known price costs 0 too.
        cost: info["cost"].as_f64().and_then(Cost::from_dollars).filter(|cost| cost.0 > 0),
    }
}
