//! Settings for one session, as `--set watch.wedge_after=1h` gives them.

use std::collections::BTreeMap;

use dogwatch_core::{Policy, Session};
use toml::{Table, Value};

use super::Config;
use super::file::reworded;
use crate::spelling::nearest_key;

const SECTIONS: [&str; 3] = ["watch", "recovery", "reactions"];
const FOR_THE_WHOLE_HOST: &[&str] =
    &["watch.discover", "watch.keep_awake", "recovery.resume_found", "recovery.per_tick", "recovery.tick"];
const LONGEST_VALUE: usize = 4096;

impl Config {
    pub fn with(&self, settings: &BTreeMap<String, String>) -> Result<Self, String> {
        if settings.is_empty() {
            return Ok(self.clone());
        }
        // A table that can't be read back doesn't say which key is at fault.
        let fault_of =
            |(key, text)| Some(format!("can't set {key}: {}", self.with_all([(key, text)]).err()?));
        self.with_all(settings).map_err(|cause| settings.iter().find_map(fault_of).unwrap_or(cause))
    }

    /// The settings were checked when they were given.
    pub fn policy_of(&self, session: &Session) -> Policy {
        let settings = &session.options.settings;
        let own = if settings.is_empty() { None } else { self.with_all(settings).ok() };
        let mut policy = own.as_ref().unwrap_or(self).policy();
        policy.reactions.has_agent = !dogwatch_agents::is_plain(&session.spec.agent);
        policy.fallback = session.options.profile.as_ref().and_then(|profile| self.fallback_of(profile));
        if session.options.job.is_some() {
            policy.deny_after = self.jobs.deny_after();
        }
        match &session.lane {
            Some(lane) => self.for_lane_to(&lane.pair.to, policy),
            None => policy,
        }
    }

    fn with_all<'a>(
        &self,
        settings: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> Result<Self, String> {
        let mut table = Table::try_from(self).map_err(|error| error.to_string())?;
        settings.into_iter().try_for_each(|(key, text)| set(&mut table, key, text))?;
        table.try_into().map_err(|error: toml::de::Error| reworded(error.message()))
    }
}

fn set(table: &mut Table, key: &str, text: &str) -> Result<(), String> {
    if FOR_THE_WHOLE_HOST.contains(&key)
        || ["jobs.", "pool.", "attach.", "history.", "pull_requests.", "fleet."]
            .iter()
            .any(|section| key.starts_with(section))
    {
        return Err("it applies to all sessions together, so it belongs in config.toml".to_owned());
    }
    if text.len() > LONGEST_VALUE {
        return Err(format!("its value is over the limit of {LONGEST_VALUE} bytes"));
    }
    let place = key.split_once('.').filter(|(section, _)| SECTIONS.contains(section));
    match place.and_then(|(section, name)| table.get_mut(section)?.get_mut(name)) {
        Some(slot) => *slot = value_like(slot, text.trim()),
        None => return Err(unknown(key, table)),
    }
    Ok(())
}

/// A shell has eaten the quotes, and one directory stands for a list of one.
fn value_like(old: &Value, text: &str) -> Value {
    match (text.parse::<Value>(), old.is_array()) {
        (Ok(list @ Value::Array(_)), _) | (Ok(list), false) => list,
        (_, true) => vec![text].into(),
        (Err(_), false) => text.into(),
    }
}

fn unknown(typed: &str, table: &Table) -> String {
    let keys_of = |section: &'static str| {
        let names = table.get(section).and_then(Value::as_table).into_iter().flat_map(Table::keys);
        names.map(move |name| format!("{section}.{name}"))
    };
    let mut known: Vec<String> = SECTIONS.into_iter().flat_map(keys_of).collect();
    let name = typed.rsplit('.').next().unwrap_or(typed);
    let near = nearest_key(name, known.iter().filter_map(|key| key.rsplit('.').next()));
    match near.and_then(|near| known.iter().find(|key| key.ends_with(&format!(".{near}")))) {
        Some(key) => format!("there is no such key; did you mean {key}?"),
        None => {
            let section = SECTIONS.into_iter().find(|&section| typed.split('.').next() == Some(section));
            known.retain(|key| {
                key.starts_with(section.unwrap_or("")) && !FOR_THE_WHOLE_HOST.contains(&&**key)
            });
            format!("there is no such key; the keys are {}", known.join(", "))
        }
    }
}
