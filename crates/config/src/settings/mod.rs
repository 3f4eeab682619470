//! `config.toml`. The comments on its fields are also its JSON schema's descriptions.

mod addresses;
mod continued;
mod file;
mod forges;
mod hosts;
mod notifiers;
mod overrides;
mod projects;
mod quiet_hours;
mod teams;
mod values;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use dogwatch_core::{Permissions, Policy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use addresses::Address;
pub use continued::Continued;
pub use file::{ConfigError, LARGEST_FILE, Loaded, decode, load, parse, read};
pub use forges::{Forge, ForgeKind, Host, PullRequests};
pub use hosts::{Fleet, HEARTBEATS, HostName, SshHost, THIS_HOST};
pub use notifiers::{Notifier, NotifierKind, Notifiers};
pub use projects::Project;
pub use teams::{Continue, Pool, Team, TeamName, UnknownTeam, pick_team};
pub use values::{Directory, parse_duration, parse_time_of_day, spell_duration};
use values::{Keep, Key, LONGEST_DURATION, Percent, Span, SpanOrNever, Switch};

/// An editor can empty the config on its way to saving it, so what belonged to an entry is kept this long.
pub const TO_COME_BACK: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub watch: Watch,
    pub recovery: Recovery,
    pub pool: Pool,
    pub attach: Attach,
    pub history: History,
    pub pull_requests: PullRequests,
    pub reactions: forges::Reactions,
    #[serde(deserialize_with = "Fleet::checked")]
    pub fleet: Fleet,
    /// Other machines, reached through the system's `ssh`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hosts: BTreeMap<HostName, SshHost>,
    /// What a repository's worktrees get, by its directory.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub projects: BTreeMap<Directory, Project>,
    /// Where pull requests are, by host. github.com needs no entry.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub forges: BTreeMap<Host, Forge>,
    /// Named launch settings: `dogwatch run NAME`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub profiles: BTreeMap<String, Profile>,
    /// Directories whose agents can be asked: `dogwatch ask NAME`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub teams: BTreeMap<TeamName, Team>,
    /// Where a person is told of what needs them.
    #[serde(skip_serializing_if = "Notifiers::is_empty")]
    pub notify: Notifiers,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    /// How long an agent has to check in after its launch.
    launch_grace: Span,
    /// How long a turn may go without progress before it is wedged.
    wedge_after: SpanOrNever,
    /// The same while one of its tools runs.
    tool_wedge_after: SpanOrNever,
    /// How long a session may be `detecting` before a person is asked.
    detect_deadline: Span,
    /// How long owed work may stand still, with nothing on it, before a person is called.
    stall_after: Span,
    /// How long a session may be idle before it is put to sleep.
    sleep_after: SpanOrNever,
    /// Whether sessions that were started outside dogwatch are looked for.
    pub discover: bool,
    /// Whether the host is kept from idle sleep while a session works.
    pub keep_awake: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Recovery {
    /// Whether dead sessions are resumed.
    resume: Switch,
    /// The same for found sessions that have not been adopted.
    resume_found: Switch,
    /// Whether dogwatch sends prompts of its own.
    #[serde(rename = "continue")]
    continue_turns: Switch,
    /// A session that died longer ago than this is left.
    window: Span,
    /// Resumes in a row before dogwatch gives up.
    max_attempts: u32,
    /// Automatic prompts in a row. A turn that succeeds refills them.
    max_continues: u32,
    /// Nudges in all, for `--until-done`.
    max_nudges: u32,
    /// A run that lasts this long refills the attempts.
    stable_after: Span,
    /// The first attempt is immediate. Then comes this pause, doubling.
    backoff: Span,
    /// At most this many automatic resumes in any one tick.
    per_tick: NonZeroU32,
    tick: Span,
    /// How long after a reset an agent that means to continue by itself is left to do so.
    limit_grace: Span,
    /// The percent of the weekly allowance that automatic prompts leave alone.
    reserve: Percent,
    /// Sessions in or under these directories are never resumed.
    exclude: Vec<Directory>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Attach {
    /// Leaves an attached session running.
    pub detach_key: Key,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// How long events, settled messages, the output of ended runs, ended found sessions and the files of
    /// removed worktrees are kept.
    pub keep: Keep,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub agent: values::Agent,
    /// Put before any arguments on the command line.
    #[serde(default)]
    pub args: Vec<String>,
    /// Whether its sessions may control all others, as with `run --orchestrator`.
    #[serde(default)]
    pub orchestrator: bool,
}

impl Default for Watch {
    fn default() -> Self {
        let policy = Policy::default();
        Self {
            launch_grace: Span(policy.launch_grace),
            wedge_after: SpanOrNever(Some(policy.wedge_after)),
            tool_wedge_after: SpanOrNever(Some(policy.tool_wedge_after)),
            detect_deadline: Span(policy.detect_deadline),
            stall_after: Span(policy.stall_after),
            sleep_after: SpanOrNever(policy.sleep_after),
            discover: true,
            keep_awake: true,
        }
    }
}

impl Default for Recovery {
    fn default() -> Self {
        let policy = Policy::default();
        Self {
            resume: policy.resume.into(),
            resume_found: policy.resume_found.into(),
            continue_turns: policy.prompt.into(),
            window: Span(policy.window),
            max_attempts: policy.max_attempts,
            max_continues: policy.max_continues,
            max_nudges: policy.max_nudges,
            stable_after: Span(policy.stable_after),
            backoff: Span(policy.backoff),
            per_tick: NonZeroU32::new(policy.per_tick).unwrap_or(NonZeroU32::MIN),
            tick: Span(policy.tick),
            limit_grace: Span(policy.limit_grace),
            reserve: Percent(policy.reserve),
            exclude: Vec::new(),
        }
    }
}

impl Default for History {
    fn default() -> Self {
        Self { keep: Keep(Duration::from_hours(24 * 90)) }
    }
}

impl Config {
    pub fn policy(&self) -> Policy {
        let (watch, recovery) = (&self.watch, &self.recovery);
        Policy {
            launch_grace: watch.launch_grace.0,
            wedge_after: watch.wedge_after.0.unwrap_or(LONGEST_DURATION),
            tool_wedge_after: watch.tool_wedge_after.0.unwrap_or(LONGEST_DURATION),
            detect_deadline: watch.detect_deadline.0,
            stall_after: watch.stall_after.0,
            sleep_after: watch.sleep_after.0,
            resume: recovery.resume.into(),
            resume_found: recovery.resume_found.into(),
            prompt: recovery.continue_turns.into(),
            window: recovery.window.0,
            max_attempts: recovery.max_attempts,
            max_continues: recovery.max_continues,
            max_nudges: recovery.max_nudges,
            stable_after: recovery.stable_after.0,
            backoff: recovery.backoff.0,
            per_tick: recovery.per_tick.get(),
            tick: recovery.tick.0,
            limit_grace: recovery.limit_grace.0,
            reserve: recovery.reserve.0,
            exclude: recovery.exclude.iter().map(Directory::resolved).collect(),
            max_processes: self.pool.max_processes,
            asks_per_minute: self.pool.asks_per_minute,
            permissions: Permissions::Ask,
            reactions: self.reactions.policy(),
        }
    }

    /// For showing: tokens, the notifiers' addresses and arguments, and keys in other arguments, are hidden.
    pub fn to_toml(&self) -> String {
        let mut shown = self.clone();
        shown.notify.hide_secrets();
        shown.forges.values_mut().for_each(Forge::hide_secrets);
        let of_profiles = shown.profiles.values_mut().map(|profile| &mut profile.args);
        for args in of_profiles.chain(shown.teams.values_mut().map(|team| &mut team.args)) {
            *args = crate::secrets::args_without_secrets(args);
        }
        for setup in shown.projects.values_mut().filter_map(|project| project.setup.as_mut()) {
            setup.0 = crate::secrets::without_own_secrets(&setup.0);
        }
        shown.to_toml_with_secrets()
    }

    /// Only for a file that nobody else can read.
    pub fn to_toml_with_secrets(&self) -> String {
        toml::to_string(self).unwrap_or_default()
    }

    pub fn schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }
}
