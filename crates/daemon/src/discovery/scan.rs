//! Looking for the sessions that people start themselves, in the vendors' homes of this user.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use dogwatch_agents::{Driver, Finder, FoundConversation, Setup, finders};
use dogwatch_config::variables::RUN_VARIABLE;
use dogwatch_core::{ConversationId, Host, Mode, Origin, Owner, Session, SessionId};
use dogwatch_os::{Native, Processes};
use dogwatch_store::Reader;
use jiff::Timestamp;

use crate::runner::external;
use crate::runner::supervised::Supervised;

/// Ended conversations that are taken from each home. The agents' own pickers list the rest.
pub const MAX_PAST: usize = 100;
/// A file notification can come before the entry or the lock that it announces, so a scan is repeated after these
/// delays.
const RESCAN_DELAYS: [Duration; 4] =
    [Duration::from_millis(20), Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(4)];
const HOME_SEARCH_INTERVAL: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Discovery {
    homes: BTreeMap<(&'static str, PathBuf), VendorHome>,
    searched_at: Option<Instant>,
    next: Option<Instant>,
    scans_since_change: usize,
}

#[derive(Clone)]
pub struct VendorHome {
    pub driver: &'static dyn Driver,
    pub finder: &'static dyn Finder,
    /// Has only the variables that select this home.
    pub setup: Setup,
    has_been_read: bool,
}

impl Discovery {
    pub fn schedule_scan(&mut self) {
        let soon = Instant::now() + RESCAN_DELAYS[0];
        (self.next, self.scans_since_change) = (Some(self.next.map_or(soon, |next| next.min(soon))), 0);
    }

    pub fn time_to_next(&self) -> Option<Duration> {
        self.next.map(|next| next.saturating_duration_since(Instant::now()))
    }

    /// For a command that has seen an agent in a home that isn't watched yet.
    pub fn forget_home_search(&mut self) {
        self.searched_at = None;
    }

    /// Schedules the next scan, and returns the homes for this one.
    pub fn begin_scan<'a>(
        &mut self,
        sessions: impl Iterator<Item = &'a Supervised> + Clone,
    ) -> Vec<VendorHome> {
        self.scans_since_change += 1;
        self.next = RESCAN_DELAYS.get(self.scans_since_change).map(|&pause| Instant::now() + pause);
        if self.searched_at.is_none_or(|at| at.elapsed() >= HOME_SEARCH_INTERVAL) {
            self.search_for_homes(sessions);
        }
        self.homes.values().cloned().collect()
    }

    /// For when the system refuses to watch a home.
    pub fn keep_polling(&mut self) {
        self.next.get_or_insert(Instant::now() + RESCAN_DELAYS[RESCAN_DELAYS.len() - 1]);
    }

    /// The ended conversations of a home are read only once.
    pub fn take_unread_homes(&mut self) -> Vec<VendorHome> {
        let unread = self.homes.values().filter(|home| !home.has_been_read).cloned().collect();
        self.homes.values_mut().for_each(|home| home.has_been_read = true);
        unread
    }

    fn search_for_homes<'a>(&mut self, sessions: impl Iterator<Item = &'a Supervised> + Clone) {
        self.searched_at = Some(Instant::now());
        for (driver, finder) in finders() {
            let named = std::env::var_os(finder.home_variable()).filter(|path| !path.is_empty());
            self.add(driver, finder, named.map(PathBuf::from));
            let found = sessions.clone().filter(|it| it.session.origin() != Origin::Started);
            for setup in found.map(Supervised::setup) {
                if let Some(path) = setup.variable(finder.home_variable()) {
                    self.add(driver, finder, Some(setup.cwd.join(path)));
                }
            }
        }
        for (driver, finder, path) in dogwatch_agents::homes_in_use(RUN_VARIABLE) {
            self.add(driver, finder, Some(path));
        }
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

/// The files that change when a session starts in one of these homes.
pub fn files_to_watch(homes: &[VendorHome]) -> Vec<PathBuf> {
    homes.iter().flat_map(|home| home.finder.start_indicators(&home.setup)).collect()
}

/// The open conversations that no session follows. One on another machine counts only if it was used within `window`.
pub fn live<'h, 's>(
    homes: &'h [VendorHome],
    sessions: impl Iterator<Item = &'s Session>,
    host: &Host,
    window: Duration,
) -> Vec<(&'h VendorHome, FoundConversation)> {
    let followed = sessions.filter(|session| !session.is_remote(host) && !session.can_reappear());
    let followed: HashSet<&ConversationId> = followed.filter_map(|session| session.conversation()).collect();
    let is_followed = |conversation: &ConversationId| followed.contains(conversation);
    let mut seen = Vec::new();
    for home in homes {
        seen.extend(home.finder.live(&home.setup, &is_followed).into_iter().map(|sighting| (home, sighting)));
    }
    // Parents first, so that an agent's own helpers are known as such.
    seen.sort_by_key(|(_, sighting)| sighting.process.as_ref().map(|process| (process.started, process.pid)));
    let oldest = Timestamp::now().checked_sub(window).ok();
    seen.retain(|(_, sighting)| sighting.owner != Owner::Remote || sighting.as_of > oldest);
    seen
}

/// The found sessions to forget, given what is `live`.
pub fn superfluous<'s>(
    live: &[(&VendorHome, FoundConversation)],
    sessions: impl Iterator<Item = &'s Session> + Clone,
    host: &Host,
) -> Vec<SessionId> {
    let remote = live.iter().map(|(_, sighting)| sighting).filter(|it| it.owner == Owner::Remote);
    dogwatch_core::superfluous(sessions, &remote.map(|sighting| &sighting.conversation).collect(), host)
}

/// The home's unknown conversations that were written within `keep`, each with whether it is surely over.
pub fn past(home: &VendorHome, store: &Reader, keep: Duration) -> Vec<(FoundConversation, bool)> {
    let now = Timestamp::now();
    let oldest = now.checked_sub(keep).unwrap_or(Timestamp::MIN);
    let is_wanted = |conversation: &ConversationId, written: Timestamp| {
        written > oldest && store.is_accounted_for(conversation).is_ok_and(|is| !is)
    };
    let past = home.finder.past(&home.setup, MAX_PAST, &is_wanted);
    let table = if past.is_empty() { Vec::new() } else { Native.all().unwrap_or_default() };
    let unlisted = external::unlisted(&table, home.driver.program(), home.finder, &home.setup);
    let judged = past.into_iter().map(|sighting| {
        let setup = Setup { cwd: sighting.cwd.clone(), ..home.setup.clone() };
        let is_surely_over = sighting.process.is_some()
            || (!table.is_empty() && external::sign_of_use(&unlisted, &setup, sighting.as_of, now).is_none());
        (sighting, is_surely_over)
    });
    judged.collect()
}
