//! All the jobs and batches of a host.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::batch::{BaseCheck, Batch};
use super::ids::{BatchId, JobId};
use super::job::Job;
use super::refusal::JobRefusal;
use super::status::{JobReason, JobState};
use super::task::OpenTask;
use crate::model::Usage;

/// A copy shares its jobs with the original until they are changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Jobs {
    batches: BTreeMap<BatchId, Arc<Batch>>,
    jobs: Arc<BTreeMap<JobId, Arc<Job>>>,
    /// Those that aren't at rest, and those that were roused or changed since they were put.
    busy: BTreeSet<JobId>,
    /// A sentence for each batch that is left out, since one of its rows is damaged or a newer release's.
    pub unreadable: Vec<String>,
}

impl Jobs {
    pub fn put_batch(&mut self, batch: Arc<Batch>) {
        self.batches.insert(batch.id, batch);
    }

    /// Its batch and its prerequisites must be put too.
    pub fn put_job(&mut self, job: Arc<Job>) {
        match job.is_at_rest() {
            true => self.busy.remove(&job.id),
            false => self.busy.insert(job.id),
        };
        Arc::make_mut(&mut self.jobs).insert(job.id, job);
    }

    /// They are few, however long the backlog is.
    pub(crate) fn busy(&self) -> impl Iterator<Item = &Arc<Job>> + Clone {
        self.busy.iter().map(|&id| self.job(id))
    }

    pub(crate) fn busy_in(&self, batch: BatchId) -> impl Iterator<Item = &Arc<Job>> {
        self.busy().filter(move |job| job.id.batch == batch)
    }

    /// Counts it among the busy ones, unless its batch is unreadable.
    pub(crate) fn rouse(&mut self, id: JobId) {
        self.busy.extend(self.jobs.contains_key(&id).then_some(id));
    }

    /// Oldest first.
    pub fn batches(&self) -> impl DoubleEndedIterator<Item = &Arc<Batch>> {
        self.batches.values()
    }

    /// Those that were pruned too.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Arc<Job>> + Clone {
        self.jobs.values()
    }

    pub fn of(&self, batch: BatchId) -> impl DoubleEndedIterator<Item = &Arc<Job>> + Clone {
        self.jobs.range(JobId { batch, number: 0 }..=JobId { batch, number: u32::MAX }).map(|(_, job)| job)
    }

    /// No job or batch is ever removed, so every id that was handed out has one.
    pub fn job(&self, id: JobId) -> &Arc<Job> {
        &self.jobs[&id]
    }

    pub fn batch(&self, id: BatchId) -> &Arc<Batch> {
        &self.batches[&id]
    }

    pub fn get(&self, id: JobId) -> Option<&Arc<Job>> {
        self.jobs.get(&id)
    }

    pub(crate) fn get_batch(&self, id: BatchId) -> Option<&Arc<Batch>> {
        self.batches.get(&id)
    }

    pub(crate) fn job_mut(&mut self, id: JobId) -> &mut Job {
        self.busy.insert(id);
        Arc::make_mut(Arc::make_mut(&mut self.jobs).get_mut(&id).expect("no job is ever removed"))
    }

    pub(crate) fn batch_mut(&mut self, id: BatchId) -> &mut Batch {
        Arc::make_mut(self.batches.get_mut(&id).expect("no batch is ever removed"))
    }

    /// The newest of that name, which is the one that isn't pruned if any is.
    pub fn named(&self, name: &str) -> Result<&Arc<Job>, JobRefusal> {
        let newest = self.all().filter(|job| job.name == name).max_by_key(|job| (!job.is_pruned, job.id));
        newest.ok_or_else(|| JobRefusal::NoJob(name.to_owned()))
    }

    /// At least one.
    pub fn all_named(&self, names: &[String]) -> Result<BTreeSet<JobId>, JobRefusal> {
        let (pruned, others): (Vec<_>, Vec<_>) = self.all().partition(|job| job.is_pruned);
        let ids = HashMap::<_, _>::from_iter(pruned.into_iter().chain(others).map(|job| (&job.name, job.id)));
        names.first().ok_or(JobRefusal::NoneGiven)?;
        names
            .iter()
            .map(|name| ids.get(name).copied().ok_or_else(|| JobRefusal::NoJob(name.clone())))
            .collect()
    }

    pub fn is_open(&self, batch: BatchId) -> bool {
        self.of(batch).any(|job| !job.is_closed())
    }

    /// Whether any job goes on without a person.
    pub fn is_under_way(&self) -> bool {
        self.batches().any(|batch| batch.is_under_way)
    }

    pub fn usage_of(&self, batch: BatchId) -> Usage {
        let mut total = Usage::default();
        self.of(batch).for_each(|job| total += job.usage());
        total
    }

    /// The daemon runs these, and no others.
    pub fn open_tasks(&self) -> impl Iterator<Item = &OpenTask> {
        let of_jobs = self.busy().filter_map(|job| job.task.as_ref());
        self.batches().flat_map(|batch| batch.open_tasks()).chain(of_jobs)
    }

    /// With the prerequisites of those, and so on.
    pub fn with_prerequisites(&self, jobs: impl IntoIterator<Item = JobId>) -> BTreeSet<JobId> {
        let (mut found, mut unseen) = (BTreeSet::new(), Vec::from_iter(jobs));
        while let Some(id) = unseen.pop() {
            if found.insert(id) {
                unseen.extend(self.job(id).prerequisites());
            }
        }
        found
    }

    /// Whether more can happen to any of these without a person.
    pub fn goes_on(&self, jobs: impl IntoIterator<Item = JobId>) -> bool {
        let rebuilt =
            BTreeSet::from_iter(self.batches().filter(|it| self.is_being_rebuilt(it)).map(|it| it.id));
        // A rebuild can send a ready job back, and an acceptance can let its dependants go on.
        let is_in_a_merge = |job: &Job| {
            (job.merged.is_some() && rebuilt.contains(&job.id.batch))
                || (self.batch(job.id.batch).acceptance.is_some() && job.has_final_commit())
        };
        let (mut seen, mut unseen) = (BTreeSet::new(), Vec::from_iter(jobs));
        while let Some(id) = unseen.pop() {
            let job = self.job(id);
            match (job.status.state, job.status.reason) {
                _ if job.status.is_active || is_in_a_merge(job) => return true,
                _ if !seen.insert(id) => {}
                (JobState::Waiting, Some(JobReason::After)) => unseen.extend(job.prerequisites()),
                (JobState::Waiting, Some(JobReason::BaseFailing)) => unseen.extend(self.fixer_for(job)),
                _ => {}
            }
        }
        false
    }

    /// A merge that is at work in git ends before the rebuild begins.
    fn is_being_rebuilt(&self, batch: &Batch) -> bool {
        batch
            .merge
            .as_ref()
            .is_some_and(|merge| merge.is_rebuild || self.of(batch.id).any(|job| job.is_stale()))
    }

    pub fn base_check_of(&self, job: &Job) -> Option<&BaseCheck> {
        self.batch(job.id.batch).base_checks.get(job.options.check.as_ref()?)
    }

    /// The job that runs alone, since this one's check fails on the base.
    pub fn fixer_for(&self, job: &Job) -> Option<JobId> {
        let BaseCheck::Failed { fixer, .. } = self.base_check_of(job)? else { return None };
        fixer.filter(|&fixer| self.job(fixer).options.check == job.options.check)
    }
}
