//! Waiting for a time of day without waking before it, where the system allows that.

use std::time::Duration;

use dogwatch_os::alarm::Alarm;
use jiff::Timestamp;

use super::schedule::MAX_WAIT;
use crate::report::ReportSender;

/// Not for the alarms of sessions. Their short waits also show when the daemon was frozen, which must count against none.
pub struct Calendar(Option<Alarm>);

impl Calendar {
    pub fn new(reports: ReportSender<()>) -> Self {
        Self(Alarm::start(move || reports.send(())).ok())
    }

    /// How long the engine may sleep. It gets a report if the clock reaches `at` sooner than that.
    pub fn time_to(&self, at: Option<Timestamp>, now: Timestamp) -> Option<Duration> {
        let far_off = at.filter(|&at| at > now + MAX_WAIT);
        let is_set = self.0.as_ref().is_some_and(|alarm| alarm.set(far_off).is_ok());
        let left = Duration::try_from(at?.duration_since(now)).unwrap_or_default();
        Some(if is_set { left } else { left.min(MAX_WAIT) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_far_time_is_one_wait_with_an_alarm_and_many_without() {
        let (now, hours) = (Timestamp::now(), Duration::from_hours(6));
        let of_this_system = if dogwatch_os::IS_PORTABLE { MAX_WAIT } else { hours };
        for (calendar, wait) in
            [(Calendar::new(ReportSender::new(drop)), of_this_system), (Calendar(None), MAX_WAIT)]
        {
            assert_eq!(calendar.time_to(Some(now + hours), now), Some(wait));
            assert_eq!(calendar.time_to(Some(now - hours), now), Some(Duration::ZERO));
            assert_eq!(calendar.time_to(None, now), None);
        }
    }
}
