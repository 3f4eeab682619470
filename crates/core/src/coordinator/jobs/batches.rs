//! Which batch takes new jobs, and the opening of one.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::adding::AddJobs;
use super::dependencies::Link;
use super::step::Step;
use crate::coordinator::rejection::Rejection;
use crate::jobs::{Batch, BatchId, BatchOptions, Commit, DEFAULT_BATCH, JobId, JobRefusal, Jobs, Task};

impl AddJobs {
    /// With no name given, a batch that is over and has an older base is left to the person, and a new one begins.
    pub(super) fn batch_to_join(
        &self,
        jobs: &Jobs,
        links: &[Vec<Link>],
        known: &[Option<JobId>],
        notices: &mut Vec<String>,
    ) -> Result<Option<BatchId>, Rejection> {
        let mut open =
            jobs.batches().rev().filter(|it| it.repository == self.repository && jobs.is_open(it.id));
        let mut existing = links
            .iter()
            .flatten()
            .filter_map(|it| if let Link::Existing(id) = it { Some(*id) } else { None });
        let is_all_known = known.iter().all(Option::is_some);
        let of_known = known.iter().flatten().copied().find(|&id| is_all_known && !jobs.job(id).is_closed());
        let joined = match (&self.batch, existing.find(|&id| !jobs.job(id).is_closed()).or(of_known)) {
            (Some(name), _) => open.find(|batch| batch.name == *name),
            (None, Some(other)) => Some(jobs.batch(other.batch)),
            (None, None) => open
                .find(|batch| is_default_name(&batch.name) && batch.target == self.target)
                .filter(|batch| batch.base == self.base || (batch.is_under_way && !self.is_base_named)),
        };
        if let Some(batch) = joined.filter(|batch| batch.base != self.base && !is_all_known) {
            let (name, base) = (batch.name.clone(), batch.base.short().to_owned());
            if self.is_base_named {
                return Err(JobRefusal::OtherBase { batch: name, base }.into());
            }
            notices.push(format!(
                "the batch {name} starts from {base}, not from the current commit; --batch names a new one"
            ));
        }
        if let Some(batch) = joined.filter(|batch| batch.target != self.target && !is_all_known) {
            let (name, target) = (&batch.name, batch.target.as_deref().unwrap_or("no branch"));
            notices
                .push(format!("the batch {name} was started on {target}, and `job accept` merges into that"));
        }
        Ok(joined.map(|batch| batch.id))
    }

    pub(super) fn open_batch(&self, step: &mut Step, notices: &mut Vec<String>) -> BatchId {
        let jobs = &step.jobs;
        let of_name = |name: &str| {
            let mut batches = jobs.batches().rev();
            batches.find(|it| it.repository == self.repository && it.name.eq_ignore_ascii_case(name)).cloned()
        };
        let numbered =
            (2..).map(|number| format!("{}-{number}", self.batch.as_deref().unwrap_or(DEFAULT_BATCH)));
        let first = self.batch.clone().unwrap_or_else(|| DEFAULT_BATCH.to_owned());
        let mut candidates = [first.clone()].into_iter().chain(numbered);
        let is_free =
            |name: &String| of_name(name).is_none_or(|it| !jobs.is_open(it.id) && it.acceptance.is_none());
        let name = candidates.find(is_free).unwrap_or_default();
        if name != first {
            notices.push(format!(
                "this is the new batch {name}, since {first} has open jobs on another base or branch"
            ));
        }
        let id =
            BatchId(jobs.batches().last().map_or(0, |last| last.id.0 + 1).max(step.now.as_millisecond()));
        let published = of_name(&name).and_then(|earlier| replace(step, earlier.id));
        step.jobs.put_batch(Arc::new(Batch {
            id,
            name,
            repository: self.repository.clone(),
            base: self.base.clone(),
            target: self.target.clone(),
            settings: self.options.settings.clone(),
            options: BatchOptions::default(),
            base_checks: BTreeMap::new(),
            tip: self.base.clone(),
            published,
            merge: None,
            rebuild_failure: None,
            acceptance: None,
            last_acceptance: None,
            over_since: None,
            is_replaced: false,
            is_under_way: false,
            tasks_opened: 0,
        }));
        id
    }
}

fn is_default_name(name: &str) -> bool {
    let number = name.strip_prefix(DEFAULT_BATCH).and_then(|rest| rest.strip_prefix('-'));
    name == DEFAULT_BATCH || number.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Returns where the batch leaves its branch. Work in git that is under way goes on to its end.
fn replace(step: &mut Step, id: BatchId) -> Option<Commit> {
    let batch = step.jobs.batch_mut(id);
    batch.is_replaced = true;
    batch.base_checks.clear();
    batch.merge.take_if(|merge| merge.progress.task().is_none_or(|task| task.is_check()));
    match batch.merge.as_ref().and_then(|merge| merge.progress.task()).map(|open| &open.task) {
        Some(Task::Publish { to, .. }) => Some(to.clone()),
        _ => batch.published.clone(),
    }
}
