//! Looking for the sessions that people start themselves, in the vendors' homes of this user.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use dogwatch_agents::{Driver, Finder, Setup, Sighting, finders};
use dogwatch_config::variables::RUN_VARIABLE;
use dogwatch_core::{ConversationId, Mode, Origin, Owner, Session, superfluous};
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;

use crate::engine::Engine;
use crate::engine::watcher::{Coverage, Interest};
use crate::runner::external;

/// Ended conversations that are taken from each home. The agents' own pickers list the rest.
pub const MOST_PAST: usize = 100;
/// A sign can come before the entry or the lock that it stands for, so it is followed up this often.
const PAUSES: [Duration; 4] =
    [Duration::from_millis(20), Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(4)];
const BETWEEN_HOME_SEARCHES: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Discovery {
    homes: BTreeMap<(&'static str, PathBuf), VendorHome>,
    searched_at: Option<Instant>,
    next: Option<Instant>,
    scans_since_sign: usize,
}

#[derive(Clone)]
pub struct VendorHome {
    pub driver: &'static dyn Driver,
    pub finder: &'static dyn Finder,
    /// With only the variables that lead there.
    pub setup: Setup,
    has_been_read: bool,
}

impl Discovery {
    pub fn note_sign(&mut self) {
        let soon = Instant::now() + PAUSES[0];
        (self.next, self.scans_since_sign) = (Some(self.next.map_or(soon, |next| next.min(soon))), 0);
    }

    pub fn time_to_next(&self) -> Option<Duration> {
        self.next.map(|next| next.saturating_duration_since(Instant::now()))
    }

    fn add(&mut self, driver: &'static dyn Driver, finder: &'static dyn Finder, moved_to: Option<PathBuf>) {
        let Some(user) = std::env::home_dir() else { return };
        let variables = [("HOME", Some(user)), (finder.home_variable(), moved_to)].into_iter();
        let env = variables
            .filter_map(|(name, path)| Some((name.to_owned(), path?.to_str()?.to_owned())))
            .collect();
        let setup = Setup::new(Mode::Terminal, "/".into(), Vec::new(), env);
        let home = VendorHome { driver, finder, setup, has_been_read: false };
        self.homes.entry((driver.name(), finder.home(&home.setup))).or_insert(home);
    }
}

impl Engine {
    pub fn discover(&mut self) {
        if !self.config.watch.discover {
            self.discovery = Discovery::default();
            self.watcher.set(Interest::Discovery, Vec::new());
            return;
        }
        let discovery = &mut self.discovery;
        discovery.scans_since_sign += 1;
        discovery.next = PAUSES.get(discovery.scans_since_sign).map(|&pause| Instant::now() + pause);
        self.search_for_homes();
        let homes: Vec<VendorHome> = self.discovery.homes.values().cloned().collect();
        let signs = homes.iter().flat_map(|home| home.finder.signs_of_start(&home.setup)).collect();
        if self.watcher.set(Interest::Discovery, signs) == Coverage::Partial {
            self.discovery.next.get_or_insert(Instant::now() + PAUSES[PAUSES.len() - 1]);
        }
        self.scan_live(&homes);
        for home in homes.iter().filter(|home| !home.has_been_read) {
            self.scan_past(home);
        }
        self.discovery.homes.values_mut().for_each(|home| home.has_been_read = true);
    }

    /// For a command that has seen an agent in a home of which no sign can have come.
    pub fn discover_now(&mut self) {
        self.discovery.searched_at = None;
        self.discover();
    }

    fn search_for_homes(&mut self) {
        if self.discovery.searched_at.is_some_and(|at| at.elapsed() < BETWEEN_HOME_SEARCHES) {
            return;
        }
        self.discovery.searched_at = Some(Instant::now());
        for (driver, finder) in finders() {
            let told = std::env::var_os(finder.home_variable()).filter(|path| !path.is_empty());
            self.discovery.add(driver, finder, told.map(PathBuf::from));
            let known = self.sessions.values().filter(|it| it.session.origin != Origin::Started);
            for setup in known.map(|it| it.setup()) {
                if let Some(path) = setup.variable(finder.home_variable()) {
                    self.discovery.add(driver, finder, Some(setup.cwd.join(path)));
                }
            }
        }
        for (driver, finder, path) in dogwatch_agents::homes_in_use(RUN_VARIABLE) {
            self.discovery.add(driver, finder, Some(path));
        }
    }

    fn scan_live(&mut self, homes: &[VendorHome]) {
        // A session that has just moved to another conversation must not be found there.
        self.step_all_due();
        let is_here = |session: &&Session| !session.is_remote(&self.host);
        let sessions = || self.sessions.values().map(|supervised| &supervised.session);
        let followed = sessions().filter(is_here).filter(|session| !session.can_reappear());
        let followed: HashSet<&ConversationId> =
            followed.filter_map(|session| session.conversation.as_ref()).collect();
        let is_followed = |conversation: &ConversationId| followed.contains(conversation);
        let mut seen: Vec<(&VendorHome, Sighting)> = Vec::new();
        for home in homes {
            seen.extend(
                home.finder.live(&home.setup, &is_followed).into_iter().map(|sighting| (home, sighting)),
            );
        }
        // Parents first, so that an agent's own helpers are known as such.
        seen.sort_by_key(|(_, sighting)| {
            sighting.process.as_ref().map(|process| (process.started, process.pid))
        });
        let oldest = Timestamp::now().checked_sub(self.config.policy().window).ok();
        seen.retain(|(_, sighting)| sighting.owner != Owner::Remote || sighting.as_of > oldest);
        self.forget_superfluous(&seen);
        for (home, sighting) in seen {
            self.take_in_live(home, sighting);
        }
    }

    fn scan_past(&mut self, home: &VendorHome) {
        let now = Timestamp::now();
        let oldest = now.checked_sub(self.config.history.keep.0).unwrap_or(Timestamp::MIN);
        let is_wanted = |conversation: &ConversationId, written: Timestamp| {
            written > oldest && self.store.read().is_accounted_for(conversation).is_ok_and(|is| !is)
        };
        let past = home.finder.past(&home.setup, MOST_PAST, &is_wanted);
        let table = if past.is_empty() { Vec::new() } else { Native.all().unwrap_or_default() };
        let unlisted = external::unlisted(&table, home.driver.program(), home.finder, &home.setup);
        for sighting in past {
            let setup = Setup { cwd: sighting.cwd.clone(), ..home.setup.clone() };
            let is_surely_over = sighting.process.is_some()
                || (!table.is_empty()
                    && external::sign_of_use(&unlisted, &setup, sighting.as_of, now).is_none());
            self.take_in_past(home, sighting, is_surely_over);
        }
    }

    fn forget_superfluous(&mut self, seen: &[(&VendorHome, Sighting)]) {
        let remote = seen.iter().map(|(_, sighting)| sighting).filter(|it| it.owner == Owner::Remote);
        let open_elsewhere = remote.map(|sighting| &sighting.conversation).collect();
        let sessions = self.sessions.values().map(|supervised| &supervised.session);
        for id in superfluous(sessions, &open_elsewhere, &self.host) {
            self.forget_quietly(&id);
        }
    }
}
