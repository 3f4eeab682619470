//! When a provider's limit ends, read from the text of its error.

mod calendar;
mod cue;
mod cursor;
mod delay;
#[cfg(test)]
mod tests;
mod wall_time;
mod zone;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use cue::{Cue, ExpectedForm};
use cursor::{Cursor, pattern};
use wall_time::WallTime;

/// Providers drop the seconds and clocks drift, so a time this far in the past is still the one meant.
const JUST_PASSED: SignedDuration = SignedDuration::from_mins(5);
/// The longest limits are monthly.
pub(crate) const HORIZON: SignedDuration = SignedDuration::from_hours(35 * 24);

/// When the limit that `text` reports will end. `said_at` is the time of the event, not of the reading,
/// and `local` is the zone for a text that names none.
///
/// The result lies between five minutes before `said_at` and 35 days after it. Anything else is `None`,
/// as is an unknown or ambiguous zone, an impossible date, or a day with no time of day.
pub fn reset_time(text: &str, said_at: Timestamp, local: &TimeZone) -> Option<Timestamp> {
    // The first statement decides even if it is unusable: a later, weaker one would be a guess.
    let statement = cue::strongest_first(&cue::readable_part(text)).find_map(ResetPhrase::read)?;
    let is_current = |time: &Timestamp| (-JUST_PASSED..=HORIZON).contains(&time.duration_since(said_at));
    match statement {
        ResetPhrase::Epoch(time) => Some(time).filter(is_current),
        ResetPhrase::Delay(delay) => said_at.checked_add(delay).ok().filter(is_current),
        ResetPhrase::Wall(wall) => wall.occurrences(said_at, local)?.into_iter().filter(is_current).min(),
    }
}

enum ResetPhrase {
    Epoch(Timestamp),
    Delay(SignedDuration),
    Wall(WallTime),
}

impl ResetPhrase {
    fn read(Cue { expects, mut rest, .. }: Cue) -> Option<Self> {
        match expects {
            ExpectedForm::Epoch => epoch(rest),
            ExpectedForm::Seconds => {
                delay::bare_seconds(rest).map(Self::Delay).or_else(|| Self::delay_or_moment(rest))
            }
            ExpectedForm::Phrase if rest.skip(pattern!(r"(?:in|after)\b:?")) => Self::delay_or_moment(rest),
            ExpectedForm::Phrase => Self::moment(rest),
        }
    }

    fn delay_or_moment(text: Cursor) -> Option<Self> {
        let mut after_delay = text;
        let Some(delay) = delay::read(&mut after_delay) else { return Self::moment(text) };
        // In Claude Code's "retrying in 5s (6:11am)" the delay is its own backoff, and the clock the reset.
        let bracketed = after_delay.skip(pattern!(r"\(")).then(|| Self::moment(after_delay)).flatten();
        match bracketed {
            Some(moment) if delay < JUST_PASSED => Some(moment),
            _ => Some(Self::Delay(delay)),
        }
    }

    fn moment(mut text: Cursor) -> Option<Self> {
        text.skip(pattern!(r"(?:at|on)\b:?"));
        text.skip(pattern!(r"~|(?:about|around|approximately)\b"));
        epoch(text).or_else(|| WallTime::read(text).map(Self::Wall))
    }
}

fn epoch(mut text: Cursor) -> Option<ResetPhrase> {
    let found = text.take(pattern!(r"(\d{10})(?:\d{3})?\b"))?;
    Timestamp::from_second(found[1].parse().ok()?).ok().map(ResetPhrase::Epoch)
}
