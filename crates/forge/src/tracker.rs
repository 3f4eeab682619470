//! The thread that polls forges. It holds nothing that a new daemon couldn't find again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use dogwatch_config::Config;
use dogwatch_core::{ForgeNews, Mergeability, Outcome, Pull, PullState, SessionId};
use dogwatch_git::Location;

use super::checkouts::CheckoutCache;
use super::session::{ResolvedBranch, Target};
use super::{Account, Fault, GhLogins, Site, TrackedSession};

/// In polls: the longest pause while nothing changes, and while the forge is at work on something.
const SLOWEST: u32 = 10;
const SLOWEST_WHILE_BUSY: u32 = 2;
/// However often a session changes, its branch isn't asked about more often than this.
const SHORTEST_PAUSE: Duration = Duration::from_secs(10);
/// A login can come or change without any sign in the repository.
const LOGIN_LASTS: Duration = Duration::from_mins(10);
/// For a burst of changes to arrive together.
const TO_GATHER: Duration = Duration::from_millis(100);

pub struct Tracker(mpsc::Sender<Update>);

enum Update {
    Config(Box<Config>),
    Session(SessionId, Option<Box<TrackedSession>>),
}

struct Poller<F> {
    config: Config,
    sessions: BTreeMap<SessionId, (TrackedSession, Option<ResolvedBranch>)>,
    checkouts: CheckoutCache,
    /// Sessions that have changed since the last round.
    updated: BTreeSet<SessionId>,
    check_at: Instant,
    renew_logins_at: Instant,
    logins: Vec<Login>,
    tell: F,
}

struct Login {
    site: Site,
    account: Account,
    watches: BTreeMap<(Location, String), Watch>,
    /// Nothing is asked of a forge that is down or has set a limit until then.
    paused_until: Instant,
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
        let (sessions, checkouts, updated, logins) = Default::default();
        let (check_at, renew_logins_at) = (Instant::now(), Instant::now() + LOGIN_LASTS);
        let poller = Poller { config, sessions, checkouts, updated, check_at, renew_logins_at, logins, tell };
        std::thread::spawn(move || poller.run(&received));
        Self(updates)
    }

    pub fn configure(&self, config: Config) {
        let _ = self.0.send(Update::Config(config.into()));
    }

    /// `None` ends the tracking of that session.
    pub fn set_session(&self, id: SessionId, tracked: Option<TrackedSession>) {
        let _ = self.0.send(Update::Session(id, tracked.map(Box::new)));
    }
}

