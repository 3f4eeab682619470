//! The environment that sessions and jobs get when they are started from the page.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use dogwatch_config::Paths;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::client::environment::own_environment;

/// The command that a person ran in the shell whose environment this process has, and when.
static SOURCE: OnceLock<(&str, Timestamp)> = OnceLock::new();

pub struct LaunchEnvironment {
    pub variables: BTreeMap<String, String>,
    /// Such as "the shell that ran `dogwatch web`, at 09:14 on 2 Jan".
    pub whose: String,
}

/// Only the first call counts.
pub fn note_source(command: &'static str, at: Timestamp) -> (&'static str, Timestamp) {
    *SOURCE.get_or_init(|| (command, at))
}

pub fn for_launches(_paths: &Paths) -> LaunchEnvironment {
    let (command, at) = note_source("dogwatch web", Timestamp::now());
    let at = at.to_zoned_datetime(TimeZone::system()).strftime("%H:%M on %-d %b").to_string();
    LaunchEnvironment {
        variables: own_environment(),
        whose: format!("the shell that ran `{command}`, at {at}"),
    }
}
