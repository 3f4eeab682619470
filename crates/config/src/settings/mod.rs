//! `config.toml`. The comments on its fields are also its JSON schema's descriptions, and from
//! there the text of `docs/reference/config.md`.

mod addresses;
mod caps;
mod continued;
mod cron;
mod fallback;
mod file;
mod forges;
mod hosts;
mod jobs;
mod launch_values;
mod notifiers;
mod overrides;
mod profile_merge;
mod profiles;
mod projects;
mod quiet_hours;
mod references;
mod schedules;
mod teams;
mod values;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use dogwatch_core::{Permissions, Policy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use addresses::Address;
pub(crate) use addresses::Link;
pub use cron::Cron;
pub use file::{ConfigError, LARGEST_FILE, Loaded, decode, load, parse, read};
pub use forges::{Forge, ForgeKind, Host, PullRequests};
pub use hosts::{Fleet, HEARTBEATS, HostName, SshHost, THIS_HOST};
pub use jobs::JobLimits;
pub use launch_values::Worktree;
pub use notifiers::{Notifier, NotifierKind, Notifiers};
pub use profiles::Profile;
pub use projects::Project;
pub use schedules::{Schedule, ScheduleName};
pub use teams::{Continue, Pool, Team, TeamName, UnknownTeam, pick_team};
pub use values::{Directory, parse_duration, parse_time_of_day, spell_duration};
use values::{Keep, Key, LONGEST_DURATION, Percent, Span, SpanOrNever, Switch};

/// An editor can empty the config on its way to saving it, so what belonged to an entry is kept this long.
pub const TO_COME_BACK: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// `[watch]` says how sessions are observed, and when one counts as hung.
    pub watch: Watch,
    /// `[recovery]` says what dogwatch does by itself when an agent dies or stops.
    pub recovery: Recovery,
    /// `[jobs]` limits how many jobs work at once, and how long dogwatch tries each.
    pub jobs: JobLimits,
    /// `[pool]` limits the lanes, which are the sessions that answer for teams.
    pub pool: Pool,
    /// `[attach]` configures `dogwatch attach`.
    pub attach: Attach,
    /// `[history]` says how long the past is kept.
    pub history: History,
    /// `[pull_requests]` says how sessions' pull requests are followed.
    pub pull_requests: PullRequests,
    /// `[reactions]` says what happens when a pull request changes.
    pub reactions: forges::Reactions,
    /// `[fleet]` connects this host to others through a NATS hub. A hub beyond loopback needs `tls://`, and
    /// either `credentials` or a client certificate.
    #[serde(deserialize_with = "Fleet::checked")]
    pub fleet: Fleet,
    /// Each `[hosts.NAME]` is a machine that is reached over SSH. `dogwatch hosts add` writes one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hosts: BTreeMap<HostName, SshHost>,
    /// Each `[projects."DIRECTORY"]` prepares and checks the worktrees of the repository whose main checkout is
    /// there.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub projects: BTreeMap<Directory, Project>,
    /// Each `[forges."HOST"]` is a server with pull requests, named as in the git remote's URL. github.com
    /// needs no entry.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub forges: BTreeMap<Host, Forge>,
    /// Each `[profiles.NAME]` is started by `dogwatch run NAME`. A profile named after an agent, such as
    /// `claude`, sets that agent's defaults. Each key is the flag of that name, and a flag that is typed wins.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub profiles: BTreeMap<String, Profile>,
    /// Each `[teams.NAME]` is a directory whose agent can be asked. `dogwatch team add` writes one. The name
    /// can't be `user`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub teams: BTreeMap<TeamName, Team>,
    /// Each `[schedules.NAME]` adds a job at the times that it gives, unless its last job is still open.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub schedules: BTreeMap<ScheduleName, Schedule>,
    /// Each `[[notify]]` is a notifier, and you can have 16. URLs and tokens can have 2,048 bytes.
    #[serde(skip_serializing_if = "Notifiers::is_empty")]
    pub notify: Notifiers,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    /// How long an agent may take to become ready before it is ended and tried again.
    launch_grace: Span,
    /// How long a turn may go without progress before it is `wedged`, or "never". The default is just past
    /// the agent's own five-minute timeout.
    wedge_after: SpanOrNever,
    /// How long a tool call may go without progress, or "never".
    tool_wedge_after: SpanOrNever,
    /// How long a session may be `detecting` before it goes to the inbox.
    detect_deadline: Span,
    /// How long unfinished work may stand still before it goes to the inbox. It is five times as long while
    /// you are attached.
    stall_after: Span,
    /// How long a session may be idle or limited before it is put to sleep.
    sleep_after: SpanOrNever,
    /// How long a permission request or a question may wait with nobody attached before it is denied, or "never".
    /// The agent is then told to find another way or to mark itself blocked.
    deny_after: SpanOrNever,
    /// How many requests of a session may be denied like that. The next waits for you. The count starts again when
    /// you answer, prompt or resume the session.
    max_denials: u32,
    /// Whether to look for sessions that you started outside dogwatch.
    pub discover: bool,
    /// Whether to keep the computer from idle sleep while a session works or waits out a limit.
    pub keep_awake: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Recovery {
    /// Whether dead sessions are resumed, and hung ones restarted.
    resume: Switch,
    /// Whether found sessions are resumed without being adopted.
    resume_found: Switch,
    /// Whether dogwatch interrupts hung agents, sends automatic prompts and applies `watch.deny_after`.
    #[serde(rename = "continue")]
    continue_turns: Switch,
    /// A session that died longer ago than this is not resumed.
    window: Span,
    /// How many resumes in a row dogwatch tries before it gives up.
    max_attempts: u32,
    /// How many automatic prompts may be sent until a turn succeeds.
    max_continues: u32,
    /// How many times in all `--until-done` tells an agent to carry on.
    max_nudges: u32,
    /// A run that lasts this long resets the count of attempts.
    stable_after: Span,
    /// The pause before the second attempt. It then doubles, up to an hour.
    backoff: Span,
    /// How many sessions may be resumed automatically in one `tick`.
    per_tick: NonZeroU32,
    /// The period over which `per_tick` counts.
    tick: Span,
    /// How long after a limit's reset an agent may take to continue by itself.
    limit_grace: Span,
    /// Automatic prompts wait once only this percentage of the weekly allowance is left. Your own messages
    /// still go out.
    reserve: Percent,
    /// Sessions in or under these directories are never resumed automatically.
    exclude: Vec<Directory>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Attach {
    /// The control key that detaches, such as "ctrl-]".
    pub detach_key: Key,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// How long to keep events, finished messages, old output, ended found sessions and files from removed
    /// worktrees. Give a day or more, or "forever".
    pub keep: Keep,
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
            deny_after: SpanOrNever(policy.deny_after),
            max_denials: policy.max_denials,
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
            deny_after: watch.deny_after.0,
            max_denials: watch.max_denials,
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
            fallback: None,
        }
    }

    /// For showing: tokens, variables, the notifiers' addresses and arguments, and keys in other arguments, are hidden.
    pub fn to_toml(&self) -> String {
        let mut shown = self.clone();
        shown.notify.hide_secrets();
        shown.forges.values_mut().for_each(Forge::hide_secrets);
        shown.profiles.values_mut().for_each(Profile::hide_secrets);
        for team in shown.teams.values_mut() {
            team.args = crate::secrets::args_without_secrets(&team.args);
        }
        let of_projects = shown.projects.values_mut().flat_map(|it| [&mut it.setup, &mut it.check]);
        for command in of_projects.chain(shown.schedules.values_mut().map(|it| &mut it.check)).flatten() {
            command.0 = crate::secrets::without_own_secrets(&command.0);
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
