//! All that this host knows of others. Reads are served from it, so no slow host can hold one up.

mod peer;
mod storage;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use dogwatch_api::{self as api, HOSTS_PROTOCOL};
use dogwatch_config::spelling::nearest;
use dogwatch_config::{Config, Paths, THIS_HOST, TO_COME_BACK};
use dogwatch_core::{Contact, Incident, Reach};
use jiff::Timestamp;
use tokio::sync::{Notify, watch};

pub(crate) use self::peer::mismatch;
pub use self::peer::{Live, Peer, Via};

const MOST_HOSTS: usize = 1000;
/// How far the saved time of a quiet host's last sign of life may fall behind.
const SAVED_SIGHTING_SECONDS: i64 = 600;

pub struct Roster {
    paths: Paths,
    state: Mutex<State>,
    config: watch::Sender<Arc<Config>>,
    /// Counts the changes that a view would show.
    changes: watch::Sender<u64>,
    /// Wakes the task that judges which hosts are reachable.
    pub(crate) evidence: Notify,
    /// Tells this daemon from one that runs on a copy of its records.
    pub started_at: Timestamp,
}

#[derive(Default)]
pub struct State {
    pub peers: BTreeMap<String, Peer>,
    pub hub: Hub,
    /// Each with when it left the config.
    pub departed: Vec<(Peer, Instant)>,
}

impl State {
    /// A forgotten host is kept only so that its old entries don't bring it back, and so gives up its place.
    fn introduce(&mut self, name: &str) {
        if self.peers.contains_key(name) {
            return;
        }
        if self.peers.len() >= MOST_HOSTS {
            self.peers.extract_if(.., |_, peer| peer.is_forgotten).next();
        }
        if self.peers.len() < MOST_HOSTS {
            self.peers.insert(name.to_owned(), Peer::new(name, Via::Fleet, None));
        }
    }
}

/// This host's own standing with its hub.
#[derive(Default)]
pub struct Hub {
    pub error: Option<String>,
    /// Of the connection that is up, once it has caught up.
    pub listening_since: Option<Timestamp>,
    /// It is heard when its own heartbeat comes back.
    pub contact: Contact,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("there is no host named {name:?}; {hint}")]
pub struct UnknownHost {
    name: String,
    hint: String,
}

/// Which hosts a request is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    All,
    Local,
    Other(String),
}

impl Scope {
    pub fn has_local(&self) -> bool {
        !matches!(self, Self::Other(_))
    }

    fn has(&self, peer: &Peer) -> bool {
        match self {
            Self::All => !peer.is_forgotten,
            Self::Local => false,
            Self::Other(name) => *name == peer.name,
        }
    }
}

impl Roster {
    /// As it was last saved, with every host stale.
    pub fn load(paths: &Paths, config: &Config) -> Self {
        let state = if config.has_other_hosts() { storage::load(paths) } else { State::default() };
        let roster = Self {
            paths: paths.clone(),
            state: Mutex::new(state),
            config: watch::Sender::default(),
            changes: watch::Sender::new(0),
            evidence: Notify::new(),
            started_at: Timestamp::now(),
        };
        roster.configure(config);
        roster.lock().peers.values_mut().for_each(|peer| peer.live = Live::default());
        roster
    }

    pub fn configure(&self, config: &Config) {
        let (mut state, own) = (self.lock(), config.fleet.own_name());
        let belongs = |peer: &Peer| match config.hosts.get(peer.name.as_str()) {
            Some(host) => peer.address.as_ref() == Some(&host.ssh.0),
            None => peer.via == Via::Fleet && config.fleet.url.is_some() && peer.name != own,
        };
        let State { peers, departed, .. } = &mut *state;
        departed.retain(|(_, at)| at.elapsed() < TO_COME_BACK);
        departed
            .extend(peers.extract_if(.., |_, peer| !belongs(peer)).map(|(_, peer)| (peer, Instant::now())));
        for (peer, _) in departed.extract_if(.., |(peer, _)| belongs(peer)) {
            let live = Live { has_unsaved_changes: true, ..Live::connecting() };
            peers.insert(peer.name.clone(), Peer { live, ..peer });
        }
        for (name, host) in &config.hosts {
            let new = || Peer::new(&name.0, Via::Ssh, Some(host.ssh.0.clone()));
            state.peers.entry(name.0.clone()).or_insert_with(new);
        }
        if config.fleet.url.is_none() {
            state.hub = Hub::default();
        }
        drop(state);
        self.config.send_replace(Arc::new(config.clone()));
        self.note_change();
    }

    pub fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    pub fn settings(&self) -> watch::Receiver<Arc<Config>> {
        self.config.subscribe()
    }

    pub fn changes(&self) -> watch::Receiver<u64> {
        self.changes.subscribe()
    }

