//! `[pull_requests]`, `[reactions]` and `[forges]`.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::addresses::{Address, Secret, Token};
use super::values::{Directory, Span, Switch, one_of, spell_duration};

const SHORTEST_POLL: Duration = Duration::from_millis(100);
const LONGEST_POLL: Duration = Duration::from_hours(1);
const LONGEST_HOST: usize = 260;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PullRequests {
    /// Whether to look for the pull requests of pushed branches.
    pub track: bool,
    /// The pause between checks, from 100ms to 1h. It grows up to tenfold while nothing changes.
    pub poll: Poll,
    /// Bots whose comments reach the agent, such as `coderabbitai[bot]`.
    pub bots: Vec<String>,
    /// Logins that count as having write access, for when a forge won't say.
    pub writers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reactions {
    /// Whether the agent is sent failed checks.
    ci_failed: Switch,
    /// Whether the agent is sent reviews and comments.
    comments: Switch,
    /// Whether the agent is told of a conflict with the base branch.
    conflicts: Switch,
    /// Whether you are told that a pull request can be merged.
    mergeable: Switch,
    /// Whether a merge stops the session and removes its worktree.
    merged: Switch,
    /// How many messages about failed checks are sent before you are told instead.
    max_ci_failed: u32,
    /// How many messages with reviews and comments are sent before you are told instead.
    max_comments: u32,
    /// How many messages about conflicts are sent before you are told instead.
    max_conflicts: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Forge {
    /// The kind of server.
    pub kind: ForgeKind,
    /// The root URL of its API, if that isn't the usual one for the host.
    pub api: Option<Address>,
    /// A token that can read. Without one, GitHub Enterprise uses `GH_ENTERPRISE_TOKEN`,
    /// `GITHUB_ENTERPRISE_TOKEN` or `gh`. If only one Gitea or Forgejo server lacks a token, it uses
    /// `GITEA_TOKEN` or `FORGEJO_TOKEN`.
    pub token: Option<Token>,
    /// The URL of an HTTP proxy. `HTTPS_PROXY` is not used.
    pub proxy: Option<Address>,
    /// A PEM file of certificate authorities to trust, besides the system's.
    pub ca_file: Option<Directory>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value", rename_all = "lowercase")]
#[schemars(!try_from)]
pub enum ForgeKind {
    Github,
    Gitea,
    Forgejo,
}

/// The host in a remote's URL, with its port if need be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Host(pub String);

/// A duration from 100ms to an hour.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "String", !try_from)]
pub struct Poll(pub Span);

impl Default for PullRequests {
    fn default() -> Self {
        Self { track: true, poll: Poll(Span(Duration::from_secs(30))), bots: Vec::new(), writers: Vec::new() }
    }
}

impl Default for Reactions {
    fn default() -> Self {
        let usual = dogwatch_core::Reactions::default();
        Self {
            ci_failed: usual.ci_failed.into(),
            comments: usual.comments.into(),
            conflicts: usual.conflicts.into(),
            mergeable: usual.mergeable.into(),
            merged: usual.merged.into(),
            max_ci_failed: usual.max_ci_failed,
            max_comments: usual.max_comments,
            max_conflicts: usual.max_conflicts,
        }
    }
}

impl Reactions {
    pub(super) fn policy(&self) -> dogwatch_core::Reactions {
        dogwatch_core::Reactions {
            ci_failed: self.ci_failed.into(),
            comments: self.comments.into(),
            conflicts: self.conflicts.into(),
            mergeable: self.mergeable.into(),
            merged: self.merged.into(),
            max_ci_failed: self.max_ci_failed,
            max_comments: self.max_comments,
            max_conflicts: self.max_conflicts,
            has_agent: true,
        }
    }
}

impl Forge {
    pub fn of_kind(kind: ForgeKind) -> Self {
        Self { kind, api: None, token: None, proxy: None, ca_file: None }
    }

    pub(super) fn hide_secrets(&mut self) {
        let proxy = self.proxy.iter_mut().map(|proxy| &mut proxy.0);
        let with_login = self.api.iter_mut().map(|api| &mut api.0).filter(|api| api.reveal().contains('@'));
        proxy.chain(with_login).chain(self.token.iter_mut().map(|token| &mut token.0)).for_each(Secret::hide);
    }
}

impl fmt::Display for ForgeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl TryFrom<toml::Value> for ForgeKind {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        one_of(&[Self::Github, Self::Gitea, Self::Forgejo], value)
    }
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let host = text.trim().to_lowercase();
        let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_.:[]".contains(character);
        match (1..=LONGEST_HOST).contains(&host.len()) && host.chars().all(is_plain) {
            true => Ok(Self(host)),
            false => Err("name a forge by its host alone, as in [forges.\"git.example.com\"]".to_owned()),
        }
    }
}

impl TryFrom<toml::Value> for Poll {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let [least, most] = [SHORTEST_POLL, LONGEST_POLL].map(spell_duration);
        let span =
            Some(Span::try_from(value)?).filter(|span| (SHORTEST_POLL..=LONGEST_POLL).contains(&span.0));
        span.map(Self).ok_or_else(|| format!("`poll` must be from {least} to {most}"))
    }
}
