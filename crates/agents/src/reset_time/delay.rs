//! Lengths of time: `1h38m34s`, `34.07s`, `5 days 22 hours 11 minutes`.

use jiff::SignedDuration;

use super::cursor::{Cursor, number, pattern};

pub fn read(text: &mut Cursor) -> Option<SignedDuration> {
    text.skip(pattern!(r"[~<]|(?:about|around|approximately|less than|under)\b"));
    let mut millis = text.attempt(part_in_millis)?;
    while let Some(more) = text.attempt(|text| {
        text.skip(pattern!(r"(?:, )?and\b|,"));
        part_in_millis(text)
    }) {
        millis += more;
    }
    Some(from_millis(millis))
}

pub fn bare_seconds(mut text: Cursor) -> Option<SignedDuration> {
    let found = text.take(pattern!(r#"(\d+(?:\.\d+)?)(?:$|[,.;]?(?: |$)|,?[\\"')\]}])"#))?;
    let has_unit = text.take(pattern!("[a-z]+")).is_some_and(|word| unit_in_millis(&word[0]).is_some());
    let seconds: f64 = number(&found, 1)?;
    (!has_unit).then(|| from_millis(seconds * 1e3))
}

fn part_in_millis(text: &mut Cursor) -> Option<f64> {
    let found = text.take(pattern!(r"(?:(\d+(?:\.\d+)?) ?|an? |one )([a-z]+)(?:\(s\))?"))?;
    Some(number(&found, 1).unwrap_or(1.0) * unit_in_millis(&found[2])?)
}

fn unit_in_millis(word: &str) -> Option<f64> {
    Some(match word.trim().to_ascii_lowercase().as_str() {
        "ms" | "millisecond" | "milliseconds" => 1.0,
        "s" | "sec" | "secs" | "second" | "seconds" => 1e3,
        "m" | "min" | "mins" | "minute" | "minutes" => 60e3,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3_600e3,
        "d" | "day" | "days" => 86_400e3,
        "w" | "week" | "weeks" => 604_800e3,
        _ => return None,
    })
}

/// The cast saturates, which puts an absurd delay beyond the horizon.
fn from_millis(millis: f64) -> SignedDuration {
    SignedDuration::from_millis(millis.round() as i64)
}
