//! What the API takes, as bodies and as query strings.

use std::collections::BTreeMap;
use std::path::PathBuf;

use dogwatch_core::Command;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::enums::{State, WorkStatus};
use crate::schema::DateTime;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewSession {
    /// An agent or a profile. A profile fills in the fields that are left out, and its `env` replaces all but the
    /// variables in `pinned_env`.
    pub agent: String,
    /// Keys of the profile to do without, such as `message` or `env.NAME`.
    pub unset: Vec<String>,
    pub name: Option<String>,
    pub cwd: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headless: Option<bool>,
    pub args: Vec<String>,
    /// The agent's whole environment. It is kept in a private file, and never returned.
    pub env: BTreeMap<String, String>,
    /// The agent's umask, such as 63, which is 077 in octal. The default is the daemon's.
    pub umask: Option<u16>,
    /// The agent's niceness. Without it, the agent has the daemon's.
    pub nice: Option<i32>,
    pub message: Option<String>,
    /// `message` is a command of the agent's own, such as `/review`. Only a person may ask for this.
    pub command: Option<bool>,
    /// Columns and rows.
    pub size: Option<(u16, u16)>,
    /// The variables in `env` that a refreshed environment leaves as they are.
    pub pinned_env: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until_done: Option<bool>,
    /// Adds the agent's own narrowest settings under which it can edit, test and commit in `cwd` without asking.
    /// Only a person may ask for this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unattended: Option<bool>,
    /// Shell command lines that `unattended` allows, besides the project's `check` and its usual test commands.
    /// At most 64, of 4 KiB each.
    pub allowed_commands: Vec<String>,
    /// Its agent may control all other sessions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub orchestrator: Option<bool>,
    /// Whether the agent gets dogwatch's MCP server. By default, if there are teams or with `until_done`.
    pub mcp: Option<bool>,
    #[schemars(with = "Option<DateTime>")]
    pub stop_at: Option<Timestamp>,
    /// Config keys such as `watch.wedge_after`, with their values for this session.
    pub settings: BTreeMap<String, String>,
    /// It works in a git worktree of the repository at `cwd`, on a new branch unless `branch` or `issue` names one.
    /// git, the forge and the project's `setup` get `env`, `umask` and `nice`. Only a person may ask for this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<bool>,
    /// The worktree's branch, new or not. It implies `worktree`.
    pub branch: Option<String>,
    /// The branch, tag or commit that a new branch starts from. It implies `worktree`.
    pub base: Option<String>,
    /// This issue's text goes before `message`, and its title names the branch. It implies `worktree`.
    pub issue: Option<u64>,
    #[serde(flatten)]
    pub caps: Caps,
}

impl NewSession {
    pub fn wants_worktree(&self) -> bool {
        self.worktree == Some(true) || self.branch.is_some() || self.base.is_some() || self.issue.is_some()
    }
}

/// A session's spending limits. In a change, a cap that is left out stays as it is, and 0 removes a cap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Caps {
    pub max_tokens: Option<u64>,
    pub max_cost_usd: Option<f64>,
    /// In bytes.
    pub max_memory: Option<u64>,
}

impl Caps {
    /// With `other`'s for those that are left out.
    pub fn or(self, other: Self) -> Self {
        Self {
            max_tokens: self.max_tokens.or(other.max_tokens),
            max_cost_usd: self.max_cost_usd.or(other.max_cost_usd),
            max_memory: self.max_memory.or(other.max_memory),
        }
    }

    /// The lower of each pair.
    pub fn tightest(self, other: Self) -> Self {
        fn lower<T: PartialOrd + Default>(a: Option<T>, b: Option<T>) -> Option<T> {
            a.into_iter().chain(b).filter(|cap| *cap != T::default()).reduce(|a, b| if b < a { b } else { a })
        }
        Self {
            max_tokens: lower(self.max_tokens, other.max_tokens),
            max_cost_usd: lower(self.max_cost_usd, other.max_cost_usd),
            max_memory: lower(self.max_memory, other.max_memory),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewFork {
    pub name: Option<String>,
    pub message: Option<String>,
    /// The fork's environment, if the source is a found session whose own was never seen.
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NewMessage {
    /// It may be empty if there are attachments.
    pub text: String,
    pub key: Option<String>,
    /// The ids of up to 10 complete uploads. Only a person may give any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<String>,
    /// `text` is a command of the agent's own, such as `/compact`, and has no attachments. Only a person may send one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub command: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SessionChange {
    pub name: Option<String>,
    pub auto: Option<bool>,
    pub orchestrator: Option<bool>,
    pub task: Option<WorkStatus>,
    /// A note that is stored with `task`.
    pub note: Option<String>,
    /// The whole environment of its later runs.
    pub env: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    pub caps: Caps,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Auto {
    pub on: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    Interrupt,
    Stop,
    Resume,
    Restart,
    Sleep,
    Release,
}

impl From<Control> for Command {
    fn from(control: Control) -> Self {
        match control {
            Control::Interrupt => Self::Interrupt,
            Control::Stop => Self::Stop,
            Control::Resume => Self::Resume,
            Control::Restart => Self::Restart,
            Control::Sleep => Self::Sleep,
            Control::Release => Self::Release,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListQuery {
    /// Stopped and old sessions too.
    pub all: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RemovalQuery {
    /// Removes the worktree even if it has unsaved work, which is first saved under a git ref.
    pub force: bool,
    pub keep_worktree: bool,
    /// A session that is running is stopped first, unless its worktree would call the removal off.
    pub stop: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StateQuery {
    /// Separated by commas.
    pub state: String,
}

impl StateQuery {
    pub fn any_of<'a>(states: impl IntoIterator<Item = &'a State>) -> Self {
        Self { state: Vec::from_iter(states.into_iter().map(State::as_str)).join(",") }
    }
}

/// Another host with an older release gives the whole ledger, whatever is asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LedgerQuery {
    /// Only this many of the newest messages, each with its `place`.
    pub last: Option<u32>,
    /// Only the message with this id. It overrides `last`.
    pub id: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MessageQuery {
    /// Returns only once the message has its last status.
    pub wait: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EventQuery {
    pub session: Option<String>,
    #[schemars(with = "Option<DateTime>")]
    pub since: Option<Timestamp>,
    pub after: i64,
    /// Returns only once there is an event.
    pub wait: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PeriodQuery {
    #[schemars(with = "Option<DateTime>")]
    pub since: Option<Timestamp>,
    pub session: Option<String>,
}
