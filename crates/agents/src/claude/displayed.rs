//! The reply that a terminal is showing, from the `MessageDisplay` hook. It comes in batches of whole lines.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::common::json::text;

const LONGEST: usize = 1 << 20;
const MOST_EARLY: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Displayed {
    message: String,
    /// A batch of the message before can come late.
    previous: String,
    text: String,
    next: u64,
    /// Each batch has a process of its own, so one can overtake another.
    early: BTreeMap<u64, String>,
}

impl Displayed {
    pub fn add(&mut self, batch: &Value) {
        let (message, Some(index)) = (text(&batch["message_id"]), batch["index"].as_u64()) else { return };
        if message == self.previous {
            return;
        }
        if message != self.message {
            self.clear();
            message.clone_into(&mut self.message);
        }
        if self.text.len() < LONGEST && (index == self.next || self.early.len() < MOST_EARLY) {
            self.early.insert(index, text(&batch["delta"]).to_owned());
        }
        while let Some(lines) = self.early.remove(&self.next) {
            self.text.push_str(&lines);
            self.next += 1;
        }
    }

    pub fn clear(&mut self) {
        if !self.message.is_empty() {
            *self = Self { previous: std::mem::take(&mut self.message), ..Self::default() };
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_are_put_in_order_and_a_late_one_leaves_the_next_message_alone() {
        let mut displayed = Displayed::default();
        let mut add = |message: &str, index: u64, delta: &str| {
            displayed.add(&serde_json::json!({"message_id": message, "index": index, "delta": delta}));
            displayed.text().to_owned()
        };
        assert_eq!(
            [add("a", 1, "2"), add("a", 0, "1"), add("b", 0, "x"), add("a", 2, "3")],
            ["", "12", "x", "x"]
        );
    }
}
