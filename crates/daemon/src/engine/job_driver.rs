//! The jobs as last committed, and what has come in for their next step.

use std::collections::BTreeSet;
use std::sync::Arc;

use dogwatch_config::Paths;
use dogwatch_core::{Change, JobId, Jobs, Outlook, RefNews, TaskId, TaskResult};
use jiff::Timestamp;

use super::handle::Handle;
use super::report::Report;
use crate::jobs::refs::RefReader;
use crate::jobs::tasks::{TaskReport, TaskRunner};

pub struct JobDriver {
    pub table: Arc<Jobs>,
    pub tasks: TaskRunner,
    pub refs: RefReader,
    /// Kept until a step has committed them.
    pub results: Vec<(TaskId, TaskResult)>,
    pub ref_news: Vec<RefNews>,
    /// The jobs whose sessions have changed since the last step.
    pub session_news: BTreeSet<JobId>,
    /// What that step left, unless something else has changed a row since.
    pub outlook: Option<Outlook>,
    /// The jobs that have been committed since the other parts last heard. `None` if no row has been.
    pub changed: Option<BTreeSet<JobId>>,
    pub is_due: bool,
    pub wake_at: Option<Timestamp>,
}

impl JobDriver {
    pub fn new(paths: &Paths, handle: &Handle) -> Self {
        Self {
            table: Arc::default(),
            tasks: TaskRunner::new(paths.clone(), handle.sender(Report::Task)),
            refs: RefReader::new(paths.clone(), handle.sender(Report::RefsRead)),
            results: Vec::new(),
            ref_news: Vec::new(),
            session_news: BTreeSet::new(),
            outlook: None,
            changed: None,
            is_due: false,
            wake_at: None,
        }
    }

    pub fn make_due(&mut self) {
        self.is_due = self.table.batches().next().is_some();
    }

    pub fn take_result(&mut self, TaskReport { id, result }: TaskReport) {
        self.results.push((id, result));
        self.make_due();
    }

    /// After their commit.
    pub fn note(&mut self, changes: &[Change]) {
        for change in changes {
            match change {
                Change::Batch(batch) => {
                    Arc::make_mut(&mut self.table).put_batch(batch.clone());
                    self.changed.get_or_insert_default();
                }
                Change::Job { job, .. } => {
                    Arc::make_mut(&mut self.table).put_job(job.clone());
                    self.changed.get_or_insert_default().insert(job.id);
                }
                _ => continue,
            }
            self.outlook = None;
        }
    }

    /// `None` while no job waits for a time.
    pub fn next_step_at(&self) -> Option<Timestamp> {
        if self.is_due { Some(Timestamp::UNIX_EPOCH) } else { self.wake_at }
    }
}