    pub fn note_change(&self) {
        self.changes.send_modify(|count| *count += 1);
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A name under `[hosts]` is that host's, even if this one has it too.
    pub fn is_own(&self, name: &str) -> bool {
        let config = self.config();
        let is_ours = |own: String| own.eq_ignore_ascii_case(name);
        let is_of_system = || is_ours(dogwatch_os::host_name()) && !self.lock().peers.contains_key(name);
        name == THIS_HOST
            || (!config.hosts.contains_key(name) && (is_ours(config.fleet.own_name()) || is_of_system()))
    }

    pub fn peer<T>(&self, name: &str, read: impl FnOnce(&Peer) -> T) -> Result<T, UnknownHost> {
        let state = self.lock();
        let known = || state.peers.values().filter(|peer| !peer.is_forgotten);
        known().find(|peer| peer.name == name).map(read).ok_or_else(|| {
            let hint = match (nearest(name, known().map(|peer| peer.name.as_str())), &state.hub.error) {
                (Some(near), _) => format!("did you mean {near}?"),
                (None, Some(error)) => format!("the hub can't be asked: {error}"),
                (None, None) => "`dogwatch hosts` lists them".to_owned(),
            };
            UnknownHost { name: name.to_owned(), hint }
        })
    }

    pub fn collect<T, I: IntoIterator<Item = T>>(
        &self,
        scope: &Scope,
        read: impl FnMut(&Peer) -> I,
    ) -> Vec<T> {
        self.lock().peers.values().filter(|peer| scope.has(peer)).flat_map(read).collect()
    }

    pub fn sessions(&self, scope: &Scope) -> Vec<Arc<api::Session>> {
        self.collect(scope, |peer| Vec::from_iter(peer.sessions.values().map(|session| peer.shown(session))))
    }

    pub fn jobs(&self, scope: &Scope) -> Vec<Arc<api::Job>> {
        self.collect(scope, |peer| Vec::from_iter(peer.jobs.values().map(|job| peer.shown_job(job))))
    }

    pub fn batches(&self, scope: &Scope) -> Vec<api::Batch> {
        self.collect(scope, |peer| peer.batches.clone())
    }

    /// Takes in news of a host. The hub may introduce one, but has no say about one that is reached by SSH.
    pub fn update(&self, name: &str, via: Via, change: impl FnOnce(&mut Peer)) {
        let mut state = self.lock();
        if via == Via::Fleet {
            state.introduce(name);
        }
        let Some(peer) = state.peers.get_mut(name).filter(|peer| peer.via == via) else { return };
        change(peer);
        peer.live.has_unsaved_changes = true;
        drop(state);
        self.note_change();
    }

    /// A sign of life. Most change nothing that anybody waits for.
    pub fn hear(&self, name: &str, via: Via) {
        let mut state = self.lock();
        let Some(peer) = state.peers.get_mut(name).filter(|peer| peer.via == via) else { return };
        peer.live.fault = peer.mismatch();
        let (period, now) = (|at: Timestamp| at.as_second() / SAVED_SIGHTING_SECONDS, Timestamp::now());
        peer.live.has_unsaved_changes |= peer.contact.seen_at.map(period) != Some(period(now));
        peer.contact.hear(now);
        if std::mem::take(&mut peer.is_forgotten) || peer.is_reachable() == peer.live.fault.is_some() {
            self.evidence.notify_one();
        }
    }

    pub fn note_fault(&self, name: &str, fault: String) {
        self.update(name, Via::Ssh, |peer| {
            (peer.live.fault, peer.live.tries) = (Some(fault), peer.live.tries + 1)
        });
        self.evidence.notify_one();
    }

    pub fn note_hub(&self, change: impl FnOnce(&mut Hub)) {
        change(&mut self.lock().hub);
        self.evidence.notify_one();
    }

    /// For a host of the fleet. One under `[hosts]` goes with its table.
    pub fn forget(&self, name: &str) {
        self.update(name, Via::Fleet, |peer| (peer.is_forgotten, peer.contact) = (true, Contact::default()));
        self.save();
    }

    pub fn save(&self) {
        storage::save(&self.paths, self);
    }

    pub fn save_all(&self) {
        self.lock().peers.values_mut().for_each(|peer| peer.live.has_unsaved_changes = true);
        self.save();
    }

    /// All but what the sessions and the database say.
    pub fn own_view(&self, has_daemon: bool) -> api::Host {
        let config = self.config();
        let accepted =
            config.fleet.accept.0.iter().filter(|message_kind| config.fleet.accepts(**message_kind));
        api::Host {
            name: config.fleet.own_name(),
            via: api::Via::Local,
            address: config.fleet.url.clone().map(String::from),
            state: if has_daemon { Reach::Reachable } else { Reach::Unreachable }.into(),
            detail: match has_daemon {
                true => self.lock().hub.error.as_ref().map(|error| format!("can't use the hub: {error}")),
                false => Some("the daemon is not running".to_owned()),
            },
            teams: config.team_views(),
            accept: accepted.map(|&kind| kind.into()).collect(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            protocol: HOSTS_PROTOCOL,
            supports_jobs: true,
            started_at: has_daemon.then_some(self.started_at),
            heartbeat_ms: config.fleet.heartbeat.0.as_millis() as u64,
            ..api::Host::default()
        }
    }

    /// Each with its host's name.
    pub fn incidents(&self, scope: &Scope) -> Vec<(Incident, String)> {
        let mut all = self.collect(scope, |peer| Some((peer.incident()?, peer.name.clone())));
        let (own, state) = (self.config().fleet.own_name(), self.lock());
        let detail = format!("can't use the hub: {}", state.hub.error.as_deref().unwrap_or("it is silent"));
        let of_hub = state.hub.contact.incident(&own, "is cut off from its hub", detail);
        all.extend(of_hub.filter(|_| *scope == Scope::All).map(|incident| (incident, own)));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_roster_has_room_for_a_new_host_once_another_is_forgotten() {
        let mut state = State::default();
        (0..=MOST_HOSTS).for_each(|number| state.introduce(&format!("h{number}")));
        assert_eq!(state.peers.len(), MOST_HOSTS);
        state.peers.get_mut("h7").unwrap().is_forgotten = true;
        state.introduce("new");
        assert!(state.peers.contains_key("new") && !state.peers.contains_key("h7"));
    }
}
