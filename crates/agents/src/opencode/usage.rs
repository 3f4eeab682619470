//! The tokens and the cost of one request to the model, which both versions write alike.

use dogwatch_core::{Cost, Usage};
use serde_json::Value;

use crate::relay::Out;
use crate::relay::journal::JournalEntry;

pub fn keep_usage(info: &Value, out: &mut Out) {
    let tokens = &info["tokens"];
    let sum =
        |counts: &[&Value]| counts.iter().filter_map(|count| count.as_u64()).fold(0, u64::saturating_add);
    let usage = Usage {
        input_tokens: sum(&[&tokens["input"], &tokens["cache"]["read"], &tokens["cache"]["write"]]),
        output_tokens: sum(&[&tokens["output"], &tokens["reasoning"]]),
        // A model with no known price costs 0 too.
        cost: info["cost"].as_f64().and_then(Cost::from_dollars).filter(|cost| cost.0 > 0),
    };
    if usage != Usage::default() {
        out.keep(JournalEntry::Used { usage });
    }
}
