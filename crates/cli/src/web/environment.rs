//! The environment that sessions and jobs get when they are started from the page.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::client::environment::own_environment;

static CHOSEN: OnceLock<LaunchEnvironment> = OnceLock::new();

#[derive(Clone)]
pub struct LaunchEnvironment {
    pub variables: BTreeMap<String, String>,
    /// Such as "the shell that ran `dogwatch web`, at 09:14 on 2 Jan".
    pub whose: String,
    /// No other is offered.
    pub only_agent: Option<&'static str>,
}

impl LaunchEnvironment {
    /// This process's own, which it has from the shell in which a person ran that command.
    pub fn of_shell(command: &str, at: Timestamp) -> Self {
        let at = at.to_zoned_datetime(TimeZone::system()).strftime("%H:%M on %-d %b").to_string();
        let whose = format!("the shell that ran `{command}`, at {at}");
        Self { variables: own_environment(), whose, only_agent: None }
    }

    /// Only the first call counts.
    pub fn choose(self) {
        CHOSEN.get_or_init(|| self);
    }
}

pub fn for_launches() -> LaunchEnvironment {
    CHOSEN.get_or_init(|| LaunchEnvironment::of_shell("dogwatch web", Timestamp::now())).clone()
}
