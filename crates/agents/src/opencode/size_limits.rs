//! Limits on what the agent can make a relay remember.

use std::collections::VecDeque;

use serde_json::Value;

const LONGEST_ID: usize = 128;
const MOST_IDS: usize = 1024;

/// The newest ids of some kind.
#[derive(Default)]
pub struct Recent(VecDeque<String>);

impl Recent {
    /// Whether it is new.
    pub fn insert(&mut self, id: &str) -> bool {
        let is_new = !self.contains(id);
        if is_new {
            self.0.truncate(MOST_IDS - 1);
            self.0.push_front(id.to_owned());
        }
        is_new
    }

    pub fn contains(&self, id: &str) -> bool {
        self.0.iter().any(|known| known == id)
    }

    pub fn remove(&mut self, id: &str) {
        self.0.retain(|known| known != id);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub fn id(value: &Value) -> Option<&str> {
    value.as_str().filter(|id| (1..=LONGEST_ID).contains(&id.len()))
}
