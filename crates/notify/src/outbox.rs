//! What one notifier has been told, and when it is due the rest. Time is an argument, and there is no I/O.

use std::collections::BTreeMap;
use std::time::Duration;

use dogwatch_config::Notifier;
use dogwatch_core::IncidentKind;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use super::Undelivered;

/// Each notification within this span doubles the pause before the next, into which more incidents gather.
const RECENT: Duration = Duration::from_mins(2);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_BACKOFF: Duration = Duration::from_mins(5);
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(24);

/// The open incidents by key, with the kind of each that is not in a lull.
pub type Open<'a> = BTreeMap<&'a str, Option<IncidentKind>>;

/// It is stored as JSON, so new fields need defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outbox {
    /// Only for as long as their incidents are open, which bounds them.
    entries: BTreeMap<String, Entry>,
    sent_at: Vec<Timestamp>,
    backoff: Option<Backoff>,
    pub last_error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Owed {
        since: Timestamp,
        tries: u32,
    },
    /// Sent, given up, unwanted, or older than the notifier.
    Settled,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Backoff {
    from: Timestamp,
    until: Timestamp,
}

#[derive(Debug, PartialEq)]
pub enum Plan {
    Rest,
    Wait(Timestamp),
    /// As one notification: these keys, each with the time since which it is owed.
    Send(BTreeMap<String, Timestamp>),
}

impl Outbox {
    /// For a new notifier, to which all that has happened so far is old.
    pub fn after(open: &Open<'_>) -> Self {
        let old =
            open.iter().filter(|(_, kind)| kind.is_some()).map(|(&key, _)| (key.to_owned(), Entry::Settled));
        Self { entries: old.collect(), ..Self::default() }
    }

