//! Counting each token and each cent once, though Claude repeats them in blocks, forks and resumes.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use dogwatch_core::{Cost, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::records::{jsonl, jsonl_search};

const COST_RECORD: &str = "cost-state";
/// A fork's copy of a model's message names the conversation that paid for it.
const BILLED_SESSION_FIELD: &str = "requestSessionId";
/// The first record of a subagent that inherits the conversation.
const FORK_RECORD: &str = "fork-context-ref";

/// The model's newest message in one file. Each of its blocks is a record that has the count so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    message_id: String,
    message_usage: Usage,
    /// Until its first prompt, a forked subagent's transcript repeats the message of its parent's that started it.
    is_inherited: bool,
}

/// The conversation's total, as far as it has been counted. Claude saves it when it exits, and a resume or a
/// fork goes on from there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CostTotal {
    Counted(Cost),
    /// The last total that was saved before this place. It is looked up when needed.
    SavedBefore(PathBuf, u64),
    /// The same, but this may be the process that forked it, which began at its source's total.
    FoundAt(PathBuf, u64),
    /// So the next total only says where to count from.
    #[default]
    Unknown,
}

impl Tokens {
    pub fn take(&mut self, record: &Value) -> Option<Usage> {
        self.is_inherited = record["type"] == FORK_RECORD || (self.is_inherited && record["type"] != "user");
        let is_paid_for = record["type"] == "assistant" && !is_copy(record) && !self.is_inherited;
        let message = is_paid_for.then_some(&record["message"])?;
        let id = message["id"].as_str().unwrap_or_default();
        if self.message_id != id {
            *self = Self { message_id: id.to_owned(), ..Self::default() };
        }
        let count = |name: &str| message["usage"][name].as_u64().unwrap_or(0);
        let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"].map(count);
        let more = Usage::of_tokens(
            input.into_iter().fold(0, u64::saturating_add).saturating_sub(self.message_usage.input_tokens),
            count("output_tokens").saturating_sub(self.message_usage.output_tokens),
        );
        self.message_usage += more;
        Some(more).filter(|more| more.tokens() > 0)
    }
}

impl CostTotal {
    pub fn at(path: Option<&Path>, offset: u64) -> Self {
        path.map_or(Self::Counted(Cost(0)), |path| Self::SavedBefore(path.to_owned(), offset))
    }

    /// A fork's total includes what its source had cost.
    pub fn notice_copy(&mut self, record: &Value) {
        if is_copy(record) {
            *self = Self::Unknown;
        }
    }

    pub fn take(&mut self, total: Cost) -> Option<Usage> {
        let before = match self {
            Self::Counted(before) => *before,
            Self::SavedBefore(path, end) => {
                jsonl_search::last(path, *end, &[COST_RECORD], saved_total).unwrap_or_default()
            }
            Self::FoundAt(path, end) => {
                let saved = |record: &Value| saved_total(record).or(is_copy(record).then_some(total));
                jsonl_search::last(path, *end, &[COST_RECORD, BILLED_SESSION_FIELD], saved)
                    .unwrap_or_default()
            }
            Self::Unknown => total,
        };
        *self = Self::Counted(before.max(total));
        (total > before).then(|| Usage::of_cost(Cost(total.0 - before.0)))
    }
}

pub fn saved_total(record: &Value) -> Option<Cost> {
    Cost::from_dollars(record["totalCostUSD"].as_f64().filter(|_| record["type"] == COST_RECORD)?)
}

/// All that a transcript holds before `end`. A total has no time, so it gets that of the last message.
pub fn count(path: &Path, end: u64, each: &mut dyn FnMut(Timestamp, Usage)) {
    let (mut tokens, mut spending, mut at) = (Tokens::default(), CostTotal::Counted(Cost(0)), None);
    let words = ["\"assistant\"", COST_RECORD, FORK_RECORD, "\"isSidechain\":true"];
    let _ = jsonl_search::forwards(path, end, &words, |record| {
        at = jsonl::written_at(&record).or(at);
        spending.notice_copy(&record);
        if let Some((at, more)) =
            at.zip(tokens.take(&record).or_else(|| spending.take(saved_total(&record)?)))
        {
            each(at, more);
        }
        ControlFlow::Continue(())
    });
}

fn is_copy(record: &Value) -> bool {
    (record[BILLED_SESSION_FIELD].is_string() && record[BILLED_SESSION_FIELD] != record["sessionId"])
        || record["forkedFrom"].is_object()
}
