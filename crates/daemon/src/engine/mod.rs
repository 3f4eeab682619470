//! The one thread that owns the sessions and writes to the store.
//!
//! It sleeps until a request, a report or a deadline gives it a reason to take a step. `dispatch.rs` lists what it does
//! for each request and report, `step.rs` takes one step of one session, `coordination/` commits what spans several,
//! and `upkeep.rs` has the work in between. Each field of `Engine` is a part that owns its state, and knows nothing
//! of the engine.

mod calendar;
pub mod caller;
mod config_file;
mod coordination;
mod cron;
mod dispatch;
mod file_growth;
mod full_disk;
pub mod handle;
mod heartbeat;
mod host;
mod job_driver;
mod jobs;
mod launch_settings;
mod notes;
mod pushes;
pub mod report;
pub mod request;
mod retention;
mod schedule;
mod session_table;
mod sessions;
mod step;
mod teams;
mod upkeep;
mod usage_counter;
mod watcher;

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use dogwatch_api as api;
use dogwatch_config::programs::Programs;
use dogwatch_config::{Config, Paths};
use dogwatch_core::{Caller, Event};
use dogwatch_remote::roster::Roster;
use dogwatch_store::Store;
use jiff::Timestamp;
use tokio::sync::{oneshot, watch};

use self::calendar::Calendar;
use self::caller::{Callers, Lineage};
use self::cron::Cron;
use self::full_disk::FullDisk;
use self::handle::{EngineStatus, Handle, Queued};
use self::heartbeat::Heartbeat;
use self::host::HostState;
use self::job_driver::JobDriver;

use self::launch_settings::drafts::Drafter;
use self::report::Report;
use self::retention::Retention;
use self::schedule::Schedule;
use self::session_table::SessionTable;
use self::sessions::family::Family;
pub use self::sessions::handoff::{Ordered as OrderedHandoff, Planned as PlannedHandoff};
pub use self::teams::asks::Ticket;
use self::teams::outbox::Outbox;
use self::teams::pool_feed::PoolFeed;
use self::usage_counter::UsageCounter;
use self::watcher::Watcher;
use crate::discovery::scan::Discovery;
use crate::notify::announcer::Announcer;
use crate::problem::Problem;
use crate::runner::effects::Runner;
use crate::runner::supervised::Supervised;
use crate::start_error::StartError;
use crate::workspace::pulls::PullTracking;
use crate::workspace::removals::Removals;

/// Requests and reports taken at a time, so that a flood of them can't hold up the steps that they call for.
const BATCH: usize = 256;

struct Engine {
    paths: Paths,
    config: Config,
    store: Store,
    full_disk: FullDisk,

    sessions: SessionTable,
    schedule: Schedule,
    calendar: Calendar,
    runner: Runner,
    watcher: Watcher,
    host: HostState,
    heartbeat: Heartbeat,

    discovery: Discovery,
    usage_counter: UsageCounter,
    retention: Retention,
    removals: Removals,
    pulls: PullTracking,
    announcer: Announcer,
    jobs: JobDriver,
    cron: Cron,

    pool_feed: PoolFeed,
    roster: Arc<Roster>,
    outbox: Outbox,

    handle: Handle,
    status: watch::Sender<EngineStatus>,
    /// Of the lock file that makes this the home's one daemon.
    lock_inode: u64,
    stopping: bool,
}

