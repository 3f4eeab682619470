//! Reading the values that arguments take.

use std::time::Duration;

use jiff::Timestamp;

/// A session's name or a message's id. An unset shell variable makes an empty one.
#[derive(Clone)]
pub struct Name(String);

impl std::str::FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Some(text.trim())
            .filter(|text| !text.is_empty())
            .map(|text| Self(text.to_owned()))
            .ok_or("it is empty")
    }
}

impl std::ops::Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A bare number is seconds, as for `timeout` and `sleep`.
pub fn duration(text: &str) -> Result<Duration, String> {
    let unit = if text.trim().parse::<f64>().is_ok_and(f64::is_finite) { "s" } else { "" };
    dogwatch_config::parse_duration(&format!("{}{unit}", text.trim()))
}

pub fn moment(text: &str) -> Result<Timestamp, String> {
    dogwatch_config::moment::parse(text, Timestamp::now(), &jiff::tz::TimeZone::system())
}

pub fn past_moment(text: &str) -> Result<Timestamp, String> {
    dogwatch_config::moment::parse_past(text, Timestamp::now(), &jiff::tz::TimeZone::system())
}

pub fn variable(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => Ok((name.trim().to_owned(), value.to_owned())),
        _ => Err("write it as NAME=VALUE".to_owned()),
    }
}
