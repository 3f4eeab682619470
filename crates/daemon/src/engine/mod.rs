//! The one thread that owns the sessions and writes to the store.
//!
//! It sleeps until a holder, a file, a request or a deadline gives it a reason to take a step.

pub mod caller;
pub mod config_file;
pub mod dispatch;
pub mod file_growth;
pub mod full_disk;
pub mod handle;
pub mod host;
pub mod report;
pub mod request;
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

use dogwatch_config::programs::Programs;
use dogwatch_config::{Config, Paths};
use dogwatch_core::{Event, Host, SessionId};
use dogwatch_forge::Tracker;
use dogwatch_os::awake::KeepAwake;
use dogwatch_os::clock::Clock;
use dogwatch_remote::RemoteOutbox;
use dogwatch_remote::roster::Roster;
use dogwatch_store::Store;
use jiff::Timestamp;
use tokio::sync::{oneshot, watch};

use self::handle::{Handle, Pulse, Queued};
use self::host::Beat;
use self::report::Report;
use self::teams::pool_feed::PoolFeed;
use self::watcher::FileChanges;
use self::watcher::{Interest, Watcher};
use crate::StartError;
use crate::discovery::scan::Discovery;
use crate::notify::announcer::Announcer;
use crate::report::ReportSender;
use crate::runner::report::RunReport;
use crate::runner::supervised::Supervised;

/// Requests and reports taken at a time, so that a flood of them can't hold up the steps that they call for.
const BATCH: usize = 256;
/// Alarms are calendar times, and a wait doesn't notice the clock being set or the host asleep.
pub const LONGEST_WAIT: Duration = Duration::from_mins(1);

/// An editor saves in several steps, and the first can leave the file empty.
const FOR_AN_EDITOR: Duration = Duration::from_millis(100);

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
    pub run_reports: ReportSender<RunReport>,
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

impl Engine {
    /// Returns once the stored sessions are up to date. The receiver fires when the thread has ended.
    pub fn start(paths: Paths, lock: &File) -> Result<(Handle, oneshot::Receiver<()>), StartError> {
        let (sender, queue) = mpsc::channel();
        let (pulse, pulses) = watch::channel(Pulse::default());
        let config = config_file::at_start(&paths)?;
        let (roster, remote_messages) = (Arc::new(Roster::load(&paths, &config)), watch::Sender::default());
        let receipts = watch::Sender::default();
        let handle = Handle {
            queue: sender,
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
            watcher: Watcher::new(handle.sender(Report::FilesChanged)),
            run_reports: handle.sender(Report::Run),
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

    fn run(mut self, queue: &mpsc::Receiver<Queued>) {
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
            for queued in queue.recv_timeout(wait).into_iter().chain(queue.try_iter()).take(BATCH) {
                self.dispatch(queued);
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

    fn take_run_report(&mut self, RunReport { session, run, event }: RunReport) {
        if let Some(supervised) = self.sessions.get_mut(&session).filter(|it| it.session.run.number == run) {
            supervised.take_event(event);
            self.due.insert(session);
        }
    }

    fn take_file_changes(&mut self, changes: FileChanges) {
        for interest in self.watcher.touched_by(changes) {
            if interest == Interest::Config {
                self.report_after(FOR_AN_EDITOR, Report::ConfigEdited);
            } else {
                self.wake(interest);
            }
        }
    }

    pub fn report_after(&self, delay: Duration, report: Report) {
        let handle = self.handle.clone();
        self.runtime.spawn(async move {
            tokio::time::sleep(delay).await;
            handle.report(report);
        });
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
