//! The one thread that owns the sessions and writes to the store.
//!
//! It sleeps until a holder, a file, a request or a deadline gives it a reason to take a step.

mod announce;
mod answers;
mod arrivals;
mod asks;
mod backlog;
mod caller;
mod caps;
mod change;
mod clear;
mod clock;
mod commands;
mod create;
mod descendants;
mod diagnostics;
mod discovery;
mod effects;
mod external;
mod family;
mod fork;
mod found_settings;
mod full_disk;
mod gather;
mod growth;
mod guest;
mod host;
mod intake;
mod lanes;
mod launch;
mod link;
mod load;
mod notifications;
mod pane;
mod pane_writer;
mod pool;
mod probe;
mod reading;
mod remote_messages;
mod removal;
mod replies;
mod retention;
mod settings;
mod shell;
mod spawn;
mod step;
mod supervised;
mod takeover;
mod watcher;
mod whereabouts;
mod worktrees;
mod wrapper;
mod written;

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

use self::announce::Announcer;
use self::arrivals::Receipts;
pub use self::asks::{Ticket, Waiter};
pub use self::caller::Lineage;
pub use self::clock::Clock;
use self::discovery::Discovery;
pub use self::full_disk::Outage;
use self::host::Beat;
pub use self::launch::agent_program;
use self::pool::PoolFeed;
pub use self::remote_messages::RemoteOutbox;
pub use self::removal::Removed;
use self::supervised::Supervised;
pub use self::takeover::conversation_to_continue;
use self::watcher::{Interest, Watcher};
pub use self::worktrees::Fate;
use crate::config::Config;
use crate::forge::Tracker;
use crate::hosts::Roster;
use crate::problem::Problem;
use crate::{Paths, Programs, StartError};

type Job = Box<dyn FnOnce(&mut Engine) + Send>;

/// Jobs taken at a time, so that a flood of them can't hold up the steps that they call for.
const BATCH: usize = 256;
/// Alarms are calendar times, and a wait doesn't notice the clock being set or the host asleep.
const LONGEST_WAIT: Duration = Duration::from_mins(1);

pub struct Engine {
    paths: Paths,
    store: Store,
    config: Config,
    host: Host,
    clock: Clock,
    beat: Beat,
    keep_awake: KeepAwake,
    sessions: HashMap<SessionId, Supervised>,
    /// Sessions with something new to look at.
    due: BTreeSet<SessionId>,
    /// Sessions whose next step turns on where the others stand.
    dependents: BTreeSet<SessionId>,
    alarms: BTreeSet<(Timestamp, SessionId)>,
    removals: HashMap<SessionId, removal::Waiting>,
    discovery: Discovery,
    /// Some session's usage may be waiting to be counted.
    has_backlog: bool,
    is_counting: bool,
    sweep_at: Instant,
    watcher: Watcher,
    handle: Handle,
    runtime: tokio::runtime::Handle,
    pulse: watch::Sender<Pulse>,
    pool_feed: PoolFeed,
    announcer: Announcer,
    tracker: Tracker,
    roster: Arc<Roster>,
    remote_messages: watch::Sender<RemoteOutbox>,
    lock_inode: u64,
    stopping: bool,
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
        let config = settings::at_start(&paths)?;
        let (roster, remote_messages) = (Arc::new(Roster::load(&paths, &config)), watch::Sender::default());
        let receipts = watch::Sender::default();
        let handle = Handle {
            jobs,
            pulse: pulses,
            roster: roster.clone(),
            remote_messages: remote_messages.subscribe(),
            receipts,
        };
        let earlier = settings::last_good(&paths).unwrap_or_else(|| config.clone());
        let (store, stored, loss) = load::open_store(&paths)?;
        // Not before, since an older dogwatch that can't read the database must leave the newer one's in place.
        Programs::keep_for_daemon(&paths);
        let mut engine = Self {
            store,
            tracker: worktrees::start_tracker(config.clone(), handle.clone()),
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

    fn step_all_due(&mut self) {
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
