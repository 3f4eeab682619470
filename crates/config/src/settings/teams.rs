//! `[pool]` and `[teams.NAME]`.

use std::borrow::Borrow;
use std::fmt;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dogwatch_agents::Driver;
use dogwatch_api as api;
use dogwatch_core::{Mode, Policy, Session, check_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::projects::Text;
use super::values::{Directory, SpanOrNever, one_of, text_of};
use super::{Config, Profile};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pool {
    /// How many lanes may run at once.
    pub max_processes: u32,
    /// How long a lane may be idle before it is put to sleep, or "never".
    idle_timeout: SpanOrNever,
    /// How often one caller may ask one team.
    pub asks_per_minute: NonZeroU32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Team {
    /// The directory in which the team's agent works.
    pub path: Directory,
    /// The agent that answers, or a profile that isn't named after one. It can't be `command`.
    #[serde(default = "Team::usual_agent")]
    pub agent: Text,
    /// The profile that `agent` names, or else an empty one.
    #[serde(skip)]
    pub profile: Profile,
    /// What other agents are told about the team.
    #[serde(default)]
    pub description: String,
    /// The agent's arguments. A change applies from the next ask.
    #[serde(default)]
    pub args: Vec<String>,
    /// How permission requests are answered. `ask` puts them in your inbox.
    #[serde(default)]
    permissions: Permissions,
    /// Whether the agent may control all other sessions.
    #[serde(default)]
    orchestrator: bool,
    /// Replaces `pool.idle_timeout` for this team.
    idle_timeout: Option<SpanOrNever>,
    /// Lets the first lane take over a conversation of the directory. Give `true` for the only one, or its
    /// id.
    #[serde(default, rename = "continue")]
    pub continues: Continue,
}

/// A name that lanes' keys can be made of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct TeamName(pub String);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value", rename_all = "lowercase")]
#[schemars(!try_from)]
enum Permissions {
    #[default]
    Ask,
    Allow,
    Deny,
}

/// Whether its first lane takes over a conversation of the directory: the only one, or the one with this id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value", into = "WrittenContinue")]
#[schemars(with = "WrittenContinue", !try_from, !into)]
pub enum Continue {
    #[default]
    Never,
    TheOnlyOne,
    Named(String),
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum WrittenContinue {
    Switch(bool),
    Id(String),
}

impl Default for Pool {
    fn default() -> Self {
        let Policy { max_processes, asks_per_minute, .. } = Policy::default();
        Self { max_processes, idle_timeout: SpanOrNever(Some(Duration::from_hours(1))), asks_per_minute }
    }
}

impl Team {
    pub fn agent_name(&self) -> &str {
        if self.profile.agent.is_missing() { &self.agent.0 } else { &self.profile.agent.0 }
    }

    /// After its profile's.
    pub fn all_args(&self) -> Vec<String> {
        [&self.profile.args[..], &self.args].concat()
    }

    /// Fails if no lane could be made of it.
    pub fn driver(&self) -> Result<&'static dyn Driver, String> {
        let name = self.agent_name();
        let driver = dogwatch_agents::driver(name).ok_or_else(|| format!("{name} is not an agent"))?;
        if driver.capabilities(Mode::Headless).is_plain {
            return Err(format!("a plain program, as {name} runs, gives no replies"));
        }
        if self.continues != Continue::Never && driver.finder().is_none() {
            return Err(format!("dogwatch can't find the conversations of {name}, so it can't continue one"));
        }
        Ok(driver)
    }

    fn usual_agent() -> Text {
        Text(dogwatch_agents::agent_names().next().unwrap_or_default().to_owned())
    }
}

impl TryFrom<String> for TeamName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        check_name(&name).map_err(|bad| bad.to_string())?;
        match name.eq_ignore_ascii_case(api::USER) {
            true => Err(format!("{name:?} can't be a team, since it stands for a person who asks")),
            false => Ok(Self(name)),
        }
    }
}

impl Borrow<str> for TeamName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl TryFrom<toml::Value> for Permissions {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        one_of(&[Self::Ask, Self::Allow, Self::Deny], value)
    }
}

