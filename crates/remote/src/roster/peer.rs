//! One other host, as it was last seen.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use dogwatch_api::{self as api, Client, HOSTS_PROTOCOL};
use dogwatch_config::{Fleet, HEARTBEATS};
use dogwatch_core::{ActionKind, Attention, Contact, Incident, Reach, advice};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

const MOST_SESSIONS: usize = 10_000;
const MOST_JOBS: usize = 100_000;
const AS_LAST_SEEN: &str = "its host can't be reached, so this is as it was last seen";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Ssh,
    #[default]
    Fleet,
}

/// It is saved as JSON, so new fields need defaults. All names in it end in `@HOST`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Peer {
    pub name: String,
    pub via: Via,
    pub address: Option<String>,
    /// Its own last word about itself.
    pub beat: api::Host,
    pub teams: Vec<api::Team>,
    /// By id.
    pub sessions: BTreeMap<String, Arc<api::Session>>,
    /// By name.
    pub jobs: BTreeMap<String, Arc<api::Job>>,
    /// The names of the jobs in each of its entries at the hub.
    pub job_shards: BTreeMap<u8, Vec<String>>,
    /// The open ones.
    pub batches: Vec<api::Batch>,
    pub inbox: Vec<api::InboxItem>,
    pub contact: Contact,
    /// A person has removed it. The hub still has its entries, so it is only hidden until it is heard again.
    pub is_forgotten: bool,
    #[serde(skip)]
    pub live: Live,
}

/// What a new daemon has to find out again.
#[derive(Clone, Default)]
pub struct Live {
    /// `None` without a daemon.
    pub reach: Option<Reach>,
    pub fault: Option<String>,
    pub known_since: Timestamp,
    pub client: Option<Client>,
    /// How many tries at its link have come to an end, good or bad.
    pub tries: u64,
    pub retry: Arc<Notify>,
    pub has_unsaved_changes: bool,
}

impl Live {
    pub fn connecting() -> Self {
        Self { reach: Some(Reach::Connecting), known_since: Timestamp::now(), ..Self::default() }
    }
}

impl From<Via> for api::Via {
    fn from(via: Via) -> Self {
        match via {
            Via::Ssh => Self::Ssh,
            Via::Fleet => Self::Fleet,
        }
    }
}

impl Peer {
    pub fn new(name: &str, via: Via, address: Option<String>) -> Self {
        Self { name: name.to_owned(), via, address, live: Live::connecting(), ..Self::default() }
    }

    pub fn is_reachable(&self) -> bool {
        self.live.reach == Some(Reach::Reachable)
    }

    pub fn heartbeat(&self) -> Duration {
        match self.beat.heartbeat_ms {
            0 => Fleet::default().heartbeat.0,
            millis => Duration::from_millis(millis).clamp(*HEARTBEATS.start(), *HEARTBEATS.end()),
        }
    }

    pub fn take_session(&mut self, mut session: api::Session) {
        session.via = self.via.into();
        if self.via == Via::Fleet {
            (session.answerable, session.adoptable) = (false, false);
        }
        if self.sessions.len() < MOST_SESSIONS || self.sessions.contains_key(&session.id) {
            self.sessions.insert(session.id.clone(), Arc::new(session));
        }
    }

    pub fn take_job(&mut self, job: api::Job) {
        if self.jobs.len() < MOST_JOBS || self.jobs.contains_key(&job.name) {
            self.jobs.insert(job.name.clone(), Arc::new(job));
        }
    }

    /// In place of those that the shard had.
    pub fn take_job_shard(&mut self, shard: u8, jobs: Vec<api::Job>) {
        for name in self.job_shards.remove(&shard).unwrap_or_default() {
            self.jobs.remove(&name);
        }
        if !jobs.is_empty() {
            self.job_shards.insert(shard, jobs.iter().map(|job| job.name.clone()).collect());
        }
        jobs.into_iter().for_each(|job| self.take_job(job));
    }

    /// It has been heard, and its release is from before jobs.
    pub fn lacks_jobs(&self) -> bool {
        self.is_reachable() && self.beat.protocol > 0 && !self.beat.supports_jobs
    }

