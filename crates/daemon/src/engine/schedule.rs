//! Which sessions take a step next, and when.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use dogwatch_core::SessionId;
use jiff::Timestamp;

/// Alarms are calendar times, and a wait doesn't notice the clock being set or the host asleep.
pub const MAX_WAIT: Duration = Duration::from_mins(1);
/// After a failed commit, or where a file can't be watched.
pub const RETRY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Schedule {
    /// Sessions with something new to look at.
    due: BTreeSet<SessionId>,
    /// Sessions whose last step looked at the summaries of the others.
    dependents: BTreeSet<SessionId>,
    alarms: BTreeSet<(Timestamp, SessionId)>,
    alarm_of: HashMap<SessionId, Timestamp>,
}

impl Schedule {
    pub fn mark_due(&mut self, id: SessionId) {
        self.due.insert(id);
    }

    pub fn mark_all_due(&mut self, ids: impl IntoIterator<Item = SessionId>) {
        self.due.extend(ids);
    }

    pub fn take_due(&mut self) -> BTreeSet<SessionId> {
        std::mem::take(&mut self.due)
    }

    pub fn set_depends_on_peers(&mut self, id: &SessionId, depends: bool) {
        match depends {
            true => self.dependents.insert(id.clone()),
            false => self.dependents.remove(id),
        };
    }

    /// After the summary of the session `changed` has changed.
    pub fn mark_dependents_due(&mut self, changed: &SessionId) {
        self.due.extend(self.dependents.iter().filter(|other| *other != changed).cloned());
    }

    /// Replaces the session's alarm.
    pub fn set_alarm(&mut self, id: &SessionId, at: Option<Timestamp>) {
        if let Some(old) = self.alarm_of.remove(id) {
            self.alarms.remove(&(old, id.clone()));
        }
        if let Some(at) = at {
            self.alarm_of.insert(id.clone(), at);
            self.alarms.insert((at, id.clone()));
        }
    }

    pub fn fire_alarms(&mut self, now: Timestamp) {
        while let Some((_, id)) = self.alarms.first().filter(|(at, _)| *at <= now).cloned() {
            self.set_alarm(&id, None);
            self.due.insert(id);
        }
    }

    /// `None` if nothing is due and no alarm is set.
    pub fn time_to_next(&self, now: Timestamp) -> Option<Duration> {
        if !self.due.is_empty() {
            return Some(Duration::ZERO);
        }
        let (at, _) = self.alarms.first()?;
        Some(Duration::try_from(at.duration_since(now)).unwrap_or_default().min(MAX_WAIT))
    }

    pub fn forget(&mut self, id: &SessionId) {
        self.set_alarm(id, None);
        self.dependents.remove(id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(name: &str) -> SessionId {
        SessionId(name.to_owned())
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn only_the_newest_alarm_of_a_session_fires_and_then_nothing_is_waited_for() {
        let mut schedule = Schedule::default();
        schedule.set_alarm(&id("a"), Some(at(5)));
        schedule.set_alarm(&id("a"), Some(at(100)));
        schedule.fire_alarms(at(10));
        assert_eq!(schedule.time_to_next(at(10)), Some(MAX_WAIT));
        assert_eq!(schedule.time_to_next(at(90)), Some(Duration::from_secs(10)));

        schedule.fire_alarms(at(100));
        assert_eq!(schedule.time_to_next(at(100)), Some(Duration::ZERO));
        assert_eq!(schedule.take_due(), [id("a")].into());
        assert_eq!(schedule.time_to_next(at(100)), None);
    }

    #[test]
    fn a_changed_summary_wakes_the_other_dependents_but_no_forgotten_one() {
        let mut schedule = Schedule::default();
        for name in ["changed", "other", "forgotten"] {
            schedule.set_depends_on_peers(&id(name), true);
        }
        schedule.set_alarm(&id("forgotten"), Some(at(1)));
        schedule.forget(&id("forgotten"));
        schedule.mark_dependents_due(&id("changed"));
        schedule.fire_alarms(at(1));
        assert_eq!(schedule.take_due(), [id("other")].into());
    }
}
