//! Running the open tasks of jobs. Each has a thread that starts its worker, or finds it, and waits for its result.

mod attend;
mod held;
mod places;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use dogwatch_config::{Config, Paths};
use dogwatch_core::{OpenTask, TaskId, TaskResult};
use dogwatch_workspace::ProjectSetup;

use self::attend::Attendant;
pub use self::places::{is_marker, log_file, logs_folder, marker, root_processes};
use crate::report::ReportSender;

pub struct TaskReport {
    pub id: TaskId,
    pub result: TaskResult,
}

pub struct TaskRunner {
    paths: Paths,
    reports: ReportSender<TaskReport>,
    runtime: tokio::runtime::Handle,
    /// A task stays after its report, until it is no longer open.
    started: BTreeMap<TaskId, (Arc<Attendant>, Option<JoinHandle<()>>)>,
    /// The tasks that had a folder when this daemon started, until the first sync.
    inherited: Vec<TaskId>,
}

impl TaskRunner {
    /// Call it inside the runtime.
    pub fn new(paths: Paths, reports: ReportSender<TaskReport>) -> Self {
        let (runtime, inherited) = (tokio::runtime::Handle::current(), places::with_folders(&paths));
        Self { paths, reports, runtime, started: BTreeMap::new(), inherited }
    }

    /// Starts each of these that isn't running, and ends and forgets every other. It never blocks.
    pub fn sync<'a>(&mut self, open: impl Iterator<Item = &'a OpenTask>, config: &Config) {
        let mut ids = BTreeSet::new();
        for task in open {
            ids.insert(&task.id);
            if !self.started.contains_key(&task.id) {
                self.start(task, config);
            }
        }
        let inherited = self.inherited.drain(..).filter(|id| !ids.contains(id));
        let inherited = inherited.map(|id| (Arc::new(Attendant::new(self.paths.clone(), id)), None));
        let closed = self.started.extract_if(.., |id, _| !ids.contains(id)).map(|(_, started)| started);
        for (attendant, thread) in closed.chain(inherited) {
            if let Err(error) = thread::Builder::new().spawn(move || attendant.withdraw(thread)) {
                tracing::error!(%error, "can't clear a task away");
            }
        }
    }

    fn start(&mut self, open: &OpenTask, config: &Config) {
        let attendant = Arc::new(Attendant::new(self.paths.clone(), open.id.clone()));
        let (project, timeout) =
            (ProjectSetup::of(&config.project(&open.repository)), config.jobs.check_timeout());
        let (its, task, runtime, reports) =
            (attendant.clone(), open.clone(), self.runtime.clone(), self.reports.clone());
        let thread = thread::Builder::new().name("task".to_owned()).spawn(move || {
            let id = task.id.clone();
            if let Some(result) = its.see_through(task, project, timeout, &runtime) {
                reports.send(TaskReport { id, result });
            }
        });
        if let Err(error) = &thread {
            let result = TaskResult::Failed(format!("the daemon can't start a thread: {error}"));
            self.reports.send(TaskReport { id: open.id.clone(), result });
        }
        self.started.insert(open.id.clone(), (attendant, thread.ok()));
    }
}
