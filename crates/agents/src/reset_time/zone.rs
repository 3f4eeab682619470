//! The time zone that follows a clock time.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::HORIZON;
use super::cursor::{Cursor, number, pattern};

/// Each names several offsets, so only the local zone can say which is meant.
const AMBIGUOUS: [&str; 7] = ["AST", "BST", "CDT", "CST", "CT", "GST", "IST"];

pub enum Zone {
    Local,
    Named(String),
}

impl Zone {
    /// Takes whatever looks like a zone, known or not, so that an unknown one never passes for local time.
    pub fn read(text: &mut Cursor) -> Option<Self> {
        if text.skip(pattern!(r"\(?(?:local|your)(?: local)?(?: time)?\b\)?")) {
            return Some(Self::Local);
        }
        let name = text.attempt(|text| {
            text.skip(pattern!(r",|in\b"));
            shaped_like_a_zone(text).or_else(|| abbreviation(text))
        })?;
        Some(Self::Named(name))
    }

    pub fn resolve(&self, said_at: Timestamp, local: &TimeZone) -> Option<TimeZone> {
        let Self::Named(name) = self else { return Some(local.clone()) };
        let name = name.to_ascii_uppercase();
        let offset = written_offset(&name).or_else(|| local_offset(&name, said_at, local));
        offset.map(TimeZone::fixed).or_else(|| well_known(&name)).or_else(|| from_database(&name))
    }
}

fn shaped_like_a_zone(text: &mut Cursor) -> Option<String> {
    let shapes = [
        pattern!(r"[(\[]?((?:UTC|GMT) ?[+-]\d+(?::\d+)?|[+-]\d\d+(?::\d+)?)[)\]]?"),
        pattern!(r"[(\[]?([a-z]+/[\w/+-]+)[)\]]?"),
        pattern!(r"[(\[]([a-z][\w+-]*)[)\]]"),
        pattern!(r"[(\[]?((?-i:[A-Z][A-Za-z]* ){1,3}time|pacific|eastern|central|mountain)\b[)\]]?"),
    ];
    shapes.into_iter().find_map(|shape| text.take(shape)).map(|found| found[1].to_owned())
}

fn abbreviation(text: &mut Cursor) -> Option<String> {
    let word = &text.take(pattern!(r"[(\[]?([a-z]{1,5})\b"))?[1];
    let name = word.to_ascii_uppercase();
    let is_in_capitals = word.len() > 1 && word == name;
    (is_in_capitals || AMBIGUOUS.contains(&name.as_str()) || well_known(&name).is_some()).then_some(name)
}

fn written_offset(name: &str) -> Option<Offset> {
    let found = Cursor(name).take(pattern!(r"(?:UTC|GMT)? ?([+-])(\d\d?)(?::?([0-5]\d))?$"))?;
    let minutes = number::<i32>(&found, 2)? * 60 + number(&found, 3).unwrap_or(0);
    let sign = if &found[1] == "-" { -1 } else { 1 };
    Offset::from_seconds(sign * minutes * 60).ok().filter(|_| minutes <= 14 * 60)
}

/// Agents format times in the machine's zone, so its own abbreviations come before the table's.
fn local_offset(abbreviation: &str, said_at: Timestamp, local: &TimeZone) -> Option<Offset> {
    [said_at, said_at.checked_add(HORIZON).ok()?].into_iter().find_map(|time| {
        let info = local.to_offset_info(time);
        info.abbreviation().eq_ignore_ascii_case(abbreviation).then(|| info.offset())
    })
}

fn well_known(name: &str) -> Option<TimeZone> {
    let hours = match name {
        "PT" | "PACIFIC" | "PACIFIC TIME" => return from_database("America/Los_Angeles"),
        "ET" | "EASTERN" | "EASTERN TIME" => return from_database("America/New_York"),
        "HST" => -10,
        "AKST" => -9,
        "PST" | "AKDT" => -8,
        "PDT" | "MST" => -7,
        "MDT" => -6,
        "EST" => -5,
        "EDT" => -4,
        "BRT" => -3,
        "Z" | "UTC" | "GMT" | "WET" => 0,
        "CET" | "WEST" => 1,
        "CEST" | "EET" | "SAST" => 2,
        "EEST" | "MSK" => 3,
        "AWST" | "HKT" | "SGT" => 8,
        "JST" | "KST" => 9,
        "AEST" => 10,
        "AEDT" => 11,
        "NZST" => 12,
        "NZDT" => 13,
        _ => return None,
    };
    Offset::from_hours(hours).ok().map(TimeZone::fixed)
}

fn from_database(name: &str) -> Option<TimeZone> {
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown())
}
