//! The lines that pass between the daemon and a relay, through the holder.
//!
//! A relay outlives an upgrade, so kinds and fields are only ever added, and unknown ones are ignored.

use dogwatch_core::{Activity, Answer, Ask, AttachedFile, Period, ProcessId, ToolCall, TurnEnd};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToRelay {
    /// Only ever to an idle agent. Every try at a message has the same id.
    Prompt {
        id: String,
        text: String,
        /// In an earlier try, which the agent has dropped.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        has_used_tools: bool,
        /// The text names each by its path.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<AttachedFile>,
    },
    /// A command of the agent's own. Only ever to an idle agent, and only once.
    Command {
        id: String,
        text: String,
    },
    /// An ask with a form gets `Picks`. Any other gets `Text`: an option that only one has as its label, or own text.
    Answer {
        key: String,
        answer: Answer,
    },
    Interrupt,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromRelay {
    /// The agent's own process, past any launcher. The relay says this itself.
    Agent {
        process: ProcessId,
    },
    /// The first is the check-in. Say `Idle` only after the turn's end has been kept.
    State {
        activity: Activity,
    },
    /// The model that its next turn goes to.
    Model {
        name: String,
    },
    /// What the agent's own context holds now. `None` after a compaction that gave no figure.
    ContextTokens {
        tokens: Option<u64>,
    },
    /// How much the context of that model can hold.
    ContextWindow {
        tokens: u64,
    },
    /// All that waits for a person, oldest first. It outranks the state.
    Asks {
        asks: Vec<Ask>,
    },
    /// Real progress, with any new text of the reply.
    Output {
        text: String,
    },
    /// A request to the model has begun. Many with no `Step` between them are a loop.
    Request,
    /// The model has finished a message or a tool call.
    Step,
    ToolReturned {
        call: ToolCall,
    },
    SubagentEnded {
        subagent: String,
    },
    /// How the turn ended, from a relay whose history is the vendor's own record. A full disk leaves gaps in that.
    Ended {
        end: TurnEnd,
        reply: Option<String>,
    },
    /// The agent waits to try the provider again, until its next output. `refusal` is set for a rate limit.
    Retry {
        until: Option<Timestamp>,
        refusal: Option<String>,
        /// What failed, with the number of the attempt if that is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
    /// A subagent waits to try the provider again. That excuses a silence, and says nothing of the agent's own request.
    SubagentRetry {
        until: Option<Timestamp>,
    },
    Allowance {
        period: Period,
        used_percent: u8,
        resets_at: Timestamp,
    },
    /// Whether commands of its own would be lost with its process.
    Background {
        has_work: bool,
    },
    /// This agent knows a prompt that it has had before by its id, so a second try can't double it.
    KnowsRepeats,
    /// This agent can't load a conversation.
    NotResumable,
    /// The agent has no record of the conversation that it was to resume.
    ConversationGone {
        detail: String,
    },
    Unreadable {
        what: String,
    },
}
