//! The checks of every commit of jobs against what has truly been checked, reviewed, merged and asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use dogwatch_core::*;

use super::coverage::Reached;
use super::git::{self, File, MAIN};
use super::night::Night;

/// What a fault or a deed at a session sets off has reached the jobs by then.
const AFTERMATH: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Evidence {
    /// Each run of a command on a commit, and whether it passed.
    pub checks: BTreeSet<(Commit, String, bool)>,
    pub tasks_run: BTreeSet<TaskId>,
    /// What is in each reviewer's copy.
    pub copies: BTreeMap<PathBuf, Commit>,
    /// What has gone wrong in the tasks of batches.
    pub troubles: BTreeSet<(BatchId, JobReason)>,
    /// The jobs of the person's last `accept`, with their prerequisites.
    pub accepting: BTreeMap<BatchId, Vec<usize>>,
    /// The jobs of which `goes_on` has said no, while nobody has disturbed them since.
    pub resting: BTreeSet<usize>,
    disturbed_until: Duration,
}

impl Night {
    pub fn note_disturbance(&mut self) {
        self.evidence.resting.clear();
        self.evidence.disturbed_until = self.clock.awake + AFTERMATH;
    }

    pub fn has_pass(&self, job: usize, commit: &Commit) -> bool {
        let passed = |check: &str| self.evidence.checks.contains(&(commit.clone(), check.to_owned(), true));
        self.plans[job].check.is_none_or(passed)
    }

    pub fn holds_prerequisites(&self, job: usize, commit: &Commit) -> bool {
        let is_held =
            |other: &Job| other.is_finished() && other.commit().is_some_and(|it| self.git.holds(commit, it));
        self.plans[job].after.iter().all(|&other| is_held(&self.job(other)))
    }

    pub fn check_evidence(&mut self, before: &Jobs) {
        let jobs = self.jobs.clone();
        let checks = jobs.open_tasks().filter(|open| open.is_check()).count() as u32;
        self.check(checks <= self.job_policy.checks, "the host keeps to jobs.checks");
        for batch in jobs.batches() {
            for open in batch.open_tasks().filter(|open| before.open_tasks().all(|old| old.id != open.id)) {
                match &open.task {
                    Task::Publish { to, .. } => self.check_publication(batch, to),
                    Task::Advance { from, to, .. } => self.check_acceptance(batch, from, to),
                    _ => {}
                }
            }
            self.coverage.extend(batch.is_replaced.then_some(Reached::BatchReplaced));
        }
        // A budget that runs out stops the agents that wait for a person too, which nobody could foresee.
        let lacks_budget = |job: &Job| job.status.reason == Some(JobReason::Budget);
        if jobs.all().any(|job| lacks_budget(job) && !before.get(job.id).is_some_and(|old| lacks_budget(old)))
        {
            self.evidence.resting.clear();
        }
        for place in 0..self.plans.len() {
            let job = self.job(place);
            let old = before.get(job.id).map(|old| &old.stage);
            match &job.stage {
                stage if Some(stage) == old => {}
                JobStage::Ready => self.check_ready(place),
                JobStage::Accepted => self.check_accepted(place),
                JobStage::Merging if old == Some(&JobStage::Ready) => {
                    _ = self.coverage.insert(Reached::RebuildFailed)
                }
                _ => {}
            }
            self.coverage.insert(Reached::Status(job.status.state, job.status.reason));
            self.check_rest(place);
        }
    }

    fn check_publication(&mut self, batch: &Batch, to: &Commit) {
        let is_merged = |job: &Job| batch.merge.iter().flat_map(|it| &it.jobs).any(|(id, _)| *id == job.id);
        let is_held = |job: &Job| {
            job.commit().is_some_and(|it| self.git.holds(to, it))
                && (job.stage == JobStage::Ready || is_merged(job))
        };
        let is_checked = |job: usize| !is_held(&self.job(job)) || self.has_pass(job, to);
        self.check(
            self.places_in(batch.id).into_iter().all(is_checked),
            "every tip of a batch's branch was checked",
        );
        self.coverage.extend(batch.merge.as_ref().filter(|it| it.is_rebuild).map(|_| Reached::Rebuild));
    }

