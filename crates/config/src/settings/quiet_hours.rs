//! A span of each day, by the local clock.

use jiff::civil::Time;
use jiff::{Timestamp, ZonedDateTime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{parse_time_of_day, text_of};

/// Two local times, such as "23:00-07:00".
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value", into = "String")]
#[schemars(with = "String", !try_from, !into)]
pub struct QuietHours {
    from: Time,
    to: Time,
}

impl QuietHours {
    /// When they end, if they are on.
    pub fn end(self, now: &ZonedDateTime) -> Option<Timestamp> {
        let (has_begun, has_ended) = (self.from <= now.time(), self.to <= now.time());
        let are_on = if self.from < self.to { has_begun && !has_ended } else { has_begun || !has_ended };
        let day = if has_ended { now.date().tomorrow().ok()? } else { now.date() };
        // Where the clocks change, the end is no time or two.
        let end = now.time_zone().to_ambiguous_timestamp(day.to_datetime(self.to));
        [end.compatible(), end.later()].into_iter().flatten().find(|&end| are_on && end > now.timestamp())
    }
}

impl TryFrom<toml::Value> for QuietHours {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = text_of(value);
        let tidy = text.to_lowercase().replace("to", "-").split_whitespace().collect::<String>();
        match tidy.split_once(['-', '–', '—', '−']).map(|(from, to)| (whole_minute(from), whole_minute(to)))
        {
            Some((Some(from), Some(to))) if from != to => Ok(Self { from, to }),
            Some((Some(_), Some(_))) => {
                Err(format!("{text:?} ends when it starts; write two different times"))
            }
            _ => Err(format!("{text:?} is not two times of day, such as \"23:00-07:00\"")),
        }
    }
}

/// They are written back without seconds.
fn whole_minute(text: &str) -> Option<Time> {
    parse_time_of_day(text).filter(|time| time.second() == 0)
}

impl From<QuietHours> for String {
    fn from(QuietHours { from, to }: QuietHours) -> Self {
        format!("{}-{}", from.strftime("%H:%M"), to.strftime("%H:%M"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hours(text: &str) -> Result<QuietHours, String> {
        toml::Value::from(text).try_into().map_err(|error: toml::de::Error| error.message().to_owned())
    }

    #[test]
    fn they_read_as_people_type_them() {
        for text in ["23:00-07:00", " 23:00 – 7:00", "11pm to 7 AM", "11:00PM-7:00am", "23.00-07.00"] {
            assert_eq!(hours(text).map(String::from).as_deref(), Ok("23:00-07:00"), "{text}");
        }
        assert_eq!(hours("22:00-24:00").map(String::from).as_deref(), Ok("22:00-00:00"));
        assert_eq!(hours("noon to midnight").map(String::from).as_deref(), Ok("12:00-00:00"));
        for text in
            ["", "11-7", "07:00:10-07:00:20", "23:00", "25:00-07:00", "07:00-07:00", "23:00-07:00-09:00"]
        {
            assert!(hours(text).unwrap_err().contains(text), "{text}");
        }
    }

    #[test]
    fn they_end_by_the_local_clock_over_midnight_and_when_it_changes() {
        let cases = [
            ("23:00-07:00", "2026-01-10T22:59+01", None),
            ("23:00-07:00", "2026-01-10T23:00+01", Some("2026-01-11T06:00:00Z")),
            ("23:00-07:00", "2026-01-11T06:59+01", Some("2026-01-11T06:00:00Z")),
            ("23:00-07:00", "2026-01-11T07:00+01", None),
            ("12:00-13:00", "2026-01-11T12:30+01", Some("2026-01-11T12:00:00Z")),
            ("12:00-13:00", "2026-01-11T23:30+01", None),
            ("23:00-07:00", "2026-03-28T23:30+01", Some("2026-03-29T05:00:00Z")),
            ("23:00-02:30", "2026-03-29T01:00+01", Some("2026-03-29T01:30:00Z")),
            ("23:00-02:30", "2026-10-25T02:15+01", Some("2026-10-25T01:30:00Z")),
        ];
        for (text, now, end) in cases {
            let found = hours(text).unwrap().end(&format!("{now}[Europe/Berlin]").parse().unwrap());
            assert_eq!(found.map(|end| end.to_string()).as_deref(), end, "{text} at {now}");
        }
    }
}
