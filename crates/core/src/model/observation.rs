//! The one way in for facts about a run.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::external::ExitEvidence;
use super::ids::{ConversationId, MessageId, ProcessId, RunNumber, WriteId};
use super::request::{Ask, Need};
use super::slash_command::CommandOutcome;
use super::usage::Usage;
use super::words::words;

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub run: RunNumber,
    /// When it happened, which is long ago if the daemon was away.
    pub at: Timestamp,
    pub fact: Fact,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    Started {
        holder: ProcessId,
        child: ProcessId,
    },
    NotStarted {
        error: String,
    },
    /// The agent's own process, where a launcher stands between it and the holder.
    AgentIs(ProcessId),
    ConversationIs(ConversationId),
    /// The model that the agent's next turn goes to, by the vendor's name for it.
    ModelIs(String),
    /// A wrapper has given the process this model, over the one that the resume was to restore.
    ModelOverruled {
        wanted: String,
        given: String,
    },
    /// What one source says the agent is doing. `None` withdraws its last word.
    Says(Source, Option<Activity>),
    PromptBox(PromptBox),
    /// What the agent is asking of a person now.
    Asks(Option<Ask>),
    /// A step that the agent saved in its own durable history.
    Saved(Saved),
    /// The agent's own word that its turn is over, with its last reply, whether or not it has saved them.
    ReportsEnd {
        end: TurnEnd,
        reply: Option<String>,
    },
    /// Our command is over, and has started no turn. One that becomes a prompt has a [`Saved::Receipt`].
    CommandEnded(MessageId, CommandOutcome),
    /// The agent has ended the turn by a rule of its own, of which its history may have no mark.
    GivesUp(String),
    /// The agent speaks no protocol that its driver knows, so it will never check in.
    Unrecognised(String),
    /// The run begins with a mended copy of this conversation, whose record wouldn't resume whole.
    MendedCopy {
        original: ConversationId,
        copy: ConversationId,
    },
    Used(Usage),
    /// Where the usage from before it was found is to be counted.
    Uncounted(Backlog),
    /// What all its processes hold, in bytes.
    Memory(u64),
    /// The model has called a tool, whether or not that is saved yet.
    CallsTool,
    /// The agent's own call, not a subagent's, is saved. A call that is named again keeps its place.
    ToolBegan(OpenTool),
    /// By that call's id.
    ToolEnded(String),
    /// The start of the model's newest text, without keys. The daemon adds one to each reply.
    LastWords(String),
    /// What the agent's own context holds now. `None` after a compaction that gave no figure.
    ContextTokens(Option<u64>),
    /// How much that can hold, until the model changes.
    ContextWindow(u64),
    /// What [`Effect::LookForChanges`](super::Effect::LookForChanges) found.
    FilesChanged {
        since: Timestamp,
        have_changed: bool,
    },
    ToolReturned(ToolCall),
    /// By the name that its tool calls had.
    SubagentEnded(String),
    /// The agent says that a person is leaving it.
    Leaving,
    /// An attached person stopped its process, or it runs again.
    Suspended(bool),
    /// Something else stopped its process.
    Frozen,
    /// Whether commands or timers of its own would be lost with its process.
    Background(bool),
    /// Whether a person has the vendor's own interface open against it.
    HasClient(bool),
    /// Whether a person is attached to its terminal.
    Viewed(bool),
    /// Whether it will go on by itself once the limit resets.
    ContinuesByItself(bool),
    /// Whether it shows its own choice of what to do about a limit, which may offer to spend money.
    LimitMenu(bool),
    /// It is trying a request to the model again, or no longer is.
    Retrying(Option<Retry>),
    /// It is a plain program: it has no history, and to exit with 0 is to finish.
    Plain,
    /// The agent knows a prompt that it has had before, so a second try can't double it.
    KnowsRepeats,
    /// The agent won't start with flags that dogwatch added, which the next run will do without.
    RefusesOurFlags,
    /// It has started in a way that would have been refused at its launch.
    Unfit(String),
    /// The agent can't load a conversation.
    NotResumable,
    /// The agent has no record of the conversation that it was to resume.
    ConversationGone(String),
    /// Its conversation was deleted while still empty, so no prompt that it takes now could be resumed.
    EmptyConversationGone(String),
    /// What the agent sent, and was passed over.
    Unreadable(String),
    Allowance {
        period: Period,
        used_percent: u8,
        resets_at: Timestamp,
    },
    Wrote(WriteId),
    Declined(WriteId),
    /// Spool records were lost.
    Gap {
        records: u64,
    },
    Exited(Exit, Occupancy),
    /// The process of an external run is gone.
    Vanished(ExitEvidence),
    /// The process of an external run has closed the conversation, and lives on.
    LetGo,
    PaneIsCalled(String),
    /// The holder or the pane answered, after a time in which writes may have been lost.
    Reached,
    Probed(Probe),
    /// The agent and all that could be ended are gone, or the reason why the agent may not be.
    Cleared(Result<Cleared, String>),
    Inspected(Result<Inspection, String>),
}

words! {
    Source {
        /// Frames of the protocol that drives a headless agent.
        Protocol = "protocol",
        /// Status escapes in a terminal.
        Status = "status",
        /// The vendor's list of live sessions.
        Registry = "registry",
        /// The vendor's record of the turn, where nothing tells more.
        History = "history",
        Hooks = "hooks",
        Screen = "screen",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Working,
    Idle,
    /// It exists, and tells no more.
    Alive,
    Waiting(Need),
    /// The source speaks, in words that no rule knows.
    Unknown,
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Working => f.write_str("working"),
            Self::Idle => f.write_str("idle"),
            Self::Alive => f.write_str("nothing"),
            Self::Waiting(need) => write!(f, "waiting for a person ({need})"),
            Self::Unknown => f.write_str("something that no rule knows"),
        }
    }
}