    fn check_acceptance(&mut self, batch: &Batch, from: &Commit, to: &Commit) {
        let asked = self.evidence.accepting.remove(&batch.id).unwrap_or_default();
        let is_checked = |&job: &usize| self.job(job).stage == JobStage::Accepted || self.has_pass(job, to);
        let is_checked = asked.iter().all(is_checked);
        let is_asked_for = |file: &File| !matches!(file, File::Work(job) if !asked.contains(job));
        let has_no_other = git::changed(self.git.tree(from), self.git.tree(to)).iter().all(is_asked_for);
        self.check(
            !asked.is_empty() && has_no_other,
            "the person's branch gets only the jobs that they accept",
        );
        self.check(self.git.holds(to, from), "the person's branch only moves forward");
        self.check(is_checked, "the person's branch moves only to a checked commit");
        self.coverage.extend((*from != batch.base).then_some(Reached::AcceptAfterMove));
    }

    fn has_all_work(&self, job: usize, commit: &Commit) -> bool {
        self.git.tree(commit).get(&File::Work(job)).copied() == self.plans[job].work
    }

    pub fn check_ready(&mut self, place: usize) {
        let (job, plan) = (self.job(place), &self.plans[place]);
        let Some(commit) = job.commit() else { return self.check(false, "a ready job has a commit") };
        let tip = self.git.branches.get(&self.jobs.batch(job.id.batch).branch());
        let heard =
            self.seats.iter().filter(|it| it.job == place && it.reviews.is_none()).flat_map(|it| &it.heard);
        let was_heard = |revision: &String| heard.clone().any(|it| it.text.contains(revision));
        let rules = [
            (self.has_pass(place, commit), "no job is ready without a pass of that very commit"),
            (tip.is_some_and(|tip| self.git.holds(tip, commit)), "a ready job is in its batch's branch"),
            (self.holds_prerequisites(place, commit), "a ready job holds its prerequisites as they are"),
            (self.has_all_work(place, commit), "a ready job's commit has all its agent's work"),
            (plan.revisions.iter().all(was_heard), "a ready job's agent has had every revision"),
            (
                !plan.has_reviewer || plan.approved.contains(&plan.work),
                "no job is ready without its approval",
            ),
            (
                job.base_commit().is_some_and(|it| self.git.tree(it) != self.git.tree(commit)),
                "an empty diff isn't ready",
            ),
            (!plan.is_cancelled, "a cancelled job stays cancelled"),
        ];
        rules.into_iter().for_each(|(holds, rule)| self.check(holds, rule));
    }

    fn check_accepted(&mut self, place: usize) {
        let job = self.job(place);
        let Some(commit) = job.commit() else { return self.check(false, "an accepted job has a commit") };
        let is_merged = self.git.holds(&self.git.branches[MAIN], commit);
        let is_empty = job.base_commit().is_some_and(|start| self.git.tree(start) == self.git.tree(commit));
        self.check(is_merged || is_empty, "an accepted job is in the person's branch");
        self.check(self.has_all_work(place, commit), "an accepted job's commit has all its agent's work");
    }

    fn check_rest(&mut self, place: usize) {
        use JobState::{Checking, Reviewing, Running};
        let job = self.job(place);
        if self.evidence.resting.contains(&place) {
            let is_at_work = matches!(job.status.state, Running | Checking | Reviewing);
            self.check(!is_at_work, "goes_on is false only when nothing more will happen by itself");
        } else if self.evidence.disturbed_until < self.clock.awake && !self.jobs.goes_on([job.id]) {
            self.evidence.resting.insert(place);
        }
    }
}
