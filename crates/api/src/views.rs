//! What the API returns.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::enums::{
    Attention, EventKind, HealthStatus, InboxKind, MessageStatus, Mode, Origin, OwedWork, PlanAction,
    PlanReason, PullStatus, Reason, State, Via, WorkOwner, WorkStatus,
};
use crate::schema::{DateTime, EventFields};
use crate::suggestions::NextStep;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    pub name: String,
    /// Permanent. Routes take it in place of the name.
    pub id: String,
    pub agent: String,
    /// The model that the agent last reported.
    #[serde(default)]
    pub model: Option<String>,
    pub mode: Mode,
    pub origin: Origin,
    pub host: String,
    pub cwd: PathBuf,
    pub conversation: Option<String>,
    pub run: u32,
    pub pid: Option<u32>,
    pub holder_pid: Option<u32>,
    /// The pane of a session that runs in a person's tmux, such as `work:1.0`.
    pub pane: Option<String>,
    /// The teams that it serves, if it is a lane.
    pub lane: Option<crate::Pair>,
    pub state: State,
    pub reason: Option<Reason>,
    /// More about the state. It can hold the agent's own words.
    pub detail: Option<String>,
    /// The tool that is running, with the heart of its input, such as `Bash: cargo test`. One line, without keys.
    #[serde(default)]
    pub tool: Option<String>,
    /// The start of the model's newest text since the last message. One line, without keys.
    #[serde(default)]
    pub last_words: Option<String>,
    /// `None` until the agent has told, and after a compaction until it tells again.
    #[serde(default)]
    pub context: Option<Context>,
    #[schemars(with = "DateTime")]
    pub since: Timestamp,
    #[schemars(with = "Option<DateTime>")]
    pub until: Option<Timestamp>,
    pub needs_person: bool,
    #[serde(default)]
    pub owed_work: Option<OwedWork>,
    #[serde(default)]
    pub owner: Option<WorkOwner>,
    pub attention: Attention,
    /// It has a request that `answer` can answer.
    pub answerable: bool,
    /// Nothing is typed into it, and nothing of it is signalled.
    pub only_watched: bool,
    /// It was found, and `adopt` would take it.
    pub adoptable: bool,
    pub health: HealthStatus,
    pub health_reason: Option<Reason>,
    pub health_detail: Option<String>,
    pub task: WorkStatus,
    pub task_note: Option<String>,
    /// A prompt that could set the task back to `in_progress` is waiting, or is yet to show whether it does.
    #[serde(default)]
    pub task_may_reopen: bool,
    /// The worktree that dogwatch made for it, for as long as that exists.
    pub worktree: Option<PathBuf>,
    pub branch: Option<String>,
    pub pull_request: PullStatus,
    pub pull_request_number: Option<u64>,
    pub pull_request_url: Option<String>,
    /// Why the forge can't be read just now.
    pub pull_request_error: Option<String>,
    /// How many messages wait, not counting dogwatch's own prompts.
    pub queued: usize,
    pub usage: Usage,
    pub auto: bool,
    pub account: Option<String>,
    pub priority: i32,
    pub until_done: bool,
    /// Its agent may control all other sessions.
    #[serde(default)]
    pub orchestrator: bool,
    /// The session whose agent started it, and whose limits bind it.
    #[serde(default)]
    pub started_by: Option<String>,
    /// The agents that it had before its handoffs, oldest first. At most the last 20.
    #[serde(default)]
    pub earlier_agents: Vec<crate::EarlierAgent>,
    /// It does a job, or reviews one.
    #[serde(default)]
    pub for_job: bool,
    #[schemars(with = "Option<DateTime>")]
    pub stop_at: Option<Timestamp>,
    pub settings: BTreeMap<String, String>,
    #[serde(flatten)]
    pub caps: crate::Caps,
    /// Nothing is keeping this up to date: no daemon runs, it can't save, or its host can't be reached.
    pub stale: bool,
    pub via: Via,
    /// For a stale session on another host: when that host was last heard from, by this host's clock.
    #[schemars(with = "Option<DateTime>")]
    pub seen_at: Option<Timestamp>,
}

