//! What a person who isn't looking is told of jobs: that a batch is over. One job's trouble waits until then, since the
//! others go on.

use super::incident::{Incident, IncidentDetail, IncidentKind};
use crate::jobs::{Batch, Job, JobState, Jobs};
use crate::model::{ActionKind, advice};

/// Of the jobs that need a person.
const MOST_NAMED: usize = 5;

impl Jobs {
    /// Each with its subject.
    pub fn incidents(&self) -> Vec<(Incident, String)> {
        let of_batch = |batch: &Batch| Some((self.end_of(batch)?, format!("batch {}", batch.name)));
        self.batches().filter_map(|batch| of_batch(batch)).collect()
    }

    fn end_of(&self, batch: &Batch) -> Option<Incident> {
        let since = batch.over_since.filter(|_| self.is_open(batch.id))?;
        let with = |state| self.of(batch.id).filter(move |job| job.status.state == state);
        let (ready, stuck) = (with(JobState::Ready).count(), with(JobState::NeedsYou).count());
        let flagged = with(JobState::Ready).filter(|job| !job.flags().is_empty()).count();
        let counts = [
            (
                true,
                format!(
                    "{ready} ready{}",
                    if flagged > 0 { format!(" ({flagged} flagged)") } else { String::new() }
                ),
            ),
            (stuck > 0, format!("{stuck} {} you", if stuck == 1 { "needs" } else { "need" })),
        ];
        let left = [JobState::Waiting, JobState::Held].map(|state| {
            let count = with(state).count();
            (count > 0, format!("{count} {state}"))
        });
        let counts: Vec<String> = counts.into_iter().chain(left).filter(|it| it.0).map(|it| it.1).collect();
        let cause = |job: &Job| Some(format!("\n{}: {}", job.name, job.status.reason?));
        let causes: String = with(JobState::NeedsYou).take(MOST_NAMED).filter_map(|job| cause(job)).collect();
        let news = IncidentDetail::new(IncidentKind::Finished, "is over", counts.join(", ") + &causes, since)
            .with_advice(advice![ActionKind::ListJobs.untargeted()]);
        let open = [JobState::NeedsYou, JobState::Ready, JobState::Waiting, JobState::Held];
        let jobs = open.into_iter().flat_map(with).take(MOST_NAMED).map(|job| job.name.to_string());
        let news = IncidentDetail { jobs: jobs.collect(), ..news };
        Some(Incident { key: format!("batch/{}/{since}", batch.id.0), news: Some(news) })
    }
}
