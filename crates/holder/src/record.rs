//! What a holder writes to its spool: one JSON object a line, numbered from 1.

use dogwatch_os::ProcessId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub seq: u64,
    /// Milliseconds since the Unix epoch.
    pub at: i64,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Entry {
    Started {
        holder: ProcessId,
        child: ProcessId,
    },
    NotStarted {
        error: String,
    },
    /// A line of standard output, on pipes.
    Line {
        text: String,
    },
    /// A line that was too long to keep.
    Oversized {
        bytes: u64,
    },
    /// A call of the hook command: its tag argument, and its standard input.
    Hook {
        tag: String,
        payload: String,
    },
    /// An OSC 7501 report: all that follows `7501;`.
    Status {
        report: String,
    },
    /// The holder accepted this write. Its bytes may still be queued.
    Wrote {
        id: u64,
    },
    /// Job control stopped the agent, or let it go on.
    Suspended {
        suspended: bool,
        /// It is stopped, and no viewer did that.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        frozen: bool,
    },
    Exited {
        code: Option<i32>,
        signal: Option<i32>,
        /// How long before the exit a viewer last pressed a key.
        since_key_ms: Option<u64>,
        /// The end of standard error, or of the screen.
        last_words: String,
    },
    /// Written by a newer holder.
    #[serde(other)]
    Unknown,
}
