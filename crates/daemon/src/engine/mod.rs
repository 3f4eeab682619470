//! The one thread that owns the sessions and writes to the store.
//!
//! It sleeps until a holder, a file, a request or a deadline gives it a reason to take a step.

pub mod caller;
pub mod clock;
pub mod config_file;
pub mod file_growth;
pub mod full_disk;
pub mod host;
pub mod retention;
pub mod sessions;
pub mod step;
pub mod teams;
pub mod usage_counter;
pub mod watcher;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use dogwatch_core::{Event, Host, SessionId};
use dogwatch_os::awake::KeepAwake;
use dogwatch_store::Store;
use jiff::Timestamp;
use tokio::sync::{oneshot, watch};

pub use self::caller::Lineage;
pub use self::clock::Clock;
pub use self::full_disk::Outage;
use self::host::Beat;
use self::teams::arrivals::Receipts;
use self::teams::pool_feed::PoolFeed;
use self::teams::remote_messages::RemoteOutbox;
use self::watcher::{Interest, Watcher};
use crate::config::Config;
use crate::discovery::scan::Discovery;
use crate::forge::Tracker;
use crate::hosts::Roster;
use crate::notify::announcer::Announcer;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;
use crate::{Paths, Programs, StartError};

type Job = Box<dyn FnOnce(&mut Engine) + Send>;

/// Jobs taken at a time, so that a flood of them can't hold up the steps that they call for.
const BATCH: usize = 256;
/// Alarms are calendar times, and a wait doesn't notice the clock being set or the host asleep.
pub const LONGEST_WAIT: Duration = Duration::from_mins(1);

pub struct Engine {
    pub paths: Paths,
    pub store: Store,
    pub config: Config,
    pub host: Host,
    pub clock: Clock,
    pub beat: Beat,
    pub keep_awake: KeepAwake,
    pub sessions: HashMap<SessionId, Supervised>,
    /// Sessions with something new to look at.
    pub due: BTreeSet<SessionId>,
    /// Sessions whose next step turns on where the others stand.
    pub dependents: BTreeSet<SessionId>,
    pub alarms: BTreeSet<(Timestamp, SessionId)>,
    pub removals: HashMap<SessionId, crate::workspace::removal::Waiting>,
    pub discovery: Discovery,
    /// Some session's usage may be waiting to be counted.
    pub has_backlog: bool,
    pub is_counting: bool,
    pub sweep_at: Instant,
    pub watcher: Watcher,
    pub handle: Handle,
    pub runtime: tokio::runtime::Handle,
    pub pulse: watch::Sender<Pulse>,
    pub pool_feed: PoolFeed,
    pub announcer: Announcer,
    pub tracker: Tracker,
    pub roster: Arc<Roster>,
    pub remote_messages: watch::Sender<RemoteOutbox>,
    pub lock_inode: u64,
    pub stopping: bool,
}

/// Sent after every commit, so that waiting requests read the store again.
#[derive(Clone, Debug, Default)]
pub struct Pulse {
    pub config_error: Option<String>,
    pub outage: Option<Arc<Outage>>,
}

#[derive(Clone)]
pub struct Handle {
    jobs: mpsc::Sender<Job>,
    pub pulse: watch::Receiver<Pulse>,
    pub roster: Arc<Roster>,
    pub remote_messages: watch::Receiver<RemoteOutbox>,
    pub receipts: watch::Sender<Receipts>,
}

impl Handle {
    pub async fn call<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Engine) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let (reply, answer) = oneshot::channel();
        self.post(move |engine| drop(reply.send(job(engine))));
        answer.await.unwrap_or_else(|_| Err(Problem::Unavailable("the daemon is stopping".to_owned())))
    }

    pub fn stop(&self) {
        self.post(|engine| engine.stopping = true);
    }

    pub fn post(&self, job: impl FnOnce(&mut Engine) + Send + 'static) {
        let _ = self.jobs.send(Box::new(job));
    }
}

