//! A decision about jobs in the making.

use std::sync::Arc;

use jiff::Timestamp;

use crate::coordinator::transaction::{Change, Transaction};
use crate::jobs::{
    Batch, BatchId, Job, JobId, JobPolicy, JobReason, JobSession, JobStage, JobState, Jobs, OpenTask,
    SettingsId, Task, TaskId,
};
use crate::model::Event;
use crate::session::Session;

/// Every rule takes one.
pub(super) struct Step<'t, 'a> {
    pub transaction: &'t mut Transaction<'a>,
    pub jobs: Jobs,
    pub policy: JobPolicy,
    pub now: Timestamp,
    pub wake_at: Option<Timestamp>,
    pub scope: Scope,
}

/// How much of the jobs at rest a step looks at. `outlook.rs` says when less than all is enough.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Nothing,
    /// Their sessions are known to be unchanged.
    Rows,
    RowsAndSessions,
}

impl<'t, 'a> Step<'t, 'a> {
    pub fn new(transaction: &'t mut Transaction<'a>) -> Self {
        let (view, now) = (transaction.view, transaction.now);
        let (jobs, policy) = (view.jobs().clone(), view.job_policy());
        Self { transaction, jobs, policy, now, wake_at: None, scope: Scope::RowsAndSessions }
    }

    pub fn in_view(&self) -> Box<dyn Iterator<Item = &Arc<Job>> + '_> {
        if self.scope != Scope::Nothing { Box::new(self.jobs.all()) } else { Box::new(self.jobs.busy()) }
    }

    pub fn in_view_of(&self, batch: BatchId) -> Box<dyn Iterator<Item = &Arc<Job>> + '_> {
        if self.scope != Scope::Nothing {
            Box::new(self.jobs.of(batch))
        } else {
            Box::new(self.jobs.busy_in(batch))
        }
    }

    /// As it is now. Later changes don't show in it.
    pub fn job(&self, id: JobId) -> Arc<Job> {
        self.jobs.job(id).clone()
    }

    pub fn batch(&self, id: BatchId) -> Arc<Batch> {
        self.jobs.batch(id).clone()
    }

    /// `None` too if it has been removed.
    pub fn session(&self, session: Option<&JobSession>) -> Option<&Session> {
        self.transaction.session(&session?.id).ok().filter(|session| session.removal().is_none())
    }

    /// Whether that time has come. If not, the step is repeated when it has.
    pub fn reached(&mut self, time: Timestamp) -> bool {
        if self.now < time {
            self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
        }
        self.now >= time
    }

    /// A check that was running is of no more use. Work in git is left to finish, and nothing overtakes it.
    pub fn enter(&mut self, id: JobId, stage: JobStage) {
        let job = self.jobs.job_mut(id);
        job.task.take_if(|task| task.is_check());
        job.stage = stage;
    }

    pub fn call_person(&mut self, id: JobId, reason: JobReason, detail: String, retry: JobStage) {
        self.enter(id, JobStage::Stuck { reason, detail, retry: retry.into() });
    }

    pub fn open_task(&mut self, id: JobId, task: Task) {
        let repository = self.jobs.batch(id.batch).repository.clone();
        let job = self.jobs.job_mut(id);
        job.tasks_opened += 1;
        let id = TaskId(format!("{}-{}-{}", id.batch.0, id.number, job.tasks_opened));
        job.task = Some(OpenTask { id, repository, settings: job.options.settings.clone(), task });
    }

    /// The caller stores it in the batch. Jobs are numbered from 1.
    pub fn task_of_batch(&mut self, id: BatchId, settings: SettingsId, task: Task) -> OpenTask {
        let batch = self.jobs.batch_mut(id);
        batch.tasks_opened += 1;
        let id = TaskId(format!("{}-0-{}", id.0, batch.tasks_opened));
        OpenTask { id, repository: batch.repository.clone(), settings, task }
    }

    /// Adds the rows that have changed to the transaction, and returns the table as it will be.
    pub fn finish(self) -> Jobs {
        let before = self.transaction.view.jobs();
        for batch in self.jobs.batches() {
            if before.get_batch(batch.id).is_none_or(|old| !Arc::ptr_eq(old, batch) && old != batch) {
                self.transaction.add(Change::Batch(batch.clone()));
            }
        }
        for job in self.jobs.busy() {
            let old = before.get(job.id);
            if old.is_none_or(|old| !Arc::ptr_eq(old, job) && old != job) {
                let event = old.is_none_or(|old| is_news(old, job)).then(|| event_of(job));
                self.transaction.add(Change::Job { job: job.clone(), event });
            }
        }
        self.jobs
    }
}

/// Thousands of jobs can change their reason to wait at once.
fn is_news(old: &Job, new: &Job) -> bool {
    let (old, new) = (&old.status, &new.status);
    old.state != new.state || (new.state == JobState::NeedsYou && old.reason != new.reason)
}

fn event_of(job: &Job) -> Event {
    Event::Job {
        job: job.name.clone(),
        job_state: job.status.state.to_string(),
        job_reason: job.status.reason.map(|reason| reason.to_string()),
        detail: job.status.detail.clone(),
    }
}
