//! The values of a profile's keys, checked as they are read.

use std::collections::BTreeMap;
use std::path::Path;

use dogwatch_core::check_text;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use toml::Value;

use super::projects::Text;
use super::values::text_of;
use crate::{expand_home, moment};

/// A table of variables. No error quotes a value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "BTreeMap<String, String>", !try_from)]
pub struct Variables(pub BTreeMap<String, String>);

/// Keys of the config, such as `watch.wedge_after`, with their values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "BTreeMap<String, serde_json::Value>", !try_from)]
pub struct Settings(pub BTreeMap<String, String>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Message(pub String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value", untagged)]
#[schemars(!try_from)]
pub enum Worktree {
    Switch(bool),
    Branch(String),
}

/// A time such as "7am" or "2027-01-31 07:00", or a duration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "String", !try_from)]
pub struct StopTime(String);

impl Variables {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// With a leading `~/` as a shell would have read it.
    pub fn expanded(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().map(|(name, value)| match value.starts_with("~/") {
            true => (name.clone(), expand_home(Path::new(value)).display().to_string()),
            false => (name.clone(), value.clone()),
        })
    }
}

impl Settings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl StopTime {
    pub fn next(&self) -> Result<Timestamp, String> {
        moment::parse(&self.0, Timestamp::now(), &TimeZone::system())
            .map_err(|why| format!("the profile's `stop_at` is {:?}, and {why}", self.0))
    }
}

impl TryFrom<Value> for Variables {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let variable = |(name, value): (String, Value)| {
            if name.is_empty() || name.contains(['=', '\0']) {
                return Err("a variable's name can't be empty, or hold `=`".to_owned());
            }
            match value {
                Value::String(text) if !text.contains('\0') => Ok((name, text)),
                Value::Integer(_) | Value::Boolean(_) => Ok((name, value.to_string())),
                _ => Err(format!("write the value of {name} as text in quotes, without a NUL byte")),
            }
        };
        let entries = entries(value).ok_or("write it as a table, such as env = { NAME = \"value\" }")?;
        entries.into_iter().map(variable).collect::<Result<_, _>>().map(Self)
    }
}

impl TryFrom<Value> for Settings {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let entries =
            entries(value).ok_or("write it as a table, such as set = { watch.wedge_after = \"1h\" }")?;
        let dotted = entries.into_iter().flat_map(|(key, value)| match value {
            Value::Table(section) => {
                section.into_iter().map(|(name, it)| (format!("{key}.{name}"), it)).collect()
            }
            value => vec![(key, value)],
        });
        Ok(Self(dotted.map(|(key, value)| (key, text_of(value))).collect()))
    }
}

impl TryFrom<String> for Message {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        check_text(&text).map_err(|bad| bad.to_string())?;
        Ok(Self(text))
    }
}

impl TryFrom<Value> for Worktree {
    type Error = String;

    /// Nobody who writes "true" means a branch of that name.
    fn try_from(value: Value) -> Result<Self, String> {
        let is_text = value.is_str();
        let text = text_of(value);
        match text.to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Self::Switch(true)),
            "false" | "no" | "off" => Ok(Self::Switch(false)),
            _ if is_text => Text::try_from(text).map(|branch| Self::Branch(branch.0)),
            _ => Err(format!("{text} is not true, false or a branch's name in quotes")),
        }
    }
}

impl TryFrom<Value> for StopTime {
    type Error = String;

    /// A date that has passed fails only its launch, or the config would break by itself.
    fn try_from(value: Value) -> Result<Self, String> {
        let text = text_of(value);
        moment::parse(&text, Timestamp::UNIX_EPOCH, &TimeZone::UTC).map(|_| Self(text))
    }
}

/// A list, or one text for a list of one.
pub fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let text = |value| match value {
        Value::String(text) => Text::try_from(text).map(|text| text.0),
        _ => Err("write a list of texts in quotes".to_owned()),
    };
    let listed = one_or_more(Value::deserialize(deserializer)?);
    listed.into_iter().map(text).collect::<Result<_, _>>().map_err(de::Error::custom)
}

/// A table, or `NAME=VALUE` texts as the flag takes them.
fn entries(value: Value) -> Option<Vec<(String, Value)>> {
    let entry = |text: Value| {
        let (name, value) = text.as_str()?.split_once('=')?;
        Some((name.trim().to_owned(), value.into()))
    };
    match value {
        Value::Table(table) => Some(table.into_iter().collect()),
        other => one_or_more(other).into_iter().map(entry).collect(),
    }
}

fn one_or_more(value: Value) -> Vec<Value> {
    if let Value::Array(listed) = value { listed } else { vec![value] }
}
