//! `[profiles.NAME]`. Each key but `fallback` is a flag of `run`.

use dogwatch_api::Caps;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fallback::Fallback;
use super::launch_values::{Message, Settings, StopTime, Variables, Worktree};
use super::projects::Text;
use super::values::{Agent, Directory};
use super::{caps, file};
use crate::secrets::{HIDDEN, args_without_secrets, without_own_secrets};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The agent to start, such as "codex". A profile that is named after an agent can leave it out.
    #[serde(default, skip_serializing_if = "Agent::is_missing")]
    pub agent: Agent,
    /// The agent's arguments, which come before any on the command line.
    #[serde(default)]
    pub args: Vec<String>,
    /// Variables for the agent, such as `{ CLAUDE_CONFIG_DIR = "~/.claude-work" }`. A leading `~/` is the home
    /// folder, and nothing else is expanded. Their values are never shown.
    #[serde(default, skip_serializing_if = "Variables::is_empty")]
    pub env: Variables,
    /// Keys of `[watch]`, `[recovery]` and `[reactions]` for the session, such as `{ watch.wedge_after = "1h" }`.
    #[serde(default, skip_serializing_if = "Settings::is_empty")]
    pub set: Settings,
    /// The agent's directory.
    pub cwd: Option<Directory>,
    /// The session's name.
    pub name: Option<Text>,
    /// The SSH host that `run` starts it on. The profile goes there with it, `env` included.
    pub host: Option<Text>,
    /// The first message, in up to 512 KiB.
    pub message: Option<Message>,
    /// Whether the first message is the agent's own command, such as `/review`.
    pub command: Option<bool>,
    /// Files that `run` sends with the first message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attach: Vec<Directory>,
    /// Whether `run` returns without attaching.
    pub detach: Option<bool>,
    /// Whether the agent runs without its terminal interface.
    pub headless: Option<bool>,
    /// `true` for a worktree on a new branch, or the name of a branch.
    pub worktree: Option<Worktree>,
    /// Where a new branch starts. It implies `worktree`, unless that is `false`.
    pub base: Option<Text>,
    /// The issue to work on, in a worktree.
    pub issue: Option<std::num::NonZeroU64>,
    /// Whether the agent is told to carry on until it marks its task.
    pub until_done: Option<bool>,
    /// Whether the agent may edit, test and commit in its directory without asking.
    pub unattended: Option<bool>,
    /// Further commands that an unattended agent may run.
    #[serde(
        default,
        deserialize_with = "super::launch_values::texts",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub allow_command: Vec<String>,
    /// Whether the agent may control all other sessions.
    #[serde(default)]
    pub orchestrator: bool,
    /// Whether the agent gets dogwatch's MCP server.
    pub mcp: Option<bool>,
    /// Sessions and jobs with a higher priority go first.
    pub priority: Option<i32>,
    /// When to stop the session: the next time of day such as "7am", or a duration from its start.
    pub stop_at: Option<StopTime>,
    /// The cap on input and output tokens, such as "2M".
    #[serde(default, deserialize_with = "caps::tokens", serialize_with = "caps::spell")]
    pub max_tokens: Option<u64>,
    /// The cap on reported cost, in US dollars.
    #[serde(default, deserialize_with = "caps::dollars", serialize_with = "caps::spell")]
    pub max_cost: Option<f64>,
    /// The cap on the memory of the agent and its tools, such as "4G".
    #[serde(default, deserialize_with = "caps::bytes", serialize_with = "caps::spell")]
    pub max_memory: Option<u64>,
    /// What [goes on with the work](../recipes/handoff.md#fall-back-at-a-limit) when a limit's reset is far off, such
    /// as `{ after = "1h", model = "sonnet", to = "codex" }`. It gets no more permissions than the session had.
    pub fallback: Option<Fallback>,
}

impl Profile {
    /// Every key that a profile can have.
    pub fn keys() -> Vec<String> {
        let schema = schemars::schema_for!(Self);
        let keys = schema.get("properties").and_then(|keys| keys.as_object());
        keys.into_iter().flat_map(|keys| keys.keys().cloned()).collect()
    }

    /// The keys that it sets, besides `agent`.
    pub fn keys_set(&self) -> Vec<String> {
        let [own, usual] = [self, &Self::default()].map(|it| toml::Table::try_from(it).unwrap_or_default());
        let set = own.into_iter().filter(|(key, value)| key != "agent" && usual.get(key) != Some(value));
        set.map(|(key, _)| key).collect()
    }

    /// `unset` holds keys, or single entries such as `env.NAME`.
    pub fn without(&self, unset: &[String]) -> Result<Self, String> {
        if unset.is_empty() {
            return Ok(self.clone());
        }
        let mut table = toml::Table::try_from(self).map_err(|error| error.to_string())?;
        let mut known = Self::keys();
        known.retain(|key| key != "agent");
        for typed in unset {
            match (typed.trim().split_once('.'), crate::spelling::tidy_word(typed)) {
                (Some((key @ ("env" | "set"), entry)), _) => {
                    _ = table.get_mut(key).and_then(|entries| entries.as_table_mut()?.remove(entry));
                }
                (_, key) if known.contains(&key) => _ = table.remove(&key),
                _ => {
                    let hint = file::hint_for(typed, &Vec::from_iter(known.iter().map(String::as_str)));
                    return Err(format!("can't unset `{typed}`; {hint}"));
                }
            }
        }
        table.try_into().map_err(|error: toml::de::Error| error.message().to_owned())
    }

    /// For the host that it names, where [`Self::from_toml`] reads it.
    pub fn to_toml_with_secrets(&self) -> String {
        toml::to_string(self).unwrap_or_default()
    }

    pub fn from_toml(text: &str) -> Result<Self, String> {
        toml::from_str(text)
            .map_err(|error| format!("can't read the profile: {}", file::reworded(error.message())))
    }

    /// A cap of "none" is left out.
    pub fn caps(&self) -> Caps {
        Caps {
            max_tokens: self.max_tokens.filter(|&cap| cap > 0),
            max_cost_usd: self.max_cost.filter(|&cap| cap > 0.0),
            max_memory: self.max_memory.filter(|&cap| cap > 0),
        }
    }

    pub fn has_limits(&self) -> bool {
        self.stop_at.is_some() || self.caps() != Caps::default()
    }

    pub(super) fn hide_secrets(&mut self) {
        self.args = args_without_secrets(&self.args);
        self.env.0.values_mut().for_each(|value| HIDDEN.clone_into(value));
        for text in self.allow_command.iter_mut().chain(self.message.as_mut().map(|message| &mut message.0)) {
            *text = without_own_secrets(text);
        }
    }
}