impl Session {
    pub fn is_local(&self) -> bool {
        self.via == Via::Local
    }
}

/// How full the agent's own context is. Subagents have theirs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Context {
    /// At its last request to the model, with the response.
    pub tokens: u64,
    /// How many it can hold, if the agent says.
    pub window: Option<u64>,
}

/// A session as it was when it was forgotten.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Removal {
    #[serde(flatten)]
    pub session: Session,
    /// What became of its worktree, if it had one.
    pub removal: Option<WorktreeRemoval>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorktreeRemoval {
    pub path: PathBuf,
    /// Why the worktree was kept.
    pub kept: Option<String>,
    /// The git ref that holds the work that was in it.
    pub saved_as: Option<String>,
    /// The ignored files that are deleted with it, since they can be made again.
    pub ignored: Vec<String>,
    /// The git refs that hold the commits which no branch has.
    #[serde(default)]
    pub abandoned: Vec<String>,
    /// The files that are moved to `rescued_to`.
    #[serde(default)]
    pub rescued: Vec<String>,
    /// A private folder, which is kept for `history.keep`.
    #[serde(default)]
    pub rescued_to: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
    /// A run of the session was killed before it reported its cost.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cost_is_partial: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub id: String,
    pub key: Option<String>,
    /// `user`, `dogwatch`, `forge`, `job`, `handoff`, `session:NAME` or `team:NAME`, with `@HOST` if it came from another.
    pub from: String,
    pub status: MessageStatus,
    pub detail: Option<String>,
    pub text: String,
    #[serde(default)]
    pub attachments: Vec<crate::AttachedFile>,
    /// `text` is a command of the agent's own. If that started no turn, `reply` is its output.
    #[serde(default)]
    pub command: bool,
    pub reply: Option<String>,
    #[schemars(with = "DateTime")]
    pub queued_at: Timestamp,
    #[schemars(with = "DateTime")]
    pub changed_at: Timestamp,
    /// The teams whose asks led to it, the first caller first.
    pub chain: Vec<String>,
    /// Its position among all the session's messages, from 1. It is given only if the query has `last`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<usize>,
}

impl Message {
    /// Whether it can still be answered.
    pub fn is_on_its_way(&self) -> bool {
        matches!(self.status, MessageStatus::Queued | MessageStatus::Sent | MessageStatus::Received)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub seq: i64,
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    pub session: Option<String>,
    pub run: Option<u32>,
    /// `kind`, and whatever that kind carries.
    #[serde(flatten)]
    #[schemars(with = "EventFields")]
    pub fields: serde_json::Map<String, serde_json::Value>,
    pub summary: String,
}

impl Event {
    pub fn kind(&self) -> EventKind {
        self.text("kind").unwrap_or_default().into()
    }

    /// The status that a message has reached, in an event about one.
    pub fn message_status(&self) -> Option<MessageStatus> {
        let is_about_message = matches!(self.kind(), EventKind::Message | EventKind::RemoteMessage);
        self.text("status").filter(|_| is_about_message).map(MessageStatus::from)
    }

    /// Who asked for it: `user`, `session:NAME` or `team:NAME`.
    pub fn actor(&self) -> Option<&str> {
        self.text("actor")
    }

