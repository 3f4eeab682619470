//! The transcripts of subagents. Those of a workflow's agents lie in a folder for each workflow.

use std::path::{Path, PathBuf};

use dogwatch_core::Fact;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tools;
use super::usage::Tokens;
use crate::common::tool_calls::OpenCalls;
use crate::records::jsonl;
use crate::records::jsonl_folder::ReadOffsets;

/// How far each transcript has been read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subagents(ReadOffsets<Subagent>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Subagent {
    #[serde(flatten)]
    tokens: Tokens,
    #[serde(default)]
    calls: OpenCalls,
}

impl Subagents {
    pub fn from_their_ends(transcript: &Path) -> Self {
        Self(ReadOffsets::skip_existing(&folder(transcript)))
    }

    pub fn watched(&self, transcript: &Path) -> Vec<PathBuf> {
        self.0.watched(folder(transcript))
    }

    pub fn counted(&self, transcript: &Path) -> impl Iterator<Item = (PathBuf, u64)> {
        self.0.places(folder(transcript))
    }

    pub fn read_new(&mut self, transcript: &Path, mut each: impl FnMut(Fact, Option<Timestamp>)) {
        self.0.read_new(&folder(transcript), |name, subagent, record| {
            let used = subagent.tokens.take(record).map(Fact::Used);
            let calls = tools::follow(record, Some(name), &mut subagent.calls);
            let ended = ends_subagent(record).then(|| Fact::SubagentEnded(name.to_owned()));
            used.into_iter().chain(calls).chain(ended).for_each(|fact| each(fact, jsonl::written_at(record)));
        });
    }
}

pub fn folder(transcript: &Path) -> PathBuf {
    transcript.with_extension("").join("subagents")
}

/// An answer, an error or an interrupt.
fn ends_subagent(record: &Value) -> bool {
    matches!(record["message"]["stop_reason"].as_str(), Some("end_turn" | "stop_sequence" | "refusal"))
        || record["isApiErrorMessage"] == true
        || super::transcript::is_interrupt(record)
}