    /// Why it can't be worked with, if its release is the cause.
    pub fn mismatch(&self) -> Option<String> {
        let api::Host { protocol, version, .. } = &self.beat;
        (![0, HOSTS_PROTOCOL].contains(protocol)).then(|| mismatch(*protocol, version))
    }

    /// Why it isn't reachable.
    pub fn trouble(&self) -> Option<String> {
        let silence = match self.live.reach {
            Some(Reach::Reachable) => return None,
            None => "no daemon runs here to listen for it",
            Some(Reach::Connecting) => "it has not been heard yet",
            Some(Reach::Unreachable) => "its heartbeats have stopped",
        };
        Some(self.live.fault.clone().unwrap_or_else(|| silence.to_owned()))
    }

    pub fn view(&self) -> api::Host {
        api::Host {
            name: self.name.clone(),
            via: self.via.into(),
            address: self.address.clone(),
            state: self.live.reach.unwrap_or(Reach::Unreachable).into(),
            detail: self.trouble(),
            seen_at: self.contact.seen_at,
            teams: self.teams.clone(),
            outbox: 0,
            ..self.beat.clone()
        }
    }

    /// Each keeps the state that it had. Only its own host could say that it has another.
    pub fn shown(&self, session: &Arc<api::Session>) -> Arc<api::Session> {
        if self.is_reachable() {
            return session.clone();
        }
        Arc::new(api::Session {
            stale: true,
            seen_at: self.contact.seen_at,
            answerable: false,
            attention: Attention::when_out_of_reach(session.attention.to_core()).into(),
            ..api::Session::clone(session)
        })
    }

    pub fn shown_job(&self, job: &Arc<api::Job>) -> Arc<api::Job> {
        let copy = || api::Job::clone(job);
        match (self.is_reachable(), self.via) {
            (true, Via::Ssh) => job.clone(),
            (true, Via::Fleet) if job.action.is_none() => job.clone(),
            (true, Via::Fleet) => Arc::new(api::Job { next: self.only_there(job.next.clone()), ..copy() }),
            (false, _) => Arc::new(api::Job {
                stale: true,
                detail: format!("as last seen: {}", job.detail),
                next: api::NextStep::new(AS_LAST_SEEN),
                action: Some(ActionKind::ListHosts.untargeted().into()),
                ..copy()
            }),
        }
    }

    /// By its name or its id, either with `@HOST`.
    pub fn session(&self, address: &str) -> Option<Arc<api::Session>> {
        let named = || self.sessions.values().find(|session| session.name == address);
        self.sessions.get(address).or_else(named).map(|session| self.shown(session))
    }

    pub fn items(&self) -> impl Iterator<Item = api::InboxItem> {
        self.inbox.iter().cloned().map(|item| match (self.is_reachable(), self.via) {
            (true, Via::Ssh) => item,
            (true, Via::Fleet) => api::InboxItem { next: self.only_there(item.next), ..item },
            (false, _) => api::InboxItem { next: api::NextStep::new(AS_LAST_SEEN), ..item },
        })
    }

    /// Through the hub, a next step can be taken only on the host itself. One that has no usable parts says so already.
    fn only_there(&self, next: api::NextStep) -> api::NextStep {
        let advice = api::AdvicePart::join(&next.parts);
        advice.map_or(next, |advice| api::NextStep::new(advice![format!("on {}: ", self.name), advice]))
    }

    /// One that left before this host ever heard it is no news.
    pub fn incident(&self) -> Option<Incident> {
        let running = match self.beat.sessions {
            0 => String::new(),
            1 => ". Its session is left to it".to_owned(),
            count => format!(". Its {count} sessions are left to it"),
        };
        let detail = self.trouble().unwrap_or_default().trim_end_matches('.').to_owned() + &running;
        let is_expected = self.via == Via::Ssh || self.contact.seen_at.is_some();
        self.contact.incident(&self.name, "is unreachable", detail).filter(|_| is_expected)
    }
}

pub fn mismatch(protocol: u32, version: &str) -> String {
    let (ours, older) = (env!("CARGO_PKG_VERSION"), if protocol < HOSTS_PROTOCOL { "there" } else { "here" });
    format!(
        "its dogwatch {version} speaks protocol {protocol} between hosts, and this one, {ours}, speaks \
         {HOSTS_PROTOCOL}; upgrade dogwatch {older}"
    )
}
