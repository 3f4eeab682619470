//! The thread that polls forges. It holds nothing that a new daemon couldn't find again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use dogwatch_config::Config;
use dogwatch_core::{ForgeNews, Life, Merging, Outcome, Pull, SessionId};
use dogwatch_git::Location;

use super::subject::{Bearing, Target};
use super::survey::Surveys;
use super::{Account, Fault, GhLogins, Site, Subject};

/// In polls: the longest pause while nothing changes, and while the forge is at work on something.
const SLOWEST: u32 = 10;
const SLOWEST_WHILE_BUSY: u32 = 2;
/// However often a session stirs, its branch isn't asked about more often than this.
const SHORTEST_PAUSE: Duration = Duration::from_secs(10);
/// A login can come or change without any sign in the repository.
const LOGIN_LASTS: Duration = Duration::from_mins(10);
/// For a burst of changes to arrive together.
const TO_GATHER: Duration = Duration::from_millis(100);

pub struct Tracker(mpsc::Sender<Update>);

enum Update {
    Config(Box<Config>),
    Session(SessionId, Option<Box<Subject>>),
}

struct Rounds<F> {
    config: Config,
    sessions: BTreeMap<SessionId, (Subject, Option<Bearing>)>,
    surveys: Surveys,
    /// Sessions that have changed since the last round.
    stirred: BTreeSet<SessionId>,
    survey_at: Instant,
    renew_logins_at: Instant,
    logins: Vec<Login>,
    tell: F,
}

struct Login {
    site: Site,
    account: Account,
    watches: BTreeMap<(Location, String), Watch>,
    /// Nothing is asked of a forge that is down or has set a limit until then.
    barred_until: Instant,
    failures: u32,
}

struct Watch {
    looked_at: Option<Instant>,
    pause: Duration,
    last: Option<Pull>,
}

impl Tracker {
    pub fn start(config: Config, tell: impl Fn(SessionId, ForgeNews) + Send + 'static) -> Self {
        let (updates, received) = mpsc::channel();
        let (sessions, surveys, stirred, logins) = Default::default();
        let (survey_at, renew_logins_at) = (Instant::now(), Instant::now() + LOGIN_LASTS);
        let rounds = Rounds { config, sessions, surveys, stirred, survey_at, renew_logins_at, logins, tell };
        std::thread::spawn(move || rounds.run(&received));
        Self(updates)
    }

    pub fn configure(&self, config: Config) {
        let _ = self.0.send(Update::Config(config.into()));
    }

    /// `None` ends the tracking of that session.
    pub fn brief(&self, id: SessionId, subject: Option<Subject>) {
        let _ = self.0.send(Update::Session(id, subject.map(Box::new)));
    }
}

impl<F: Fn(SessionId, ForgeNews)> Rounds<F> {
    fn run(mut self, updates: &mpsc::Receiver<Update>) {
        loop {
            match updates.recv_timeout(self.time_to_next()) {
                Ok(update) => {
                    self.take(update);
                    std::thread::sleep(TO_GATHER);
                    updates.try_iter().for_each(|update| self.take(update));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if self.config.pull_requests.track {
                let eager = self.survey();
                self.tell_of_bearings(&eager);
                self.poll(&eager);
            }
        }
    }

    fn poll_pause(&self) -> Duration {
        self.config.pull_requests.poll.0.0
    }

    /// With no session in a repository, it sleeps until one changes.
    fn time_to_next(&self) -> Duration {
        let survey = self.sessions.values().any(|(_, bearing)| bearing.is_some()).then_some(self.survey_at);
        let polls = self.logins.iter().flat_map(|login| {
            login
                .watches
                .values()
                .map(|watch| watch.due_at().map_or(login.barred_until, |at| at.max(login.barred_until)))
        });
        polls.chain(survey).min().map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()))
    }

