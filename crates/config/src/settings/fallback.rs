//! A profile's `fallback`.

use std::time::Duration;

use dogwatch_core::{Fallback as Way, FallbackPolicy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Config;
use super::values::Span;
use crate::spelling::nearest;

const LONGEST_MODEL: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, such as fallback.to = \"codex\"")]
pub struct Fallback {
    /// It is taken when the limit's reset is further off than this. If the limit names no reset, it is taken once
    /// the limit has lasted this long.
    #[serde(default = "an_hour")]
    after: Span,
    /// Another model of the same agent and account, in which the conversation goes on. It is tried first, unless the
    /// limit is the whole account's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    /// An agent or a profile of another vendor, to which the work is handed off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    to: Option<String>,
}

fn an_hour() -> Span {
    Span(Duration::from_hours(1))
}

impl Config {
    pub(super) fn fallback_of(&self, profile: &str) -> Option<FallbackPolicy> {
        let Fallback { after, model, to } = self.profiles.get(profile)?.fallback.clone()?;
        let ways = model.map(Way::Model).into_iter().chain(to.map(Way::Agent)).collect();
        Some(FallbackPolicy { after: after.0, ways })
    }

    /// For a profile of `agent`. The error follows "its fallback".
    pub(super) fn check_fallback(
        &self,
        agent: &str,
        Fallback { model, to, .. }: &Fallback,
    ) -> Result<(), String> {
        let is_a_name = |model: &str| {
            (1..=LONGEST_MODEL).contains(&model.len())
                && !model.contains(|it: char| it.is_whitespace() || it.is_control())
        };
        let takes_model = dogwatch_agents::driver(agent).is_some_and(|it| it.without_model(&[]).is_some());
        if model.as_deref().is_some_and(|model| !is_a_name(model)) {
            return Err(format!("needs a `model` of one word, with up to {LONGEST_MODEL} bytes"));
        } else if model.is_some() && !takes_model {
            return Err(format!("has a `model`, and dogwatch can't change that of {agent}"));
        }
        let Some(to) = to else {
            return model.as_ref().map(drop).ok_or_else(|| "needs `model`, `to` or both".to_owned());
        };
        let target = self.profiles.get(to).map_or(to.as_str(), |profile| &profile.agent.0);
        if dogwatch_agents::driver(target).is_none() {
            let known = Vec::from_iter(
                self.profiles.keys().cloned().chain(dogwatch_agents::agent_names().map(str::to_owned)),
            );
            let hint =
                nearest(to, known.iter().map(String::as_str)).map(|near| format!("; did you mean {near}?"));
            Err(format!("goes to {to:?}, which is no agent or profile{}", hint.unwrap_or_default()))
        } else if target == agent {
            Err(format!(
                "stays with {agent}, and no fallback moves between one vendor's accounts; to change the model, give \
                 `model` in place of `to`"
            ))
        } else if dogwatch_agents::is_plain(target) || dogwatch_agents::is_plain(agent) {
            Err("needs an agent at both ends, and `command` is a plain program".to_owned())
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(fallback: &str) -> Result<Config, String> {
        let text = format!(
            "[profiles.work]\nagent = 'claude'\nfallback = {{ {fallback} }}\n\
             [profiles.home]\nagent = 'claude'\nargs = ['--settings', 'other-key.json']"
        );
        crate::parse(&text, "config.toml".as_ref()).map_err(|error| error.cause)
    }

    #[test]
    fn a_model_is_tried_before_another_agent() {
        let config = parse("to = 'codex', model = 'sonnet'").unwrap();
        let ways = vec![Way::Model("sonnet".into()), Way::Agent("codex".into())];
        assert_eq!(config.fallback_of("work"), Some(FallbackPolicy { after: an_hour().0, ways }));
        assert_eq!(config.fallback_of("home"), None);
        assert_eq!(crate::parse(&config.to_toml(), "copy".as_ref()), Ok(config));
    }

    #[test]
    fn what_could_never_be_taken_is_refused() {
        for (fallback, complaint) in [
            ("to = 'home'", "between one vendor's accounts"),
            ("to = 'claude'", "between one vendor's accounts"),
            ("to = 'codx'", "did you mean codex?"),
            ("to = 'command'", "plain program"),
            ("after = '1h'", "needs `model`, `to` or both"),
            ("model = 'a --yolo'", "one word"),
        ] {
            let error = parse(fallback).unwrap_err();
            assert!(error.starts_with("its fallback ") && error.contains(complaint), "{error}");
        }
    }
}
