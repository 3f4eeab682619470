//! Qwen Code tells its tokens beside each message, and the provider's status only in an error's words.

use serde_json::{Value, json};

use super::adapter::{Adapter, Tokens, blank_number, stop_reason};
use crate::common::json::text;

#[derive(Default)]
pub struct Qwen {
    is_open: bool,
    unreported: Tokens,
}

impl Adapter for Qwen {
    fn adapt(&mut self, mut frame: Value) -> Vec<Value> {
        // A release that has to load a session replays its tokens too, before it names the session's modes.
        self.is_open |= frame["result"]["modes"].is_object();
        if self.is_open {
            self.unreported.add(Tokens::of(&frame["params"]["update"]["_meta"]["usage"]));
        }
        if stop_reason(&frame).is_some() {
            self.unreported.move_into(&mut frame);
        }
        let first_word = text(&frame["error"]["data"]["details"]).split(' ').next();
        if let Some(status @ 400..=599) = first_word.and_then(|word| word.parse::<u16>().ok()) {
            frame["error"]["code"] = status.into();
        }
        blank_number(&mut frame, "Process Group PGID: ");
        input_of_request(&frame).into_iter().chain([frame]).collect()
    }
}

/// A call that needs permission has its input in no update, so all such calls would look the same.
fn input_of_request(frame: &Value) -> Option<Value> {
    let (params, call) = (&frame["params"], &frame["params"]["toolCall"]);
    let input = call["rawInput"].as_object()?;
    let update =
        json!({"sessionUpdate": "tool_call_update", "toolCallId": call["toolCallId"], "rawInput": input});
    Some(json!({"method": "session/update", "params": {"sessionId": params["sessionId"], "update": update}}))
}
