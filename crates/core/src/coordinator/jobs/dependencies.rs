//! The prerequisites of new jobs: finding those that are named, and refusing a cycle.

use std::collections::{BTreeSet, HashMap};

use super::adding::{AddJobs, at_line};
use super::names;
use crate::coordinator::rejection::Rejection;
use crate::jobs::{BatchId, JobId, JobRefusal, JobStage, Jobs};

/// A prerequisite of a new job.
#[derive(Clone, Copy)]
pub(super) enum Link {
    /// By its place in the request.
    Listed(usize),
    Existing(JobId),
}

impl AddJobs {
    /// The prerequisites of each job. One that is known keeps those that it has.
    pub(super) fn links(&self, jobs: &Jobs, known: &[Option<JobId>]) -> Result<Vec<Vec<Link>>, Rejection> {
        let link_to = |place: usize| known[place].map_or(Link::Listed(place), Link::Existing);
        let mut by_name = HashMap::new();
        by_name.extend(
            self.of_repository(jobs).filter_map(|job| Some((job.label.as_deref()?, Link::Existing(job.id)))),
        );
        by_name.extend(self.of_repository(jobs).map(|job| (job.name.as_str(), Link::Existing(job.id))));
        let mut listed = HashMap::new();
        for (place, job) in self.jobs.iter().enumerate() {
            if let Some(name) =
                job.name.as_deref().filter(|&name| listed.insert(name, link_to(place)).is_some())
            {
                return Err(at_line(job, JobRefusal::NamedTwice(name.to_owned())));
            }
        }
        by_name.extend(listed);
        let finished = self.of_repository(jobs).filter(|job| job.is_finished() && !job.is_pruned);
        let open_batches =
            BTreeSet::from_iter(jobs.all().filter(|job| !job.is_closed()).map(|job| job.id.batch));
        let finished = finished.filter(|job| open_batches.contains(&job.id.batch));
        let finished: HashMap<_, _> =
            finished.map(|it| ((it.file.as_deref(), it.label.as_deref()), it.id)).collect();

        let mut links = Vec::new();
        for (place, job) in self.jobs.iter().enumerate() {
            let unknown = |name: &String| at_line(job, JobRefusal::UnknownPrerequisite(name.clone()));
            let named =
                job.after.iter().map(|name| by_name.get(name.as_str()).copied().ok_or_else(|| unknown(name)));
            let previous = place.checked_sub(1).filter(|_| job.is_after_previous).map(link_to);
            let ticked = job.after_ticked.iter().filter_map(|name| {
                [job.file.as_deref(), None]
                    .into_iter()
                    .find_map(|file| finished.get(&(file, Some(name))).copied())
            });
            let all = named
                .chain(ticked.map(Link::Existing).chain(previous).map(Ok))
                .collect::<Result<Vec<_>, _>>()?;
            links.push(if known[place].is_some() { Vec::new() } else { all });
        }
        let places = |links: &Vec<Link>| {
            Vec::from_iter(
                links.iter().filter_map(|it| if let Link::Listed(place) = it { Some(*place) } else { None }),
            )
        };
        let Some(cycle) = find_cycle(&Vec::from_iter(links.iter().map(places))) else { return Ok(links) };
        let name = |&place: &usize| {
            self.jobs[place].name.clone().unwrap_or_else(|| names::slug(&self.jobs[place].text))
        };
        Err(at_line(&self.jobs[cycle[0]], JobRefusal::Cycle(cycle.iter().take(20).map(name).collect())))
    }
}

/// Only an accepted job's commit is sure to stay as it is, whatever its own batch does.
pub(super) fn check_reach(jobs: &Jobs, batch: BatchId, id: JobId) -> Result<JobId, JobRefusal> {
    let job = jobs.job(id);
    if id.batch == batch || job.stage == JobStage::Accepted {
        return Ok(id);
    }
    let batch = jobs.batch(id.batch).name.clone();
    Err(JobRefusal::OtherBatch { job: job.name.clone(), state: job.status.state, batch })
}

/// `edges[n]` has the places of the prerequisites of job `n`. Returns a cycle, with its first job again at the end.
fn find_cycle(edges: &[Vec<usize>]) -> Option<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        Unseen,
        OnPath,
        Cleared,
    }
    let mut visits = vec![Visit::Unseen; edges.len()];
    for root in 0..edges.len() {
        // A chain can be as long as a batch, which is too deep for recursion.
        let mut path = vec![(root, edges[root].iter())];
        while let Some((job, prerequisites)) = path.last_mut() {
            visits[*job] = Visit::OnPath;
            match prerequisites.next().map(|&next| (next, visits[next])) {
                None => {
                    visits[*job] = Visit::Cleared;
                    path.pop();
                }
                Some((next, Visit::Unseen)) => path.push((next, edges[next].iter())),
                Some((next, Visit::OnPath)) => {
                    return Some(
                        path.iter()
                            .map(|(job, _)| *job)
                            .skip_while(|&job| job != next)
                            .chain([next])
                            .collect(),
                    );
                }
                Some((_, Visit::Cleared)) => {}
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_found_without_the_jobs_that_only_lead_to_it() {
        assert_eq!(find_cycle(&[vec![1], vec![2], vec![3, 1], vec![]]), Some(vec![1, 2, 1]));
        assert_eq!(find_cycle(&[vec![0]]), Some(vec![0, 0]));
        assert_eq!(find_cycle(&[vec![1, 2], vec![2], vec![]]), None);
        assert_eq!(
            find_cycle(&Vec::from_iter(
                (1..=10_000).map(|next| Vec::from_iter((next < 10_000).then_some(next)))
            )),
            None
        );
    }
}