impl fmt::Display for Permissions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ask => "ask",
            Self::Allow => "allow",
            Self::Deny => "deny",
        })
    }
}

impl From<Continue> for WrittenContinue {
    fn from(continues: Continue) -> Self {
        match continues {
            Continue::Never => Self::Switch(false),
            Continue::TheOnlyOne => Self::Switch(true),
            Continue::Named(id) => Self::Id(id),
        }
    }
}

impl TryFrom<toml::Value> for Continue {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let is_text = value.is_str();
        let text = text_of(value).to_lowercase();
        match text.parse() {
            Ok(false) => Ok(Self::Never),
            Ok(true) => Ok(Self::TheOnlyOne),
            Err(_) if is_text && !text.is_empty() => Ok(Self::Named(text)),
            Err(_) => Err(format!("{text:?} is not true, false or the id of a conversation")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("there is no team named {name:?}; {hint}")]
pub struct UnknownTeam {
    name: String,
    hint: String,
}

impl UnknownTeam {
    fn new<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        let hint = match known.collect::<Vec<_>>().join(", ") {
            known if known.is_empty() => "there are none yet, and `dogwatch team add` adds one".to_owned(),
            known => format!("the teams are {known}"),
        };
        Self { name: name.to_owned(), hint }
    }
}

/// Forgives the case of a name that fits only one team.
pub fn pick_team<'a>(
    typed: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Result<&'a str, UnknownTeam> {
    let typed = typed.trim();
    let alike: Vec<&str> = known.clone().filter(|name| name.eq_ignore_ascii_case(typed)).collect();
    let found = alike.iter().find(|name| **name == typed || alike.len() == 1);
    found.copied().ok_or_else(|| UnknownTeam::new(typed, known))
}

impl Config {
    pub fn team(&self, typed: &str) -> Result<(&str, &Team), UnknownTeam> {
        let name = pick_team(typed, self.teams.keys().map(|name| name.0.as_str()))?;
        Ok((name, &self.teams[name]))
    }

    /// Those whose directory is the nearest at or above this one.
    pub fn teams_at(&self, cwd: &Path) -> Vec<(&str, &Team)> {
        let paths: Vec<PathBuf> = self.teams.values().map(|team| team.path.resolved()).collect();
        let nearest = paths.iter().filter(|path| cwd.starts_with(path)).max();
        let teams = self.teams.iter().zip(&paths).filter(|(_, path)| Some(*path) == nearest);
        teams.map(|((name, team), _)| (name.0.as_str(), team)).collect()
    }

    pub fn team_views(&self) -> Vec<api::Team> {
        let view = |(name, team): (&TeamName, &Team)| api::Team {
            name: name.0.clone(),
            path: team.path.resolved(),
            agent: team.agent_name().to_owned(),
            description: team.description.clone(),
            permissions: match team.permissions {
                Permissions::Ask => api::Permissions::Ask,
                Permissions::Allow => api::Permissions::Allow,
                Permissions::Deny => api::Permissions::Deny,
            },
            idle_timeout: team.idle_timeout.unwrap_or(self.pool.idle_timeout).into(),
        };
        self.teams.iter().map(view).collect()
    }

    pub fn is_orchestrator(&self, session: &Session) -> bool {
        let team = session.lane.as_ref().and_then(|lane| self.teams.get(lane.pair.to.as_str()));
        session.options.is_orchestrator || team.is_some_and(|team| team.orchestrator)
    }

    /// A lane can outlast its team.
    pub(super) fn for_lane_to(&self, team: &str, policy: Policy) -> Policy {
        let team = self.teams.get(team);
        let permissions = match team.map(|team| team.permissions).unwrap_or_default() {
            Permissions::Ask => dogwatch_core::Permissions::Ask,
            Permissions::Allow => dogwatch_core::Permissions::Allow,
            Permissions::Deny => dogwatch_core::Permissions::Deny,
        };
        let sleep_after = team.and_then(|team| team.idle_timeout).unwrap_or(self.pool.idle_timeout).0;
        Policy { permissions, sleep_after, ..policy }
    }
}