    fn take(&mut self, update: Update) {
        match update {
            Update::Config(config) => {
                if (&config.forges, &config.pull_requests)
                    != (&self.config.forges, &self.config.pull_requests)
                {
                    self.logins.clear();
                    self.sessions.values_mut().for_each(|(_, bearing)| *bearing = None);
                }
                self.config = *config;
                self.stirred.extend(self.sessions.keys().cloned());
            }
            Update::Session(id, subject) => {
                let before = self.sessions.remove(&id);
                let Some(subject) = subject else { return };
                let bearing =
                    before.filter(|(old, _)| old.env == subject.env).and_then(|(_, bearing)| bearing);
                self.sessions.insert(id.clone(), (*subject, bearing));
                self.stirred.insert(id);
            }
        }
    }

    /// Returns the sessions whose branch is worth a look soon.
    fn survey(&mut self) -> BTreeSet<SessionId> {
        let (mut eager, now) = (std::mem::take(&mut self.stirred), Instant::now());
        let (is_due, is_renewal) = (self.survey_at <= now, self.renew_logins_at <= now);
        let mut stirred_places = BTreeSet::new();
        for (_, (subject, bearing)) in self.sessions.iter_mut().filter(|(id, _)| eager.contains(id)) {
            let place = subject.place();
            bearing.take_if(|bearing| Some(&bearing.place) != place.as_ref());
            stirred_places.extend(place);
        }
        let changed = self.surveys.drop_changed(|place| is_due || stirred_places.contains(place));
        // For this round only, so that a session that starts later gets the login of that time.
        let mut logins = GhLogins::default();
        for (id, (subject, bearing)) in &mut self.sessions {
            let (has_moved, may_have_new_login) = match bearing {
                Some(known) => (changed.contains(&known.place), is_renewal && known.target != Ok(None)),
                None => (is_renewal || eager.contains(id), false),
            };
            if has_moved || may_have_new_login {
                *bearing = subject.bearing(bearing.take(), &mut self.surveys, &mut logins, &self.config);
            }
            if has_moved {
                eager.insert(id.clone());
            }
        }
        let bearings = self.sessions.values().filter_map(|(_, bearing)| bearing.as_ref());
        self.surveys.keep_only(&bearings.map(|bearing| &bearing.place).collect());
        if is_due {
            self.survey_at = Instant::now() + self.poll_pause();
        }
        if is_renewal {
            self.renew_logins_at = Instant::now() + LOGIN_LASTS;
        }
        eager
    }

    fn tell_of_bearings(&self, eager: &BTreeSet<SessionId>) {
        for id in eager {
            let Some((Subject { brief, .. }, Some(bearing))) = self.sessions.get(id) else { continue };
            if let Some(branch) =
                bearing.branch.clone().filter(|branch| brief.branch.as_ref() != Some(branch))
            {
                (self.tell)(id.clone(), ForgeNews::Branch(branch));
            }
            match &bearing.target {
                // Any other session may be on a forge that nobody wants followed.
                Err(why) if brief.has_worktree || brief.pull.is_some() => {
                    (self.tell)(id.clone(), ForgeNews::Outage(why.clone()))
                }
                Ok(None) if brief.has_outage => {
                    (self.tell)(id.clone(), ForgeNews::Pull { pull: None, is_lead: false })
                }
                Ok(_) | Err(_) => {}
            }
        }
    }

