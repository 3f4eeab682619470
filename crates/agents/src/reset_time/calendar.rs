//! The day that a text names, and the dates that it could mean.

use jiff::ToSpan;
use jiff::civil::{Date, Weekday};

use super::cursor::{Cursor, number, pattern};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy)]
pub enum Day {
    Unnamed,
    Today,
    Tomorrow,
    Weekday(Weekday),
    Date { year: Option<i16>, month: i8, day: i8 },
}

impl Day {
    pub fn read(text: &mut Cursor) -> Option<Self> {
        if text.skip(pattern!(r"today\b")) {
            return Some(Self::Today);
        }
        if text.skip(pattern!(r"tomorrow\b")) {
            return Some(Self::Tomorrow);
        }
        let weekday = text.attempt(|text| Weekday::from_monday_one_offset(name_among(&WEEKDAYS, text)?).ok());
        let date = text.attempt(|text| {
            text.skip(pattern!(","));
            text.attempt(numeric_date).or_else(|| spelled_date(text))
        });
        date.or(weekday.map(Self::Weekday))
    }

    /// Reaches back as well as forward, because a time just passed may lie before midnight or New Year.
    pub fn dates(self, today: Date) -> Vec<Date> {
        let days =
            |first: i32, last: i32| (first..=last).filter_map(move |n| today.checked_add(n.days()).ok());
        match self {
            Self::Unnamed => days(-1, 1).collect(),
            Self::Today => vec![today],
            Self::Tomorrow => days(1, 1).collect(),
            Self::Weekday(weekday) => days(-1, 7).filter(|date| date.weekday() == weekday).collect(),
            Self::Date { year, month, day } => {
                let years = year.map_or(today.year() - 1..=today.year() + 1, |year| year..=year);
                years.filter_map(|year| Date::new(year, month, day).ok()).collect()
            }
        }
    }
}

/// Only with the year first: 05/10 is May in one country and October in the next.
fn numeric_date(text: &mut Cursor) -> Option<Day> {
    let found = text.take(pattern!(r"(\d{4})[-/](\d\d?)[-/](\d\d?)"))?;
    Some(Day::Date { year: number(&found, 1), month: number(&found, 2)?, day: number(&found, 3)? })
}

fn spelled_date(text: &mut Cursor) -> Option<Day> {
    let (month, day) = match text.attempt(day_of_month) {
        Some(day) => (name_among(&MONTHS, text)?, day),
        None => (name_among(&MONTHS, text)?, day_of_month(text)?),
    };
    let year = text.take(pattern!(r",? ?(\d{4})\b")).and_then(|found| number(&found, 1));
    Some(Day::Date { year, month, day })
}

fn day_of_month(text: &mut Cursor) -> Option<i8> {
    number(&text.take(pattern!(r"(\d\d?)(?:st|nd|rd|th)?\b(?: of\b)?"))?, 1)
}

/// The place, counted from one, of the name that the next word spells or abbreviates.
fn name_among(names: &[&str], text: &mut Cursor) -> Option<i8> {
    let word = text.take(pattern!(r"([a-z]{3,})\.?"))?[1].to_ascii_lowercase();
    names.iter().zip(1..).find_map(|(name, place)| name.starts_with(&word).then_some(place))
}