impl Engine {
    /// Returns once the stored sessions are up to date. The receiver fires when the thread has ended.
    pub fn start(paths: Paths, lock: &File) -> Result<(Handle, oneshot::Receiver<()>), StartError> {
        let (jobs, queue) = mpsc::channel();
        let (pulse, pulses) = watch::channel(Pulse::default());
        let config = config_file::at_start(&paths)?;
        let (roster, remote_messages) = (Arc::new(Roster::load(&paths, &config)), watch::Sender::default());
        let receipts = watch::Sender::default();
        let handle = Handle {
            jobs,
            pulse: pulses,
            roster: roster.clone(),
            remote_messages: remote_messages.subscribe(),
            receipts,
        };
        let earlier = config_file::last_good(&paths).unwrap_or_else(|| config.clone());
        let (store, stored, loss) = sessions::load::open_store(&paths)?;
        // Not before, since an older dogwatch that can't read the database must leave the newer one's in place.
        Programs::keep_for_daemon(&paths);
        let mut engine = Self {
            store,
            tracker: crate::workspace::worktrees::start_tracker(config.clone(), handle.clone()),
            config,
            roster,
            remote_messages,
            host: host::at_start(&paths, Timestamp::now()),
            clock: Clock::new(Timestamp::now(), Instant::now()),
            beat: Beat::default(),
            keep_awake: KeepAwake::default(),
            dependents: BTreeSet::new(),
            sessions: HashMap::new(),
            due: BTreeSet::new(),
            alarms: BTreeSet::new(),
            removals: HashMap::new(),
            discovery: Discovery::default(),
            has_backlog: true,
            is_counting: false,
            sweep_at: Instant::now(),
            watcher: Watcher::new(handle.clone()),
            handle: handle.clone(),
            runtime: tokio::runtime::Handle::current(),
            pulse,
            pool_feed: PoolFeed::default(),
            announcer: Announcer::default(),
            lock_inode: lock.metadata().map_or(0, |lock| lock.ino()),
            stopping: false,
            paths,
        };
        engine.wake(Interest::Home);
        engine.reload_config();
        engine.load(stored, loss);
        engine.load_remote_messages();
        engine.load_outboxes(&earlier);
        engine.step_all_due();
        engine.discover();
        engine.review_keep_awake();
        let (on_end, ended) = oneshot::channel::<()>();
        std::thread::spawn(move || {
            engine.run(&queue);
            drop(on_end);
        });
        Ok((handle, ended))
    }

    fn run(mut self, queue: &mpsc::Receiver<Job>) {
        while !self.stopping {
            self.count_backlog();
            self.due.extend(self.watcher.growth.look(Instant::now()));
            let waits = [
                self.watcher.growth.time_to_next(Instant::now()),
                self.remember_descendants(),
                self.review_remote_messages(),
                self.time_to_next_alarm(),
                self.beat(),
                self.discovery.time_to_next(),
                self.announce(),
            ];
            let wait = waits.into_iter().flatten().fold(self.time_to_next_sweep(), Duration::min);
            self.clock.intend_to_wait(wait);
            for job in queue.recv_timeout(wait).into_iter().chain(queue.try_iter()).take(BATCH) {
                job(&mut self);
            }
            let now = self.now();
            while let Some((_, id)) = self.alarms.first().filter(|(at, _)| *at <= now).cloned() {
                self.alarms.pop_first();
                self.due.insert(id);
            }
            self.step_all_due();
            if self.discovery.time_to_next() == Some(Duration::ZERO) {
                self.discover();
            }
            if self.time_to_next_sweep().is_zero() {
                self.sweep();
            }
        }
    }

    pub fn step_all_due(&mut self) {
        for id in std::mem::take(&mut self.due) {
            // A failure sets its own alarm.
            let _ = self.refresh(&id);
        }
        self.end_outage_if_caught_up();
    }

    fn time_to_next_alarm(&self) -> Option<Duration> {
        if !self.due.is_empty() {
            return Some(Duration::ZERO);
        }
        let (at, _) = self.alarms.first()?;
        Some(Duration::try_from(at.duration_since(Timestamp::now())).unwrap_or_default().min(LONGEST_WAIT))
    }

    fn wake(&mut self, interest: Interest) {
        match interest {
            Interest::Session(id) => drop(self.due.insert(id)),
            Interest::Discovery => self.discovery.note_sign(),
            Interest::Config => self.reload_config(),
            // Another daemon can now take the same path, and two must never act on one set of sessions.
            Interest::Home
                if !self.paths.lock().metadata().is_ok_and(|lock| lock.ino() == self.lock_inode) =>
            {
                self.stopping = true;
            }
            Interest::Home => drop(self.watcher.set(Interest::Home, vec![self.paths.lock()])),
        }
    }

    fn notice(&mut self, detail: String) {
        tracing::warn!("{detail}");
        if let Err(error) = self.store.log(&Event::Notice { detail }, Timestamp::now()) {
            tracing::error!(%error, "can't save a notice");
        }
        self.pulse.send_modify(|_| {});
    }
}