words! {
    /// Whether a prompt could be written without disturbing anything.
    PromptBox {
        /// Not seen since the last thing that could have changed it.
        Unseen = "unseen",
        Clear = "clear",
        /// A person's text is in it, or they are typing.
        Draft = "draft",
        /// It holds nothing but our own message, which the agent handed back or has yet to take.
        Returned = "returned",
        /// Something else is on the screen.
        Covered = "covered",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    pub detail: String,
    pub until: Option<Timestamp>,
    /// The request failed, as for a bad login or a lost network. Otherwise it met a rate limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl Retry {
    pub fn after_error(detail: String) -> Self {
        Self { detail, until: None, is_error: true }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Saved {
    /// Our message.
    Receipt(MessageId),
    /// A prompt that isn't known to be ours.
    Prompt,
    /// The model's newest text, whole.
    Reply(String),
    /// The turn goes on.
    Step {
        in_tool: bool,
    },
    End(TurnEnd),
    /// The agent has taken the open turn's prompt out of the conversation.
    Withdrawn,
    /// A person has told the agent not to go on by itself.
    CalledOff,
    /// Part of the history is out of sight, so what is missing from it proves nothing.
    Unreadable,
    /// Another process has resumed the conversation, in the middle of this run's turn.
    TakenUp,
    /// A receipt is no longer there, as after a power cut.
    Lost(MessageId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case", try_from = "StoredTurnEnd")]
pub enum TurnEnd {
    Completed,
    Interrupted,
    Failed { fault: Fault, detail: String, until: Option<Timestamp> },
}

/// Read as a struct, because the test that pins stored names can't see into a tagged enum.
#[derive(Deserialize)]
struct StoredTurnEnd {
    outcome: TurnOutcome,
    fault: Option<Fault>,
    detail: Option<String>,
    until: Option<Timestamp>,
}

words! {
    TurnOutcome {
        Completed = "completed",
        Interrupted = "interrupted",
        Failed = "failed",
    }
}

impl TryFrom<StoredTurnEnd> for TurnEnd {
    type Error = &'static str;

    fn try_from(StoredTurnEnd { outcome, fault, detail, until }: StoredTurnEnd) -> Result<Self, Self::Error> {
        match (outcome, fault.zip(detail)) {
            (TurnOutcome::Completed, _) => Ok(Self::Completed),
            (TurnOutcome::Interrupted, _) => Ok(Self::Interrupted),
            (TurnOutcome::Failed, Some((fault, detail))) => Ok(Self::Failed { fault, detail, until }),
            (TurnOutcome::Failed, None) => Err("a failed turn lacks its cause"),
        }
    }
}

words! {
    Fault {
        Login = "login",
        Billing = "billing",
        UsageLimit = "usage_limit",
        /// A usage limit that leaves the account's other models free.
        ModelLimit = "model_limit",
        /// Too many requests, with allowance to spare.
        Throttle = "throttle",
        /// An outage, an overload or a lost connection.
        Transient = "passing",
        /// One that another try would only repeat.
        Other = "other",
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
    /// How long before the exit an attached person last pressed a key.
    pub since_key: Option<Duration>,
    pub last_words: String,
    /// It was only the agent's launcher or relay that exited.
    pub agent_lives: bool,
}

/// Signs of somebody else in the conversation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Occupancy {
    pub rival: Option<ProcessId>,
    pub last_write: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub agent: Presence,
    /// Or the pane of an external run.
    pub holder: Presence,
    /// Why the holder's socket or spool gave nothing, if so.
    pub silence: Option<String>,
    pub folder_missing: Option<String>,
    pub occupancy: Occupancy,
    pub progress: Progress,
}

/// Signs of work. The marks mean nothing but that they differ from one look to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Changes with model output, tool calls and subagents' work, and never with a spinner or a clock.
    pub output: u64,
    /// Changes when the agent's other processes start, end, use the processor or print.
    pub tools: u64,
    /// It is waiting to try the provider again, or its output is out of sight.
    pub is_excused: bool,
    /// How often it has made its newest request.
    pub repeats: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Presence {
    Alive,
    /// Its pid and start time no longer exist.
    Gone,
    /// The host has booted since it started.
    Rebooted,
    /// Failing to observe is not death.
    Unknown(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cleared {
    /// Besides the agent.
    pub ended: usize,
    /// Pids that would not end, such as those of another user.
    pub survivors: Vec<u32>,
}

/// What a next run would find.
#[derive(Clone, Debug, PartialEq)]
pub struct Inspection {
    pub directory_exists: bool,
    pub resumable: bool,
    pub missing_program: Option<MissingProgram>,
    /// Why the session's pane can't take the run, if so.
    pub pane_objection: Option<String>,
    pub occupancy: Occupancy,
}

/// Files that a conversation had filled before it was found, each with its length then.
pub type Backlog = Vec<(PathBuf, u64)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissingProgram {
    pub detail: String,
    /// On the session's `PATH`, so another environment may have it.
    pub is_looked_up: bool,
}

/// A tool call that has no result yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenTool {
    pub id: String,
    /// The tool and the heart of its input, such as `Bash: cargo test`.
    pub gist: String,
}

/// A tool call that has returned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The driver's name for the subagent that made it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    /// The same for calls with the same tool, input and result.
    pub fingerprint: u64,
    /// A short description for a person.
    pub subject: String,
}

words! {
    Period {
        /// The few hours after which most limits reset.
        Short = "short",
        Week = "week",
    }
}