    fn poll(&mut self, eager: &BTreeSet<SessionId>) {
        let poll = self.poll_pause();
        let mut targets: Vec<(&SessionId, &Subject, &Target)> = Vec::new();
        for (id, (subject, bearing)) in &self.sessions {
            let target = bearing.as_ref().and_then(|bearing| bearing.target.as_ref().ok()?.as_ref());
            targets.extend(target.map(|target| (id, subject, target)));
        }
        targets.sort_by_key(|(_, subject, _)| subject.brief.seniority);
        let mut branches: BTreeMap<(Location, String), Vec<_>> = BTreeMap::new();
        for entry @ (_, _, target) in targets {
            branches.entry((target.head.clone(), target.branch.clone())).or_default().push(entry);
        }
        // A branch is read once, with the login of the session that leads on it.
        for Login { site, watches, .. } in &mut self.logins {
            watches.retain(|key, _| branches.get(key).is_some_and(|sessions| sessions[0].2.site == *site));
        }
        self.logins.retain(|login| !login.watches.is_empty() || login.barred_until > Instant::now());
        let round = Instant::now();
        for (key, sessions) in branches {
            let (lead, _, target) = sessions[0];
            let place = self.logins.iter().position(|login| login.site == target.site);
            let login = match place {
                Some(place) => &mut self.logins[place],
                None => self.logins.push_mut(Login::at(&target.site, round)),
            };
            let watch = login.watches.entry(key.clone()).or_insert(Watch {
                looked_at: None,
                pause: poll,
                last: None,
            });
            if sessions.iter().any(|(id, ..)| eager.contains(id)) {
                watch.pause = poll.min(SHORTEST_PAUSE);
            }
            // One that is nearly due goes along, so that it can share a request.
            if login.barred_until > round
                || watch.due_at().is_some_and(|at| at > round + poll.min(watch.pause) / 4)
            {
                continue;
            }
            let known = sessions.iter().find_map(|(_, subject, _)| subject.brief.address_in(target));
            let answer = login.account.pull_of(target, known, &self.config.pull_requests);
            watch.note(answer.as_ref().ok(), poll);
            login.note(answer.as_ref().err(), poll);
            for (id, ..) in sessions {
                let news = match &answer {
                    Ok(pull) => ForgeNews::Pull { pull: pull.clone().map(Box::new), is_lead: id == lead },
                    Err(fault) => ForgeNews::Outage(login.site.explain(fault)),
                };
                (self.tell)(id.clone(), news);
            }
        }
        self.logins.iter_mut().for_each(|login| login.account.end_round());
    }
}

impl Login {
    fn at(site: &Site, now: Instant) -> Self {
        let account = Account::new(site);
        Self { site: site.clone(), account, watches: BTreeMap::new(), barred_until: now, failures: 0 }
    }

    fn note(&mut self, fault: Option<&Fault>, poll: Duration) {
        let asked = match fault {
            Some(Fault::Limited(pause)) => *pause,
            Some(Fault::Down(_) | Fault::Unauthorized) => Duration::ZERO,
            Some(Fault::Missing | Fault::Forbidden | Fault::Garbled(_)) | None => return self.failures = 0,
        };
        if let Some(fault) = fault.filter(|_| self.failures == 0) {
            tracing::warn!("can't follow pull requests: {}", self.site.explain(fault));
        }
        self.barred_until =
            Instant::now() + asked.max(poll * 2u32.saturating_pow(self.failures).min(SLOWEST));
        self.failures = self.failures.saturating_add(1);
    }
}

impl Watch {
    fn due_at(&self) -> Option<Instant> {
        Some(self.looked_at? + self.pause)
    }

    /// `answer` is `None` if there was none.
    fn note(&mut self, answer: Option<&Option<Pull>>, poll: Duration) {
        let has_changed = answer.is_some_and(|pull| std::mem::replace(&mut self.last, pull.clone()) != *pull);
        let is_busy = |pull: &Pull| {
            pull.life == Life::Open && (pull.merging == Merging::Unknown || pull.has_check(Outcome::Pending))
        };
        let slowest = if answer.is_some() && self.last.as_ref().is_some_and(is_busy) {
            SLOWEST_WHILE_BUSY
        } else {
            SLOWEST
        };
        self.pause = if has_changed { poll } else { (self.pause * 3 / 2).clamp(poll, poll * slowest) };
        self.looked_at = Some(Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_grows_to_ten_polls_while_nothing_changes() {
        let poll = Duration::from_secs(30);
        let mut watch = Watch { looked_at: None, pause: poll, last: None };
        let pauses = [(); 7].map(|()| {
            watch.note(Some(&None), poll);
            watch.pause.as_secs()
        });
        assert_eq!(pauses, [45, 67, 101, 151, 227, 300, 300]);
    }
}
