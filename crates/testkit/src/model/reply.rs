use std::time::Duration;

use serde_json::Value;

use super::Gate;

/// What the model does with a request, in terms that fit any vendor's API.
#[derive(Clone, Debug)]
pub enum Reply {
    Text(String),
    /// A call of the agent's shell tool.
    Bash(String),
    /// Several such calls in one message.
    Bashes(Vec<String>),
    /// Codex keeps some tools in namespaces, which are named like `mcp__server/tool`.
    Tool {
        name: String,
        input: Value,
    },
    /// A call of the agent's tool for asking the user.
    Question {
        question: String,
        options: Vec<String>,
    },
    Gated {
        first_words: String,
        gate: Gate,
        last_words: String,
    },
    /// A new line five times a second, until the gate opens.
    Trickle(Gate),
    /// Each line comes after a pause, and so does the first byte. It opens the gate when it has sent them all.
    Paced {
        lines: u32,
        pause: Duration,
        sent: Gate,
    },
    /// Another reply, after a pause. It opens the gate if the client was still there to take it.
    Delayed {
        pause: Duration,
        reply: Box<Reply>,
        sent: Gate,
    },
    /// Text, with word of how much of a subscription's week is used. Only Claude Code and Codex get that word.
    Metered {
        percent: u8,
        /// In seconds since the Unix epoch.
        resets_at: u64,
    },
    /// Not a byte until the client hangs up.
    Hang,
    /// One word, then nothing until the client hangs up.
    Stall,
    /// One word, then the stream closes with no finish reason.
    Cut,
    Unauthorized,
    /// The same from a gateway, which repeats the key that it was given.
    KeyRefused(String),
    /// Any other error of Anthropic's API, as the `error` of the body.
    Refusal {
        status: u16,
        headers: Vec<(&'static str, String)>,
        error: Value,
    },
    /// A key that is known, and may no longer be used.
    Forbidden,
    OutOfCredit,
    ServerError,
    Overloaded,
    Throttled {
        /// In seconds.
        retry_after: u64,
    },
    /// A subscription's allowance is used up: that for five hours, or Gemini's for the day.
    UsageLimit {
        /// In seconds since the Unix epoch.
        resets_at: u64,
    },
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn bash(command: impl Into<String>) -> Self {
        Self::Bash(command.into())
    }

    pub fn tool(name: impl Into<String>, input: Value) -> Self {
        Self::Tool { name: name.into(), input }
    }

    pub fn question(question: impl Into<String>, options: &[&str]) -> Self {
        let options = options.iter().map(ToString::to_string).collect();
        Self::Question { question: question.into(), options }
    }

    /// Whether it has come to a proper end, with which every API tells its tokens.
    pub(super) fn is_whole(&self) -> bool {
        match self {
            Self::Text(_) | Self::Metered { .. } => true,
            Self::Bash(_) | Self::Bashes(_) | Self::Tool { .. } | Self::Question { .. } => true,
            Self::Gated { gate, .. } | Self::Trickle(gate) | Self::Paced { sent: gate, .. } => gate.is_open(),
            Self::Delayed { reply, sent, .. } => sent.is_open() && reply.is_whole(),
            _ => false,
        }
    }

    /// Streams `first_words`, waits for `gate` to open, and ends with `last_words`. Nothing is put between.
    pub fn gated(first_words: impl Into<String>, gate: &Gate, last_words: impl Into<String>) -> Self {
        Self::Gated { first_words: first_words.into(), gate: gate.clone(), last_words: last_words.into() }
    }
}
