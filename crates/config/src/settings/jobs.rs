//! `[jobs]`.

use std::num::NonZeroU32;
use std::time::Duration;

use dogwatch_core::JobPolicy;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::Config;
use super::values::{Span, SpanOrNever};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobLimits {
    /// How many jobs of a batch may be at work at once. `--parallel` replaces it for one batch.
    parallel: NonZeroU32,
    /// How many checks may run at once on this host.
    checks: NonZeroU32,
    /// How often a failed check, a conflict or an objection goes back to the agent before the job needs you.
    max_rounds: u32,
    /// How long a check may run before it is ended and counts as failed.
    #[serde(deserialize_with = "above_zero")]
    check_timeout: Span,
    /// How long a permission request or a question of a job's agent waits for you before it is denied, or
    /// "never". It replaces `watch.deny_after`.
    deny_after: SpanOrNever,
    /// How many agents of jobs may be alive on this host, counting those that wait for you or for a limit.
    max_agents: NonZeroU32,
}

impl Default for JobLimits {
    fn default() -> Self {
        let policy = JobPolicy::default();
        let count = |count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN);
        Self {
            parallel: count(policy.parallel),
            checks: count(policy.checks),
            max_rounds: policy.max_rounds,
            check_timeout: Span(Duration::from_mins(30)),
            deny_after: SpanOrNever(Some(Duration::from_mins(10))),
            max_agents: count(policy.max_agents),
        }
    }
}

impl JobLimits {
    pub fn check_timeout(&self) -> Duration {
        self.check_timeout.0
    }

    /// `None` is never.
    pub fn deny_after(&self) -> Option<Duration> {
        self.deny_after.0
    }
}

impl Config {
    pub fn job_policy(&self) -> JobPolicy {
        JobPolicy {
            parallel: self.jobs.parallel.get(),
            checks: self.jobs.checks.get(),
            max_rounds: self.jobs.max_rounds,
            max_agents: self.jobs.max_agents.get(),
            reserve: self.recovery.reserve.0,
        }
    }
}

fn above_zero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Span, D::Error> {
    let span = Some(Span::deserialize(deserializer)?).filter(|span| !span.0.is_zero());
    span.ok_or_else(|| de::Error::custom("a check needs a time limit above 0, such as \"30m\""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse;

    #[test]
    fn the_limits_reach_the_core_and_zero_is_refused_where_nothing_would_run() {
        let text = "[jobs]\nparallel = 5\nmax_rounds = 0\ndeny_after = 'never'\n[recovery]\nreserve = 20";
        let config = parse(text, "FILE".as_ref()).unwrap();
        let expected = JobPolicy { parallel: 5, max_rounds: 0, reserve: 20, ..JobPolicy::default() };
        assert_eq!((config.job_policy(), config.jobs.deny_after()), (expected, None));
        for key in ["parallel", "checks", "max_agents", "check_timeout"] {
            let error = parse(&format!("[jobs]\n{key} = 0"), "FILE".as_ref()).unwrap_err().to_string();
            assert!(error.starts_with("FILE, line 2: ") && error.contains("above 0"), "{error}");
        }
    }
}
