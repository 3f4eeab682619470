//! The times of a schedule, as crontab(5) writes them.

use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::text_of;

const LONGEST: usize = 256;

/// Minute, hour, day of the month, month and day of the week, such as "0 2 * * mon".
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value", into = "String")]
#[schemars(with = "String", !try_from, !into)]
pub struct Cron {
    text: String,
    times: Box<croner::Cron>,
}

impl Cron {
    /// Its first time after `after`. As in cron, a fixed time that the clocks skip comes right after the gap,
    /// and one that they repeat comes once.
    pub fn next(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let start = Timestamp::from_second(after.as_second()).ok()?.to_zoned_datetime(zone.clone());
        Some(self.times.find_next_occurrence(&start, false).ok()?.timestamp())
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl PartialEq for Cron {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl TryFrom<toml::Value> for Cron {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        const FORM: &str = "write minute, hour, day, month and weekday, such as \"0 2 * * mon\"";
        let text = text_of(value).split_whitespace().collect::<Vec<_>>().join(" ");
        if text.len() > LONGEST {
            return Err(format!("it is over the limit of {LONGEST} bytes; {FORM}"));
        }
        if !text.starts_with('@') && text.split(' ').count() != 5 {
            return Err(format!("{text:?} doesn't have five fields; {FORM}"));
        }
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .fixed_time_rule(FixedTimeRule::NoWildcard)
            .build();
        let times = parser.parse(&text).map_err(|cause| {
            format!("{text:?} is not a cron expression ({}); {FORM}", cause.to_string().trim_end_matches('.'))
        })?;
        let cron = Self { text, times: Box::new(times) };
        match cron.next(Timestamp::UNIX_EPOCH, &TimeZone::UTC) {
            Some(_) => Ok(cron),
            None => Err(format!("{:?} names a day that never comes", cron.text)),
        }
    }
}

impl From<Cron> for String {
    fn from(cron: Cron) -> Self {
        cron.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cron(text: &str) -> Result<Cron, String> {
        Cron::try_from(toml::Value::from(text))
    }

    #[test]
    fn times_follow_the_local_clock_when_it_changes() {
        let zone = TimeZone::get("Europe/Berlin").unwrap();
        let cases = [
            ("0 2 * * mon", "2027-01-01T12:00:00.5Z", ["2027-01-04T01:00:00Z", "2027-01-11T01:00:00Z"]),
            (" 0\t2 * *  MON ", "2027-01-04T01:00:00Z", ["2027-01-11T01:00:00Z", "2027-01-18T01:00:00Z"]),
            ("0 2 * * 7", "2027-01-03T00:59:59.9Z", ["2027-01-03T01:00:00Z", "2027-01-10T01:00:00Z"]),
            ("@daily", "2027-01-01T12:00:00Z", ["2027-01-01T23:00:00Z", "2027-01-02T23:00:00Z"]),
            // 02:30 doesn't come on 28 March, and comes twice on 31 October.
            ("30 2 * * *", "2027-03-27T12:00:00Z", ["2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"]),
            ("30 2 * * *", "2027-10-30T12:00:00Z", ["2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"]),
            ("30 2,14 * * *", "2027-10-30T13:00:00Z", ["2027-10-31T00:30:00Z", "2027-10-31T13:30:00Z"]),
            ("30 * * * *", "2027-10-31T00:00:00Z", ["2027-10-31T00:30:00Z", "2027-10-31T01:30:00Z"]),
        ];
        for (text, after, expected) in cases {
            let cron = cron(text).unwrap();
            let first = cron.next(after.parse().unwrap(), &zone).unwrap();
            let second = cron.next(first, &zone).unwrap();
            assert_eq!([first, second].map(|at| at.to_string()), expected, "{text} after {after}");
        }
    }

    #[test]
    fn a_bad_expression_is_refused_with_its_cause() {
        let cases = [
            ("", "five fields"),
            ("0 0 2 * * mon", "five fields"),
            ("0 25 * * *", "not a cron expression"),
            ("0 2 * * someday", "not a cron expression"),
            ("@reboot", "not a cron expression"),
            ("0 2 30 feb *", "never comes"),
        ];
        for (text, cause) in cases {
            let error = cron(text).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
