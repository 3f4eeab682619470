//! Answers to what agents ask on the side: titles, summaries, routing and the like.

use serde_json::Value;

use super::Reply;

const WORDS: &str = "A test";

/// JSON if the request has a `schema`, because an agent retries an answer that doesn't fit it.
pub(super) fn reply(schema: &Value) -> Reply {
    if schema.is_object() { Reply::text(example(schema).to_string()) } else { Reply::text(WORDS) }
}

/// First choices and low numbers make Gemini carry on: the user speaks next, and no loop is suspected.
fn example(schema: &Value) -> Value {
    if let Some(first) = schema["enum"].get(0) {
        return first.clone();
    }
    match schema["type"].as_str().unwrap_or_default().to_lowercase().as_str() {
        "object" => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            properties.map(|(name, schema)| (name.clone(), example(schema))).collect()
        }
        "array" => Value::Array(Vec::new()),
        "boolean" => false.into(),
        "integer" => 1.into(),
        "number" => 0.into(),
        _ => WORDS.into(),
    }
}
