//! Which notifications are signs of work.

use jiff::Timestamp;
use serde_json::Value;

use super::limits;
use crate::common::json::{clipped, text};
use crate::relay::wire::FromRelay;

const LONGEST_DELTA: usize = 256 << 10;

/// A subagent's work counts, but its words are no part of the reply.
pub fn sign(method: &str, params: &Value, is_own_thread: bool, now: Timestamp) -> Option<FromRelay> {
    match method {
        "item/agentMessage/delta" | "item/plan/delta" if is_own_thread => {
            Some(FromRelay::Output { text: clipped(text(&params["delta"]), LONGEST_DELTA) })
        }
        "item/started" | "item/completed" if params["item"]["type"] == "userMessage" => None,
        "item/completed" if is_own_thread => Some(FromRelay::Step),
        // A command that was left running can print for ever, while the model is stalled or refused.
        // One that the turn waits for is seen by its processes.
        "item/commandExecution/outputDelta" => None,
        "error" if params["willRetry"] == true => Some(match limits::retry(&params["error"], now) {
            FromRelay::Retry { until, .. } if !is_own_thread => FromRelay::SubagentRetry { until },
            retry => retry,
        }),
        _ if method.starts_with("item/") || method.starts_with("hook/") => {
            Some(FromRelay::Output { text: String::new() })
        }
        _ => None,
    }
}