    pub fn from_json(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    /// Catches up with the incidents.
    pub fn review(&mut self, open: &Open<'_>, notifier: &Notifier, now: Timestamp) {
        self.entries.retain(|key, _| open.contains_key(key.as_str()));
        for (key, kind) in open.iter().filter_map(|(&key, &kind)| Some((key, kind?))) {
            match self.entries.entry(key.to_owned()).or_insert(Entry::Owed { since: now, tries: 0 }) {
                entry if !notifier.wants(kind) => *entry = Entry::Settled,
                // Here and below, a time in the future is from before the clock was set back.
                Entry::Owed { since, .. } => *since = now.min(*since),
                Entry::Settled => {}
            }
        }
        self.sent_at.retain(|&at| at <= now);
        self.backoff.take_if(|backoff| now < backoff.from);
    }

    pub fn plan(&self, open: &Open<'_>, notifier: &Notifier, now: &ZonedDateTime) -> Plan {
        let owed = self.entries.iter().filter_map(|(key, entry)| match entry {
            Entry::Owed { since, .. } => open.get(key.as_str())?.map(|_| (key.clone(), *since)),
            Entry::Settled => None,
        });
        let ripe_at = |since| after(since, notifier.delay.0);
        let Some(first) = owed.clone().map(|(_, since)| ripe_at(since)).min() else { return Plan::Rest };
        let paced = self.sent_at.last().map(|&last| after(last, doubled(self.sent_at.len(), LONGEST_PAUSE)));
        let quiet = notifier.quiet_hours.and_then(|hours| hours.end(now));
        let holds = [paced, quiet, self.backoff.map(|backoff| backoff.until)];
        match holds.into_iter().flatten().fold(first, Timestamp::max) {
            at if at > now.timestamp() => Plan::Wait(at),
            _ => Plan::Send(owed.filter(|(_, since)| ripe_at(*since) <= now.timestamp()).collect()),
        }
    }

    /// Returns when any of them will be tried again.
    pub fn note_try(
        &mut self,
        keys: &[String],
        failure: Option<&Undelivered>,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let mut most_tries = 0;
        for (_, entry) in self.entries.iter_mut().filter(|(key, _)| keys.contains(key)) {
            *entry = match (*entry, failure) {
                (Entry::Owed { since, tries }, Some(failure)) if tries + 1 < failure.tries_allowed => {
                    most_tries = most_tries.max(tries + 1);
                    Entry::Owed { since, tries: tries + 1 }
                }
                _ => Entry::Settled,
            };
        }
        let is_retried = most_tries > 0;
        if !is_retried {
            self.sent_at.retain(|&at| now < after(at, RECENT));
            self.sent_at.push(now);
        }
        self.last_error = failure.map(|failure| failure.cause.clone());
        self.backoff = failure.map(|failure| {
            let asked = failure.retry_after.min(LONGEST_RETRY_AFTER);
            Backoff { from: now, until: after(now, doubled(most_tries as usize, LONGEST_BACKOFF).max(asked)) }
        });
        self.backoff.filter(|_| is_retried).map(|backoff| backoff.until)
    }

    /// Its settings have changed, which may well have mended it.
    pub fn forget_failures(&mut self) {
        (self.backoff, self.last_error) = (None, None);
    }
}

/// One second for the first time, two for the second, then four.
fn doubled(times: usize, longest: Duration) -> Duration {
    (FIRST_PAUSE * (1 << times.saturating_sub(1).min(16))).min(longest)
}

fn after(start: Timestamp, span: Duration) -> Timestamp {
    start.checked_add(span).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    const NEWS: Option<IncidentKind> = Some(IncidentKind::Failed);

    /// An outbox in virtual time, from midnight.
    struct Night {
        outbox: Outbox,
        notifier: Notifier,
        now: Timestamp,
        failure: Option<Undelivered>,
        /// The second of each try, and its keys.
        tries: Vec<(i64, String)>,
    }

    impl Night {
        fn with(settings: &str) -> Self {
            let notifier = toml::from_str(&format!("kind = 'desktop'\n{settings}")).unwrap();
            Self {
                outbox: Outbox::default(),
                notifier,
                now: Timestamp::UNIX_EPOCH,
                failure: None,
                tries: Vec::new(),
            }
        }

        /// Returns whether it has come to rest. Each look is by a new daemon.
        fn pass(&mut self, seconds: u64, open: &[(&str, Option<IncidentKind>)]) -> bool {
            let (open, end) = (open.iter().copied().collect(), after(self.now, Duration::from_secs(seconds)));
            loop {
                self.outbox = Outbox::from_json(&serde_json::to_string(&self.outbox).unwrap()).unwrap();
                self.outbox.review(&open, &self.notifier, self.now);
                match self.outbox.plan(&open, &self.notifier, &self.now.to_zoned_datetime(TimeZone::UTC)) {
                    Plan::Send(due) => {
                        let keys: Vec<String> = due.into_keys().collect();
                        self.outbox.note_try(&keys, self.failure.as_ref(), self.now);
                        self.tries.push((self.now.as_second(), keys.join(" ")));
                    }
                    Plan::Wait(at) if at <= end => self.now = at,
                    plan => {
                        self.now = end;
                        return plan == Plan::Rest;
                    }
                }
            }
        }

        fn seconds(&self) -> Vec<i64> {
            self.tries.iter().map(|(second, _)| *second).collect()
        }
    }

    #[test]
    fn an_incident_is_sent_once_through_a_lull_and_again_only_after_it_has_ended() {
        let mut night = Night::with("");
        for open in [&[("a", NEWS)][..], &[("a", None)], &[("a", NEWS)], &[], &[("a", NEWS)]] {
            assert!(night.pass(100, open));
        }
        assert_eq!(night.seconds(), [2, 402]);
    }

    #[test]
    fn what_is_old_unwanted_or_over_within_the_delay_is_never_sent() {
        let mut night = Night::with("on = ['failed']\ndelay = '1m'");
        night.outbox = Outbox::after(&[("old", NEWS), ("new", None)].into());
        night.pass(59, &[("old", NEWS), ("brief", NEWS), ("unwanted", Some(IncidentKind::Note))]);
        night.notifier = Night::with("").notifier;
        night.pass(100, &[("old", NEWS), ("new", NEWS), ("unwanted", Some(IncidentKind::Note))]);
        assert_eq!(night.tries, [(61, "new".to_owned())]);
    }

    #[test]
    fn after_quiet_hours_what_still_matters_goes_out_as_one() {
        let mut night = Night::with("quiet_hours = '23:00-07:00'");
        night.pass(3600, &[("a", NEWS), ("healed", NEWS), ("lull", NEWS)]);
        assert!(night.pass(36_000, &[("a", NEWS), ("b", NEWS), ("lull", None)]));
        assert_eq!(night.tries, [(7 * 3600, "a b".to_owned())]);
    }

    #[test]
    fn an_endless_flood_loses_nothing_and_takes_eight_notifications_in_two_minutes_at_most() {
        let (mut night, keys) =
            (Night::with("delay = '0'"), (0..300).map(|key| key.to_string()).collect::<Vec<_>>());
        let open: Vec<_> = keys.iter().map(|key| (key.as_str(), NEWS)).collect();
        for count in 1..=300 {
            night.pass(1, &open[..count]);
        }
        assert!(night.pass(30, &open));
        assert!(night.seconds().windows(9).all(|nine| nine[8] - nine[0] > 120), "{:?}", night.seconds());
        assert_eq!(night.tries.iter().flat_map(|(_, keys)| keys.split(' ')).count(), 300);
    }

    #[test]
    fn tries_back_off_honour_retry_after_and_come_to_an_end() {
        let seconds = |failure| {
            let mut night = Night { failure: Some(failure), ..Night::with("delay = '0'") };
            assert!(night.pass(100_000, &[("a", NEWS)]));
            night.seconds()
        };
        assert_eq!(
            seconds(Undelivered::worth_tries(12, "")),
            [0, 1, 3, 7, 15, 31, 63, 127, 255, 511, 811, 1111]
        );
        let asks = |retry_after| Undelivered { retry_after, ..Undelivered::worth_tries(2, "") };
        assert_eq!(seconds(asks(Duration::from_hours(1))), [0, 3600]);
        assert_eq!(seconds(asks(Duration::MAX)), [0, 86_400]);
        assert_eq!(seconds(Undelivered::for_good("")), [0]);
    }

    #[test]
    fn a_clock_that_is_set_back_holds_nothing_up() {
        let mut night = Night::with("");
        night.pass(10_000, &[]);
        night.pass(2, &[("a", NEWS)]);
        night.failure = Some(Undelivered::worth_tries(9, ""));
        night.pass(2, &[("b", NEWS)]);
        (night.now, night.failure) = (Timestamp::UNIX_EPOCH, None);
        assert!(night.pass(5, &[("b", NEWS)]));
        assert_eq!(night.seconds(), [10_002, 10_004, 2]);
    }
}
