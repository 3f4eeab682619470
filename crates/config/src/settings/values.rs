//! Values that are checked as they are read, so that an error can name its line.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use dogwatch_holder::viewer::DetachKey;
use jiff::civil::Time;
use jiff::{SignedDuration, SpanRelativeTo};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::paths::expand_home;
use crate::spelling::tidy_word;

pub const LONGEST_DURATION: Duration = Duration::from_hours(24 * 3650);

/// `90s`, `5m`, `1h30m`, `2 hours`, `1.5h`, `3d`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let tidy = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    if tidy == "0" {
        return Ok(Duration::ZERO);
    }
    let signed =
        tidy.parse::<jiff::Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    match signed.ok().and_then(|signed| Duration::try_from(signed).ok()) {
        Some(duration) if duration <= LONGEST_DURATION => Ok(duration),
        Some(_) => Err(format!("{text:?} is over the limit of 3650 days")),
        None => Err(format!(
            "{text:?} is not a duration; write one like \"90s\", \"5m\", \"1h30m\" or \"2 days\""
        )),
    }
}

/// `07:00`, `7.30`, `7 am`, `noon`. A bare `11` could be morning or night, so it is refused.
pub fn parse_time_of_day(text: &str) -> Option<Time> {
    let packed = text.split_whitespace().collect::<String>().to_uppercase();
    let packed = match packed.as_str() {
        "24:00" => "00:00".to_owned(),
        _ => packed.replace("NOON", "12PM").replace("MIDNIGHT", "12AM"),
    };
    ["%H:%M", "%H.%M", "%H:%M:%S", "%I:%M%p", "%I%p"]
        .iter()
        .find_map(|form| Time::strptime(form, &packed).ok())
}

pub fn spell_duration(duration: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX)).replace(' ', "")
}

/// Any TOML value, so that a number where text belongs gets our error and not a type mismatch.
pub(super) fn text_of(value: toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

pub(super) fn one_of<T: Copy + fmt::Display>(all: &[T], value: toml::Value) -> Result<T, String> {
    let text = text_of(value);
    let word = tidy_word(&text);
    all.iter().copied().find(|known| known.to_string() == word).ok_or_else(|| {
        format!("{text:?} is not one of {}", all.iter().map(T::to_string).collect::<Vec<_>>().join(", "))
    })
}

/// A duration, such as "90s", "5m", "1h30m" or "2 hours".
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value", into = "String")]
#[schemars(with = "String", !try_from, !into)]
pub struct Span(pub Duration);

impl TryFrom<toml::Value> for Span {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        parse_duration(&text_of(value)).map(Self)
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        spell_duration(span.0)
    }
}

/// A duration, or "never".
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value", into = "String")]
#[schemars(with = "String", !try_from, !into)]
pub struct SpanOrNever(pub Option<Duration>);

impl TryFrom<toml::Value> for SpanOrNever {
    type Error = String;

    /// Zero is never too, as people expect of a timeout.
    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = text_of(value);
        if ["never", "off", "false"].contains(&text.to_lowercase().as_str()) {
            return Ok(Self(None));
        }
        let span = parse_duration(&text).map_err(|error| format!("{error}, or \"never\""))?;
        Ok(Self(Some(span).filter(|span| !span.is_zero())))
    }
}

impl From<SpanOrNever> for String {
    fn from(span: SpanOrNever) -> Self {
        span.0.map_or_else(|| "never".to_owned(), |span| Span(span).into())
    }
}

/// A duration of a day or more, or "forever".
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value", into = "String")]
#[schemars(with = "String", !try_from, !into)]
pub struct Keep(pub Duration);

impl TryFrom<toml::Value> for Keep {
    type Error = String;

    /// `3m` is minutes, and whoever meant months must not lose their history for it.
    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = text_of(value);
        if text.eq_ignore_ascii_case("forever") {
            return Ok(Self(LONGEST_DURATION));
        }
        let span = parse_duration(&text).ok().filter(|span| *span >= Duration::from_hours(24));
        span.map(Self)
            .ok_or_else(|| format!("{text:?} is not 1 to 3650 days, such as \"90d\", or \"forever\""))
    }
}

impl From<Keep> for String {
    fn from(Keep(span): Keep) -> Self {
        const A_DAY: u64 = 24 * 3600;
        if span.as_secs().is_multiple_of(A_DAY) {
            format!("{}d", span.as_secs() / A_DAY)
        } else {
            Span(span).into()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value", rename_all = "kebab-case")]
#[schemars(!try_from)]
pub enum Switch {
    Off,
    DryRun,
    On,
}

impl TryFrom<toml::Value> for Switch {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match text_of(value).to_lowercase().as_str() {
            "off" | "false" => Ok(Self::Off),
            "dry-run" | "dry_run" => Ok(Self::DryRun),
            "on" | "true" => Ok(Self::On),
            other => Err(format!("{other:?} is not one of \"off\", \"dry-run\" and \"on\"")),
        }
    }
}

impl From<dogwatch_core::Switch> for Switch {
    fn from(switch: dogwatch_core::Switch) -> Self {
        match switch {
            dogwatch_core::Switch::Off => Self::Off,
            dogwatch_core::Switch::DryRun => Self::DryRun,
            dogwatch_core::Switch::On => Self::On,
        }
    }
}

impl From<Switch> for dogwatch_core::Switch {
    fn from(switch: Switch) -> Self {
        match switch {
            Switch::Off => Self::Off,
            Switch::DryRun => Self::DryRun,
            Switch::On => Self::On,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u8")]
pub struct Percent(pub u8);

impl TryFrom<u8> for Percent {
    type Error = String;

    fn try_from(percent: u8) -> Result<Self, String> {
        if percent <= 100 { Ok(Self(percent)) } else { Err(format!("{percent} is more than 100 percent")) }
    }
}

/// An absolute path, or one that starts with `~`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Directory(PathBuf);

impl TryFrom<String> for Directory {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = PathBuf::from(text.trim());
        if expand_home(&path).is_absolute() {
            Ok(Self(path))
        } else {
            Err(format!("{text:?} must start with / or ~/"))
        }
    }
}

impl Directory {
    /// Absolute, with links resolved if it exists.
    pub fn resolved(&self) -> PathBuf {
        let path = expand_home(&self.0);
        path.canonicalize().unwrap_or(path)
    }
}

/// The name of an agent, such as "claude".
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Agent(pub String);

impl Agent {
    /// Only until the whole config has been read.
    pub(super) fn is_missing(&self) -> bool {
        self.0.is_empty()
    }
}

impl TryFrom<String> for Agent {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let name = text.trim().to_lowercase();
        let known = || dogwatch_agents::agent_names().collect::<Vec<_>>().join(", ");
        match dogwatch_agents::driver(&name) {
            Some(_) => Ok(Self(name)),
            None => Err(format!("{text:?} is not an agent; dogwatch knows {}", known())),
        }
    }
}

/// A control key, such as "ctrl-]".
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Key(pub DetachKey);

impl TryFrom<String> for Key {
    type Error = dogwatch_holder::viewer::BadDetachKey;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.0.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_type_them() {
        let cases = [
            ("90s", 90),
            ("1h30m", 5400),
            (" 2  Hours ", 7200),
            ("1.5h", 5400),
            ("1d", 86400),
            ("5\u{a0}min", 300),
            ("0", 0),
        ];
        for (text, seconds) in cases {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
        for text in ["", "5", "-5m", "soon", "1 month", "99999d"] {
            assert!(parse_duration(text).unwrap_err().contains(text), "{text}");
        }
    }
}
