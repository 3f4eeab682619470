//! Which of the jobs in an import the repository has had already.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::adding::{AddJobs, NewJob};
use super::prompts;
use crate::jobs::{Job, JobId, JobStage, Jobs};

impl AddJobs {
    pub(super) fn of_repository<'j>(&self, jobs: &'j Jobs) -> impl Iterator<Item = &'j Arc<Job>> {
        jobs.all().filter(|job| jobs.batch(job.id.batch).repository == self.repository)
    }

    /// An issue is known by its address, and another job by its name and text, or while it is open by its name and file.
    pub(super) fn known<'j>(&'j self, jobs: &'j Jobs) -> Vec<Option<JobId>> {
        let mut by_text = HashMap::<_, VecDeque<JobId>>::new();
        let (mut by_source, mut by_label) = (HashMap::new(), HashMap::new());
        let (cancelled, others): (Vec<_>, Vec<_>) = self
            .of_repository(jobs)
            .filter(|_| self.is_import)
            .partition(|job| job.stage == JobStage::Cancelled);
        // Naming another batch is how a person starts over.
        let stands =
            |job: &&Arc<Job>| self.batch.as_ref().is_none_or(|name| jobs.batch(job.id.batch).name == *name);
        for job in others.into_iter().chain(cancelled.into_iter().filter(stands)) {
            by_text.entry((job.label.as_deref(), &*job.text)).or_default().push_back(job.id);
            job.source.iter().for_each(|source| _ = by_source.entry(source.as_str()).or_insert(job.id));
            let place = job.file.as_deref().zip(job.label.as_deref());
            by_label.extend(place.filter(|_| !job.is_closed()).map(|place| (place, job.id)));
        }
        let find = |new: &'j NewJob| match &new.source {
            Some(source) => by_source.get(source.as_str()).copied(),
            None => by_text
                .get_mut(&(new.name.as_deref(), new.text.as_str()))
                .and_then(VecDeque::pop_front)
                .or_else(|| by_label.get(&(new.file.as_deref()?, new.name.as_deref()?)).copied()),
        };
        self.jobs.iter().map(find).collect()
    }

    /// An import changes no job that it knows.
    pub(super) fn notices_of_known(&self, jobs: &Jobs, known: &[Option<JobId>]) -> Vec<String> {
        let pairs = self.jobs.iter().zip(known).filter_map(|(new, id)| Some((new, jobs.job((*id)?))));
        let notice = |applies: &dyn Fn(&NewJob, &Job) -> bool, words: &str| {
            let names = pairs.clone().filter(|(new, old)| applies(new, old)).map(|(_, old)| old.name.clone());
            let names = Vec::from_iter(names);
            (!names.is_empty()).then(|| format!("{}: {words}", prompts::some_of(&names)))
        };
        let notices = [
            notice(
                &|_, old| old.stage == JobStage::Cancelled,
                "cancelled before; a new --batch adds those again",
            ),
            notice(
                &|new, old| !old.is_closed() && *old.text != new.text,
                "edited since the import, and not changed; `dogwatch job revise` does that",
            ),
            notice(
                &|_, old| {
                    !old.is_closed()
                        && self.options.check.is_some()
                        && old.options.check != self.options.check
                },
                "imported with another check, which stays; `dogwatch job retry --all --check CMD` changes it",
            ),
        ];
        notices.into_iter().flatten().collect()
    }
}
