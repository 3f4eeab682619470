//! The cost in `usage_update`, which is a running total over all the runs of a conversation.

use dogwatch_core::{ConversationId, Cost};
use serde_json::Value;

use crate::relay::journal::{self, JournalEntry};
use crate::relay::{Out, RelayArgs};

/// The total as far as it has been counted.
#[derive(Default)]
pub struct CostTotal(Cost);

impl CostTotal {
    pub fn before(relay_args: &RelayArgs) -> Self {
        Self(
            relay_args
                .resume
                .as_ref()
                .and_then(|id| journal::spent(&relay_args.journal, id))
                .unwrap_or_default(),
        )
    }

    /// A total that falls is only where to count from, since what it holds may have been counted.
    pub fn handle(&mut self, conversation: &ConversationId, update: &Value, out: &mut Out) {
        let cost = &update["cost"];
        let is_in_dollars = update["sessionUpdate"] == "usage_update" && cost["currency"] == "USD";
        let total = cost["amount"].as_f64().filter(|_| is_in_dollars).and_then(Cost::from_dollars);
        if let Some(total) = total.filter(|total| *total != self.0) {
            let Cost(before) = std::mem::replace(&mut self.0, total);
            out.keep(JournalEntry::Spent {
                id: conversation.clone(),
                total,
                more: Cost(total.0.saturating_sub(before)),
            });
        }
    }
}