impl<F: Fn(SessionId, ForgeNews)> Poller<F> {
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
                let eager = self.check_checkouts();
                self.report_branches(&eager);
                self.poll(&eager);
            }
        }
    }

    fn poll_pause(&self) -> Duration {
        self.config.pull_requests.poll.0.0
    }

    /// With no session whose repository needs a look, it sleeps until one changes.
    fn time_to_next(&self) -> Duration {
        let needs_look = |(tracked, resolved): &(TrackedSession, Option<ResolvedBranch>)| {
            resolved.as_ref().is_some_and(|it| !tracked.state.is_push_watched || it.target != Ok(None))
        };
        let check = self.sessions.values().any(needs_look).then_some(self.check_at);
        let polls = self.logins.iter().flat_map(|login| {
            login
                .watches
                .values()
                .map(|watch| watch.due_at().map_or(login.paused_until, |at| at.max(login.paused_until)))
        });
        polls.chain(check).min().map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()))
    }

    fn take(&mut self, update: Update) {
        match update {
            Update::Config(config) => {
                if (&config.forges, &config.pull_requests)
                    != (&self.config.forges, &self.config.pull_requests)
                {
                    self.logins.clear();
                    self.sessions.values_mut().for_each(|(_, resolved)| *resolved = None);
                }
                self.config = *config;
                self.updated.extend(self.sessions.keys().cloned());
            }
            Update::Session(id, tracked) => {
                let before = self.sessions.remove(&id);
                let Some(tracked) = tracked else { return };
                let resolved =
                    before.filter(|(old, _)| old.env == tracked.env).and_then(|(_, resolved)| resolved);
                self.sessions.insert(id.clone(), (*tracked, resolved));
                self.updated.insert(id);
            }
        }
    }

    /// Returns the sessions whose branch is worth a look soon.
    fn check_checkouts(&mut self) -> BTreeSet<SessionId> {
        let (mut eager, now) = (std::mem::take(&mut self.updated), Instant::now());
        let (is_due, is_renewal) = (self.check_at <= now, self.renew_logins_at <= now);
        let mut due_places = BTreeSet::new();
        if is_due {
            let resolved = self.sessions.values().filter_map(|(_, resolved)| resolved.as_ref());
            self.checkouts.keep_only(&resolved.map(|resolved| &resolved.place).collect());
            due_places.extend(self.checkouts.places().cloned());
        }
        for id in &eager {
            let Some((tracked, resolved)) = self.sessions.get_mut(id) else { continue };
            let place = tracked.place();
            resolved.take_if(|resolved| Some(&resolved.place) != place.as_ref());
            due_places.extend(place);
        }
        let changed = self.checkouts.drop_changed(due_places);
        // For this round only, so that a session that starts later gets the login of that time.
        let mut logins = GhLogins::default();
        for (id, (tracked, resolved)) in &mut self.sessions {
            let (has_moved, may_have_new_login) = match resolved {
                Some(known) => (changed.contains(&known.place), is_renewal && known.target != Ok(None)),
                None => (is_renewal || eager.contains(id), false),
            };
            if has_moved || may_have_new_login {
                *resolved =
                    tracked.resolve_branch(resolved.take(), &mut self.checkouts, &mut logins, &self.config);
            }
            if has_moved {
                eager.insert(id.clone());
            }
        }
        if is_due {
            self.check_at = Instant::now() + self.poll_pause();
        }
        if is_renewal {
            self.renew_logins_at = Instant::now() + LOGIN_LASTS;
        }
        eager
    }

    fn report_branches(&self, eager: &BTreeSet<SessionId>) {
        for id in eager {
            let Some((TrackedSession { state, .. }, Some(resolved))) = self.sessions.get(id) else {
                continue;
            };
            if let Some(branch) =
                resolved.branch.clone().filter(|branch| state.branch.as_ref() != Some(branch))
            {
                (self.tell)(id.clone(), ForgeNews::Branch(branch));
            }
            match &resolved.target {
                // Any other session may be on a forge that nobody wants followed.
                Err(why) if state.has_worktree || state.pull.is_some() => {
                    (self.tell)(id.clone(), ForgeNews::Outage(why.clone()))
                }
                Ok(None) if state.has_outage => {
                    (self.tell)(id.clone(), ForgeNews::Pull { pull: None, is_lead: false })
                }
                Ok(_) | Err(_) => {}
            }
        }
    }

    fn poll(&mut self, eager: &BTreeSet<SessionId>) {
        let poll = self.poll_pause();
        let mut targets: Vec<(&SessionId, &TrackedSession, &Target)> = Vec::new();
        for (id, (tracked, resolved)) in &self.sessions {
            let target = resolved.as_ref().and_then(|resolved| resolved.target.as_ref().ok()?.as_ref());
            targets.extend(target.map(|target| (id, tracked, target)));
        }
        targets.sort_by_key(|(_, tracked, _)| tracked.state.rank);
        let mut branches: BTreeMap<(Location, String), Vec<_>> = BTreeMap::new();
        for entry @ (_, _, target) in targets {
            branches.entry((target.head.clone(), target.branch.clone())).or_default().push(entry);
        }
        // A branch is read once, with the login of the session that leads on it.
        for Login { site, watches, .. } in &mut self.logins {
            watches.retain(|key, _| branches.get(key).is_some_and(|sessions| sessions[0].2.site == *site));
        }
        self.logins.retain(|login| !login.watches.is_empty() || login.paused_until > Instant::now());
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
            if login.paused_until > round
                || watch.due_at().is_some_and(|at| at > round + poll.min(watch.pause) / 4)
            {
                continue;
            }
            let known = sessions.iter().find_map(|(_, tracked, _)| tracked.state.address_in(target));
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
        Self { site: site.clone(), account, watches: BTreeMap::new(), paused_until: now, failures: 0 }
    }

    fn note(&mut self, fault: Option<&Fault>, poll: Duration) {
        let asked = match fault {
            Some(Fault::Limited(pause)) => *pause,
            Some(Fault::Down(_) | Fault::Unauthorized) => Duration::ZERO,
            Some(Fault::Missing | Fault::Forbidden | Fault::Garbled(_) | Fault::Refused(_)) | None => {
                return self.failures = 0;
            }
        };
        if let Some(fault) = fault.filter(|_| self.failures == 0) {
            tracing::warn!("can't follow pull requests: {}", self.site.explain(fault));
        }
        self.paused_until =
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
            pull.life == PullState::Open
                && (pull.merging == Mergeability::Unknown || pull.has_check(Outcome::Pending))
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
