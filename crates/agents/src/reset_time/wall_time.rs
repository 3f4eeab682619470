//! A time on a clock, with whatever day and zone stand beside it.

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::{AmbiguousOffset, TimeZone};

use super::calendar::Day;
use super::cursor::{Cursor, number, pattern};
use super::zone::Zone;

pub struct WallTime {
    /// `None` where the text has one that cannot be read or cannot exist.
    day: Option<Day>,
    time: Option<Time>,
    zone: Zone,
}

impl WallTime {
    pub fn read(mut text: Cursor) -> Option<Self> {
        let day_before = Day::read(&mut text);
        if day_before.is_some() {
            text.skip(pattern!(r",? ?at\b|[,@T]"));
        }
        let time = text.attempt(clock);
        if time.is_none() && day_before.is_none() {
            return None;
        }
        let zone = text.attempt(Zone::read);
        let day = day_before.or_else(|| day_after_clock(&mut text));
        let zone = zone.or_else(|| Zone::read(&mut text)).unwrap_or(Zone::Local);
        Some(Self { day, time: time.and_then(Clock::time), zone })
    }

    /// Every instant near `said_at` that the words could mean.
    pub fn occurrences(&self, said_at: Timestamp, local: &TimeZone) -> Option<Vec<Timestamp>> {
        let (time, zone) = (self.time?, self.zone.resolve(said_at, local)?);
        let dates = self.day?.dates(zone.to_datetime(said_at).date());
        let instants = dates.into_iter().flat_map(|date| {
            let wall = date.to_datetime(time);
            let offsets = match zone.to_ambiguous_timestamp(wall).offset() {
                AmbiguousOffset::Unambiguous { offset } => vec![offset],
                // A skipped time comes when it would have, had the clocks not moved.
                AmbiguousOffset::Gap { before, .. } => vec![before],
                AmbiguousOffset::Fold { before, after } => vec![before, after],
            };
            offsets.into_iter().filter_map(move |offset| offset.to_timestamp(wall).ok())
        });
        Some(instants.collect())
    }
}

fn day_after_clock(text: &mut Cursor) -> Option<Day> {
    let mut ahead = *text;
    let looks_like_a_date = ahead.skip(pattern!(r",? ?(?:on (?:the )?\d|\d+[/.]\d|(?:on )?next\b)"));
    let day = text.attempt(|text| {
        text.skip(pattern!(r",? ?on\b|,"));
        Day::read(text)
    });
    day.or((!looks_like_a_date).then_some(Day::Unnamed))
}

#[derive(Default)]
struct Clock {
    hour: i8,
    minute: i8,
    second: i8,
    is_pm: Option<bool>,
}

impl Clock {
    fn time(self) -> Option<Time> {
        let hour = match self.is_pm {
            None => self.hour,
            Some(_) if !(1..=12).contains(&self.hour) => return None,
            Some(is_pm) => self.hour % 12 + if is_pm { 12 } else { 0 },
        };
        Time::new(hour, self.minute, self.second, 0).ok()
    }
}

fn clock(text: &mut Cursor) -> Option<Clock> {
    if let Some(found) = text.take(pattern!(r"(?:(noon)|midnight)\b")) {
        return Some(Clock { hour: if found.get(1).is_some() { 12 } else { 0 }, ..Clock::default() });
    }
    let digits = text.take(pattern!(r"(\d\d?)(?::(\d\d)(?::(\d\d)(?:\.\d+)?)?)?"))?;
    let is_pm = text.take(pattern!(r"(?:a|(p))(?:m\b|\. ?m\b\.?)")).map(|found| found.get(1).is_some());
    let minute = number(&digits, 2);
    let is_plain_number = minute.is_none() && is_pm.is_none();
    if is_plain_number || text.0.starts_with(|next: char| next.is_ascii_digit()) {
        return None;
    }
    let second = number(&digits, 3).unwrap_or(0);
    Some(Clock { hour: number(&digits, 1)?, minute: minute.unwrap_or(0), second, is_pm })
}