    fn text(&self, field: &str) -> Option<&str> {
        self.fields.get(field)?.as_str()
    }
}

/// Something that waits for a person.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InboxItem {
    pub session: String,
    pub kind: InboxKind,
    /// The request's id, if `answer` can answer it.
    pub request: Option<String>,
    pub message: Option<String>,
    /// The notification's id, for `dismiss`.
    pub notification: Option<String>,
    /// The job that it is about, or whose session it is about.
    #[serde(default)]
    pub job: Option<String>,
    pub tool: Option<String>,
    /// The exact command, question or cause.
    pub detail: String,
    /// The labels of a permission's options, or of its only question's.
    pub options: Vec<String>,
    /// Where the command will run.
    #[serde(default)]
    pub directory: Option<String>,
    /// Why the agent says that it wants this.
    #[serde(default)]
    pub justification: Option<String>,
    /// What a permission would change in files, in the form of a log entry's `patch`.
    #[serde(default)]
    pub patch: Option<String>,
    /// The questions that one answer must cover.
    #[serde(default)]
    pub questions: Vec<crate::Question>,
    #[serde(default)]
    pub part: Option<crate::Part>,
    /// With a `part`, the questions that will be put after this one.
    #[serde(default)]
    pub later_questions: Vec<crate::Question>,
    #[schemars(with = "DateTime")]
    pub since: Timestamp,
    #[serde(flatten)]
    pub next: NextStep,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Why {
    pub session: Session,
    pub evidence: Vec<Evidence>,
    /// What went wrong before `recent`, and what was done about it.
    pub earlier: Vec<Event>,
    pub recent: Vec<Event>,
    #[serde(flatten)]
    pub next: NextStep,
    #[schemars(with = "Option<DateTime>")]
    pub next_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub source: String,
    pub says: String,
    #[schemars(with = "Option<DateTime>")]
    pub since: Option<Timestamp>,
}

/// What recovery would do about one session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlanStep {
    pub session: String,
    pub action: PlanAction,
    /// The guard in its way, or else why it ended.
    pub reason: PlanReason,
    pub detail: String,
}

/// Sessions that share their limits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    pub account: String,
    pub limited: bool,
    pub reason: Option<Reason>,
    #[schemars(with = "Option<DateTime>")]
    pub until: Option<Timestamp>,
    /// The allowance for the next few hours.
    pub short: Option<Headroom>,
    pub week: Option<Headroom>,
    pub sessions: Vec<String>,
    /// The sessions that go on after the limit, in order.
    pub waiting: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Headroom {
    pub used_percent: u8,
    #[schemars(with = "DateTime")]
    pub resets_at: Timestamp,
    #[schemars(with = "DateTime")]
    pub seen_at: Timestamp,
}

/// What `run --dry-run` shows. The user's own environment is left out, since it can hold keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LaunchPlan {
    pub name: String,
    pub cwd: PathBuf,
    pub command: Vec<String>,
    pub env_added: Vec<String>,
    pub env_dropped: Vec<String>,
    pub files: Vec<(PathBuf, String)>,
    /// The session's options, with its profile's, each as a flag of `run` and a value to show.
    #[serde(default)]
    pub options: Vec<(String, String)>,
    /// With one, `name` and `cwd` are still those of the directory that was given.
    pub worktree: Option<crate::WorktreePlan>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    pub session: Session,
    /// The run's folder, where its holder listens.
    pub folder: PathBuf,
    pub detach_key: String,
    /// Its tmux pane, if it runs there and not in a holder.
    pub pane: Option<PaneAddress>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PaneAddress {
    pub socket: PathBuf,
    pub id: String,
    pub server_pid: u32,
}

/// What was recorded for a resume. The values of variables are left out, since they can be keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Adoption {
    pub session: Session,
    pub args: Vec<String>,
    pub variables: Vec<String>,
    /// Why it could be resumed only in its pane, and not in a holder.
    pub caveat: Option<String>,
    /// It runs in the agent's own daemon, so it can't be stopped, restarted or put to sleep.
    #[serde(default)]
    pub shared: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Daemon {
    pub pid: u32,
    pub version: String,
    #[schemars(with = "DateTime")]
    pub started_at: Timestamp,
    /// Why the config file isn't in force.
    pub config_error: Option<String>,
    /// Why nothing can be saved just now.
    pub store_error: Option<String>,
    /// The version of the protocol that it speaks with other hosts.
    pub hosts_protocol: u32,
    /// When its program's file was written. Of two builds of one version, the later is the newer.
    #[serde(default)]
    #[schemars(with = "Option<DateTime>")]
    pub built_at: Option<Timestamp>,
    /// On macOS, whether it runs in the desktop's login, where agents can read the Keychain.
    #[serde(default)]
    pub has_keychain: Option<bool>,
    /// Otherwise it ignores the `attachments` of a message.
    #[serde(default)]
    pub takes_attachments: bool,
}
