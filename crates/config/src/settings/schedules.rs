//! `[schedules.NAME]`.

use std::borrow::Borrow;

use dogwatch_api::{Caps, NewJob, NewJobs};
use dogwatch_core::check_name;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::caps;
use super::cron::Cron;
use super::projects::Text;
use super::values::{Directory, text_of};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// Minute, hour, day of the month, month and day of the week, in local time, such as "0 2 * * mon". Or
    /// "@hourly", "@daily", "@weekly" or "@monthly".
    pub cron: Cron,
    /// A directory in the repository. The job starts from the commit that is checked out there.
    pub project: Directory,
    /// What the agent is to do, in up to 4 KiB.
    pub text: Text,
    /// An agent or a profile, or a list of them in the order of preference. The default is `claude`.
    #[serde(default, deserialize_with = "names")]
    agent: Vec<String>,
    /// Replaces the project's `check`.
    pub check: Option<Text>,
    /// The agent or profile that reviews the job.
    review: Option<Text>,
    /// The batch that the job joins. The default is one with the schedule's name.
    batch: Option<ScheduleName>,
    /// Jobs with a higher priority start first. The default is the profile's, or 0.
    priority: Option<i32>,
    /// Whether the agent runs without its terminal interface.
    #[serde(default)]
    headless: bool,
    /// Each job's cap on input and output tokens, such as "2M".
    #[serde(default, deserialize_with = "caps::tokens", serialize_with = "caps::spell")]
    max_tokens: Option<u64>,
    /// Each job's cap on reported cost, in US dollars.
    #[serde(default, deserialize_with = "caps::dollars", serialize_with = "caps::spell")]
    max_cost: Option<f64>,
    /// The cap on the memory of each job's agent and its tools, such as "4G".
    #[serde(default, deserialize_with = "caps::bytes", serialize_with = "caps::spell")]
    max_memory: Option<u64>,
}

/// A name that jobs and batches can have too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct ScheduleName(pub String);

impl Schedule {
    /// The request for its job, but for the environment and the job's `source`.
    pub fn new_jobs(&self, name: &str) -> NewJobs {
        NewJobs {
            jobs: vec![NewJob { text: self.text.0.clone(), ..NewJob::default() }],
            cwd: self.project.resolved(),
            agents: self.agent.clone(),
            headless: self.headless,
            check: self.check.clone().map(|check| check.0),
            review: self.review.clone().map(|review| review.0),
            batch: Some(self.batch.as_ref().map_or(name, |batch| &batch.0).to_owned()),
            priority: self.priority,
            caps: Caps {
                max_tokens: self.max_tokens,
                max_cost_usd: self.max_cost,
                max_memory: self.max_memory,
            },
            ..NewJobs::default()
        }
    }
}

impl TryFrom<String> for ScheduleName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        check_name(&name).map_err(|bad| bad.to_string())?;
        Ok(Self(name))
    }
}

impl Borrow<str> for ScheduleName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// A list, or one text with commas, as `--agent` takes it.
fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let names: Vec<String> = match toml::Value::deserialize(deserializer)? {
        toml::Value::Array(listed) => listed.into_iter().map(text_of).collect(),
        one => text_of(one).split(',').map(|name| name.trim().to_owned()).collect(),
    };
    match names.iter().any(String::is_empty) {
        true => Err(de::Error::custom("name an agent or a profile, or leave the key out")),
        false => Ok(names),
    }
}

#[cfg(test)]
mod tests {
    use crate::parse;

    const PLAIN: &str = "[schedules.deps]\ncron = '0 2 * * mon'\nproject = '/code/api'\ntext = 'update'\n";

    #[test]
    fn a_schedule_becomes_a_request_and_can_be_written_back() {
        let text = format!(
            "{PLAIN}agent = 'claude, codex'\nmax_tokens = '2M'\nmax_cost = 0.5\nmax_memory = 'none'\ncheck = 'make'"
        );
        let config = parse(&text, "FILE".as_ref()).unwrap();
        let new = config.schedules["deps"].new_jobs("deps");
        assert_eq!(new.agents, ["claude", "codex"]);
        assert_eq!((new.batch.as_deref(), new.check.as_deref()), (Some("deps"), Some("make")));
        let caps = (new.caps.max_tokens, new.caps.max_cost_usd, new.caps.max_memory);
        assert_eq!(caps, (Some(2_000_000), Some(0.5), Some(0)));
        assert_eq!(parse(&config.to_toml(), "FILE".as_ref()), Ok(config));
    }

    #[test]
    fn an_error_names_its_line() {
        let cases = [
            (PLAIN.replace("0 2", "2"), "line 2: \"2 * * mon\" doesn't have five fields"),
            (PLAIN.replace("/code", "code"), "line 3: \"code/api\" must start with / or ~/"),
            (PLAIN.replace("text = 'update'", ""), "line 1: missing key `text`"),
            (PLAIN.replace("deps", "'my deps'"), "line 1: \"my deps\""),
            (format!("{PLAIN}max_tokens = 'lots'"), "line 5: it is not a number of tokens"),
            (format!("{PLAIN}agent = ''"), "line 5: name an agent"),
        ];
        for (text, expected) in cases {
            let error = parse(&text, "FILE".as_ref()).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
