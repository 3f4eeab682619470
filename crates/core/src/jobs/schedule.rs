//! When a schedule's time has come.

use jiff::{SignedDuration, Timestamp};

/// As in cron, a clock that goes back further than this was wrong before, and is now right.
const LONGEST_SETBACK: SignedDuration = SignedDuration::from_hours(3);

/// All that is remembered about a schedule.
#[derive(Clone, Debug, PartialEq)]
pub struct ScheduleRecord {
    pub name: String,
    /// As it was when the record was made.
    pub cron: String,
    /// None of its times up to this one is owed a job.
    pub handled_until: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ScheduleTurn {
    /// It counts from now, and owes nothing for the past.
    Begin,
    /// However many of its times have passed, they are one turn.
    Due,
    /// `None` if it has no more times.
    Wait(Option<Timestamp>),
}

impl ScheduleTurn {
    pub fn of(
        record: Option<&ScheduleRecord>,
        cron: &str,
        next_after: impl Fn(Timestamp) -> Option<Timestamp>,
        now: Timestamp,
    ) -> Self {
        let still_holds = |record: &&ScheduleRecord| {
            record.cron == cron && record.handled_until.duration_since(now) <= LONGEST_SETBACK
        };
        match record.filter(still_holds).map(|record| next_after(record.handled_until)) {
            None => Self::Begin,
            Some(Some(next)) if next <= now => Self::Due,
            Some(next) => Self::Wait(next),
        }
    }
}

impl ScheduleRecord {
    /// The `source` of a schedule's jobs.
    pub fn source(name: &str) -> String {
        format!("schedule:{name}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3600;

    /// The readings of the clock, in hours, at which a schedule for every tenth hour fires.
    fn firings(readings: &[(&str, i64)]) -> Vec<i64> {
        let at = |second| Timestamp::from_second(second).unwrap();
        let next_after = |time: Timestamp| Some(at((time.as_second() / (10 * HOUR) + 1) * 10 * HOUR));
        let (mut record, mut fired) = (None, Vec::new());
        for &(cron, hour) in readings {
            let (now, name) = (at(hour * HOUR), "deps".to_owned());
            match ScheduleTurn::of(record.as_ref(), cron, next_after, now) {
                ScheduleTurn::Wait(next) => assert!(next > Some(now)),
                turn => {
                    fired.extend((turn == ScheduleTurn::Due).then_some(hour));
                    record = Some(ScheduleRecord { name, cron: cron.to_owned(), handled_until: now });
                }
            }
        }
        fired
    }

    #[test]
    fn each_time_fires_once_whatever_the_clock_does() {
        let cases: [(&str, &[i64], &[i64]); 5] = [
            ("not when it is new", &[10, 11, 19, 20, 20, 21, 30], &[20, 30]),
            ("one catch-up", &[5, 97, 98, 100], &[97, 100]),
            ("set back a little", &[5, 10, 8, 10, 11, 20], &[10, 20]),
            ("wrong, and then set right", &[5, 9999, 6, 10], &[9999, 10]),
            ("set back before its time", &[9, 7, 9, 10], &[10]),
        ];
        for (case, hours, expected) in cases {
            assert_eq!(firings(&Vec::from_iter(hours.iter().map(|&hour| ("a", hour)))), expected, "{case}");
        }
    }

    #[test]
    fn new_times_owe_nothing_for_the_past() {
        assert_eq!(firings(&[("a", 5), ("b", 25), ("b", 26), ("b", 30)]), [30]);
    }
}