/// Returns once the stored sessions are up to date. The receiver fires when the thread has ended.
pub fn start(paths: Paths, lock: &File) -> Result<(Handle, oneshot::Receiver<()>), StartError> {
    let (sender, queue) = mpsc::channel();
    let (status, outbox) = (watch::Sender::default(), Outbox::default());
    let config = config_file::at_start(&paths)?;
    let roster = Arc::new(Roster::load(&paths, &config));
    let handle = Handle {
        queue: sender,
        runtime: tokio::runtime::Handle::current(),
        status: status.subscribe(),
        roster: roster.clone(),
        remote_messages: outbox.subscribe(),
        receipts: outbox.receipts(),
    };
    let earlier = config_file::last_good(&paths).unwrap_or_else(|| config.clone());
    let (store, stored, loss) = sessions::load::open_store(&paths)?;
    // Not before, since an older dogwatch that can't read the database must leave the newer one's in place.
    Programs::keep_for_daemon(&paths);
    let mut engine = Engine {
        store,
        full_disk: FullDisk::new(paths.state.clone()),
        sessions: SessionTable::default(),
        schedule: Schedule::default(),
        calendar: Calendar::new(handle.sender(|()| Report::Alarm)),
        runner: Runner::new(paths.clone(), handle.sender(Report::Run)),
        watcher: Watcher::new(handle.sender(Report::FilesChanged)),
        host: HostState::new(&paths),
        heartbeat: Heartbeat::new(paths.last_up()),
        discovery: Discovery::default(),
        usage_counter: UsageCounter::new(handle.sender(Report::UsageCounted)),
        retention: Retention::new(),
        removals: Removals::new(paths.worktrees.clone(), handle.sender(Report::Removal)),
        pulls: PullTracking::start(&config, handle.sender(Report::Forge)),
        announcer: Announcer::new(handle.sender(Report::Notified)),
        jobs: JobDriver::new(&paths, &handle),
        cron: Cron::new(),
        pool_feed: PoolFeed::default(),
        roster,
        outbox,
        handle: handle.clone(),
        status,
        lock_inode: lock.metadata().map_or(0, |lock| lock.ino()),
        stopping: false,
        config,
        paths,
    };
    engine.check_lock();
    engine.reload_config();
    sessions::load::load(&mut engine, stored, loss);
    engine.outbox.load(engine.store.read());
    jobs::load(&mut engine).map_err(|cause| StartError::Database { path: engine.paths.database(), cause })?;
    engine.load_announcer(&earlier);
    engine.step_all_due();
    jobs::advance_if_due(&mut engine);
    jobs::schedules::review_if_due(&mut engine);
    engine.discover();
    engine.host.review_keep_awake(engine.config.watch.keep_awake);
    let (on_end, ended) = oneshot::channel::<()>();
    std::thread::spawn(move || {
        engine.run(&queue);
        drop(on_end);
    });
    Ok((handle, ended))
}

impl Engine {
    fn run(mut self, queue: &mpsc::Receiver<Queued>) {
        while !self.stopping {
            let wait = self.poll_parts();
            self.host.intend_to_wait(wait);
            for queued in queue.recv_timeout(wait).into_iter().chain(queue.try_iter()).take(BATCH) {
                self.dispatch(queued);
            }
            let now = self.now();
            self.schedule.fire_alarms(now);
            self.step_all_due();
            jobs::advance_if_due(&mut self);
            jobs::schedules::review_if_due(&mut self);
            if self.discovery.time_to_next() == Some(Duration::ZERO) {
                self.discover();
            }
            if self.retention.time_to_next().is_zero() {
                self.sweep();
            }
        }
    }

    /// Lets each part do what is due, and returns how long the loop may sleep. An idle part names no time.
    fn poll_parts(&mut self) -> Duration {
        self.usage_counter.start_next(self.sessions.values());
        self.schedule.mark_all_due(self.watcher.poll(Instant::now()));
        let waits = [
            self.watcher.time_to_next_poll(Instant::now()),
            self.sessions.values_mut().filter_map(Supervised::poll_descendants).min(),
            teams::outgoing::tend(self),
            self.schedule.time_to_next(Timestamp::now()),
            self.calendar.time_to(self.jobs.next_step_at(), Timestamp::now()),
            self.cron.time_to_next(),
            self.heartbeat.beat(self.sessions.values()),
            self.discovery.time_to_next(),
            self.announcer.poll(&mut self.store, self.sessions.values(), &self.config, &self.paths),
        ];
        waits.into_iter().flatten().fold(self.retention.time_to_next(), Duration::min)
    }

    /// Every reading for a decision is taken here, so none can follow a monitoring gap unnoticed.
    fn now(&mut self) -> Timestamp {
        let (now, gap) = self.host.read_clock();
        if let Some(gap) = gap {
            self.schedule.mark_all_due(self.sessions.keys().cloned());
            self.heartbeat.make_due();
            self.jobs.make_due();
            self.cron.make_due();
            self.notice(gap);
        }
        now
    }

    fn callers(&self) -> Callers<'_> {
        Callers { sessions: &self.sessions, config: &self.config, paths: &self.paths }
    }

    fn drafter(&self) -> Drafter<'_> {
        Drafter { paths: &self.paths, config: &self.config, sessions: &self.sessions }
    }

    fn family(&self) -> Family<'_> {
        Family { sessions: &self.sessions, config: &self.config, store: self.store.read() }
    }

    fn caller(&mut self, lineage: &Lineage, claim: &api::Claim) -> Result<Caller, Problem> {
        // A team may have been added a moment ago.
        self.reload_config();
        self.callers().identify(lineage, claim)
    }

    fn notice(&mut self, detail: String) {
        tracing::warn!("{detail}");
        if let Err(error) = self.store.log(&Event::Notice { detail }, Timestamp::now()) {
            tracing::error!(%error, "can't save a notice");
        }
        self.wake_readers();
    }

    /// Has the requests that wait for a change read the store again.
    fn wake_readers(&self) {
        self.status.send_modify(|_| {});
    }
}
