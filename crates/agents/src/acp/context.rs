//! How full the context is, from `usage_update`.

use serde_json::Value;

use crate::relay::Out;
use crate::relay::wire::FromRelay;

/// The newest figures, until they are told. An agent may send them with every chunk, and each costs a commit.
#[derive(Default)]
pub struct Context(Option<(u64, Option<u64>)>);

impl Context {
    pub fn handle(&mut self, update: &Value, is_in_turn: bool, out: &mut Out) {
        // Some agents say 0 after a request that failed.
        let used =
            update["used"].as_u64().filter(|used| *used > 0 && update["sessionUpdate"] == "usage_update");
        self.0 = used.map(|used| (used, update["size"].as_u64())).or(self.0);
        if !is_in_turn || update["sessionUpdate"] == "tool_call" {
            self.tell(out);
        }
    }

    pub fn tell(&mut self, out: &mut Out) {
        if let Some((used, size)) = self.0.take() {
            out.say(FromRelay::ContextTokens { tokens: Some(used) });
            size.into_iter().for_each(|tokens| out.say(FromRelay::ContextWindow { tokens }));
        }
    }
}
