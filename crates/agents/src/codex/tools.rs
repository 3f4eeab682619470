//! The tool calls in a rollout, each paired with its result.

use dogwatch_core::Fact;
use serde_json::Value;

use super::rollout::Line;
use crate::common::tool_calls::{Call, OpenCalls};

/// Lines above a command's output that differ each time that it runs.
const VOLATILE: &[&str] = &["Chunk ID:", "Wall time", "Process running with session ID"];

pub fn follow(line: &Line<'_>, subagent: Option<&str>, open: &mut OpenCalls) -> Option<Fact> {
    match line {
        Line::Call { id, tool, input } => {
            let fields: Value = serde_json::from_str(input).unwrap_or_default();
            let shown = fields["cmd"].as_str().unwrap_or(input);
            open.begin(id, Call::new(&format!("{tool}: {shown}"), input));
            None
        }
        Line::Result { id, text } => {
            let (header, output) = text.split_once("\nOutput:").unwrap_or(("", text));
            let header = header.lines().filter(|line| !VOLATILE.iter().any(|start| line.starts_with(start)));
            Some(Fact::ToolReturned(open.end(id)?.returned(subagent, header.chain([output]))))
        }
        Line::Completed | Line::Failed(_) | Line::Aborted => {
            subagent.map(|name| Fact::SubagentEnded(name.to_owned()))
        }
        _ => None,
    }
}
