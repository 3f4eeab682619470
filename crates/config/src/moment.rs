//! Times, as people type them.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::{parse_duration, parse_time_of_day};

const LONGEST: usize = 64;

/// `07:00`, `7am`, `2026-12-26 07:00`, an RFC 3339 time, or a duration from now.
pub fn parse(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp, String> {
    let tidy = text.split_whitespace().collect::<Vec<_>>().join(" ");
    // A bare number could be an hour, or any unit.
    let is_readable = tidy.len() <= LONGEST && !tidy.chars().all(|character| character.is_ascii_digit());
    match is_readable.then(|| read(&tidy, now, zone)).flatten() {
        Some(at) if at > now => Ok(at),
        Some(_) => Err("that time has passed".to_owned()),
        None => Err("write a time like 07:00, 7am or 2027-01-31 07:00, or a duration like 8h".to_owned()),
    }
}

fn read(text: &str, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let on_the_clock = |local: DateTime| zone.to_timestamp(local).ok();
    // `1.5` is more likely a duration without its unit than five past one.
    let is_fraction = text.split_once('.').is_some_and(|(_, digits)| digits.len() == 1);
    if let Some(time) = parse_time_of_day(text).filter(|_| !is_fraction) {
        let today = zone.to_datetime(now).date();
        let days = [Some(today), today.checked_add(1.day()).ok()];
        return days.into_iter().filter_map(|day| on_the_clock(day?.to_datetime(time))).find(|&at| at > now);
    }
    if text.contains('-') {
        return text.parse().ok().or_else(|| on_the_clock(text.parse().ok().filter(|_| text.contains(':'))?));
    }
    let span = parse_duration(text.strip_prefix("in ").unwrap_or(text)).ok();
    now.checked_add(span.filter(|_| !text.contains(':'))?).ok()
}

/// `10m`, `2 hours ago`, the last `09:30`, `today`, `yesterday`, a date with or without a time, or an RFC 3339 time.
pub fn parse_past(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp, String> {
    let tidy = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    match (tidy.len() <= LONGEST).then(|| read_past(&tidy, now, zone)).flatten() {
        Some(at) if at <= now => Ok(at),
        Some(_) => Err("that time has not come yet".to_owned()),
        None => {
            Err("write a duration like 10m or 2d, or a time like 09:30, yesterday or 2027-01-31".to_owned())
        }
    }
}

fn read_past(text: &str, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let on_the_clock = |local: DateTime| zone.to_timestamp(local).ok();
    let today = zone.to_datetime(now).date();
    let days = [today, today.checked_sub(1.day()).ok()?];
    if let Some(day) = ["today", "yesterday"].iter().position(|word| *word == text) {
        return on_the_clock(days[day].into());
    }
    // As elsewhere a bare number is seconds, but one as long as a year or a Unix time is more likely that.
    let is_number = text.parse::<f64>().is_ok();
    if let Some(time) = parse_time_of_day(text).filter(|_| !is_number) {
        return days.into_iter().filter_map(|day| on_the_clock(day.to_datetime(time))).find(|&at| at <= now);
    }
    if text.contains('-') {
        return text.parse().ok().or_else(|| on_the_clock(text.parse().ok()?));
    }
    let unit = if is_number { "s" } else { "" };
    let span = parse_duration(&format!("{}{unit}", text.strip_suffix(" ago").unwrap_or(text))).ok();
    now.checked_sub(span.filter(|_| !(text.contains(':') || is_number && text.len() > 3))?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_times_read_as_people_type_them() {
        let (now, zone) = ("2027-01-31T08:00:00Z".parse().unwrap(), TimeZone::get("Europe/Berlin").unwrap());
        let read = |text| parse_past(text, now, &zone).map(|at| at.to_string());
        for text in
            ["9h", "9 hours ago", "Today", "0:00", "2027-01-31", "2027-01-31 00:00", "2027-01-30T23:00:00Z"]
        {
            assert_eq!(read(text), Ok("2027-01-30T23:00:00Z".into()), "{text}");
        }
        assert_eq!(read("9:30"), Ok("2027-01-30T08:30:00Z".into()));
        assert_eq!(read("yesterday"), Ok("2027-01-29T23:00:00Z".into()));
        assert_eq!(read("90"), Ok("2027-01-31T07:58:30Z".into()));
        for text in ["", "2027", "25:00", "-1h", "2027-02-01", "lately"] {
            assert!(read(text).is_err(), "{text}");
        }
    }

    #[test]
    fn times_read_as_people_type_them() {
        // The night on which Berlin's clocks go forward.
        let (now, zone) = ("2027-03-27T22:00:00Z".parse().unwrap(), TimeZone::get("Europe/Berlin").unwrap());
        let morning = [
            "07:00",
            " 7:00 ",
            "7.00",
            "7am",
            "7\u{a0}AM",
            "7:00 am",
            "2027-03-28 07:00",
            "7h",
            "in 7 hours",
        ];
        for text in morning.into_iter().chain(["2027-03-28T05:00:00Z", "2027-03-28T00:00-05:00"]) {
            assert_eq!(
                parse(text, now, &zone).map(|at| at.to_string()),
                Ok("2027-03-28T05:00:00Z".into()),
                "{text}"
            );
        }
        assert_eq!(parse("24:00", now, &zone).unwrap().to_string(), "2027-03-27T23:00:00Z");
        assert_eq!(parse("11:30pm", now, &zone).unwrap().to_string(), "2027-03-27T22:30:00Z");
        for text in [
            "",
            "7",
            "0700",
            "1.5",
            "25:00",
            "13pm",
            "2027-03-28",
            "2027-03-01 07:00",
            "-1h",
            "soon",
            "7am PST",
        ] {
            assert!(parse(text, now, &zone).is_err(), "{text}");
        }
    }
}
