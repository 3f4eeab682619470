//! Once the faults have stopped and nothing is left to happen: what each job has come to, and whether that is true.

use std::time::Duration;

use dogwatch_core::*;

use super::agent::{Doing, Seat};
use super::backlog::{Habits, Hold};
use super::coverage::Reached;
use super::faults::Afflictions;
use super::git::{File, MAIN};
use super::night::Night;
use super::person::order;

impl Night {
    pub fn judge_morning(&mut self) {
        if self.has_failed() {
            return;
        }
        self.tell(format_args!("MORNING"));
        self.clock.awake += Duration::from_hours(1);
        self.check_second_step();
        let is_task_open = self.jobs.open_tasks().next().is_some();
        self.check(!is_task_open, "no task is left open");
        self.check(!self.jobs.goes_on(self.plans.iter().map(|plan| plan.id)), "nothing goes on at rest");
        for place in 0..self.plans.len() {
            let job = self.job(place);
            let JobStatus { state, reason, detail, .. } = &job.status;
            self.tell(format_args!("j{place} is {state} {reason:?}: {detail}"));
            self.check(self.is_true(place), &format!("a job is {state} ({reason:?}) only if that is true"));
            self.check_accounts(place);
            if *state == JobState::Ready {
                self.check_ready(place);
            }
        }
        for batch in Vec::from_iter(self.jobs.batches().filter(|it| !it.is_replaced).cloned()) {
            self.check_branch(&batch);
        }
        let is_needed = |seat: &Seat| seat.is(Doing::Asking) || seat.is_with_person || seat.has_had_mishap;
        let is_quiet = self.seats.iter().all(|seat| seat.process.is_none() || is_needed(seat));
        self.check(is_quiet, "no agent stays awake with nothing to do");
    }

    fn is_true(&self, place: usize) -> bool {
        use JobReason::*;
        let (job, plan, git) = (self.job(place), &self.plans[place], &self.git);
        let (batch, (by_job, by_batch)) =
            (&self.batches[&job.id.batch], self.spent(place, |seat| seat.tokens));
        let seats = self.seats.iter().filter(|seat| seat.job == place);
        let has_failed = |commit: &Commit, command: &str| {
            self.evidence.checks.contains(&(commit.clone(), command.to_owned(), false))
        };
        let has_red_base =
            plan.check.is_some_and(|check| has_failed(&self.jobs.batch(job.id.batch).base, check));
        let has_red_check = job.check.as_ref().is_some_and(|it| has_failed(&it.commit, &it.command));
        let has_had = |reason| {
            plan.troubles.contains(&reason) || self.evidence.troubles.contains(&(job.id.batch, reason))
        };
        match (job.status.state, job.status.reason) {
            (JobState::Accepted, _) => true,
            (state, _) if plan.is_cancelled => state == JobState::Cancelled,
            (JobState::Ready, _) => job
                .commit()
                .is_some_and(|it| git.branches[&job.branch()] == *it && !git.holds(&git.branches[MAIN], it)),
            (JobState::Held, _) => plan.hold != Hold::Released,
            (JobState::Waiting, Some(After)) => {
                job.prerequisites().any(|id| !self.jobs.job(id).is_finished())
            }
            (JobState::Waiting, Some(Time)) => batch.stop_at.is_some_and(|at| at <= self.clock.wall()),
            (JobState::Waiting, Some(Budget)) => batch.budget.is_some_and(|budget| by_batch >= budget),
            (JobState::Waiting, Some(BaseFailing)) => {
                let is_mending = |other: usize| {
                    other != place && self.plans[other].check == plan.check && !self.job(other).is_closed()
                };
                has_red_base && self.places_in(job.id.batch).into_iter().any(is_mending)
            }
            (JobState::Waiting, Some(Slot)) => {
                self.seats.iter().filter(|seat| seat.process.is_some()).count() as u32
                    >= self.job_policy.max_agents
            }
            (JobState::NeedsYou, Some(CheckFailed)) => has_red_check || plan.is_steered,
            (JobState::NeedsYou, Some(BaseFailing)) => has_red_base && has_red_check,
            (JobState::NeedsYou, Some(Budget)) => plan.budget.is_some_and(|budget| by_job >= budget),
            (JobState::NeedsYou, Some(Blocked)) => seats.clone().any(|seat| seat.is_blocked),
            (JobState::NeedsYou, Some(Permission)) => seats.clone().any(|seat| seat.is(Doing::Asking)),
            (JobState::NeedsYou, Some(reason @ (Session | NoVerdict))) => {
                has_had(reason) || seats.clone().any(|seat| seat.has_had_mishap)
            }
            (JobState::NeedsYou, Some(reason)) => has_had(reason),
            _ => false,
        }
    }

    fn check_accounts(&mut self, place: usize) {
        let (job, (spent, _)) = (self.job(place), self.spent(place, |seat| seat.tokens));
        self.check(job.usage().tokens() == spent, "a job counts all that its sessions have used");
    }

    fn check_branch(&mut self, batch: &Batch) {
        let has_had_failure = self.evidence.troubles.contains(&(batch.id, JobReason::TaskFailed));
        let Some(tip) = self.git.branches.get(&batch.branch()) else { return };
        // Work that has left the branch may live on in a job that the person has accepted.
        let finished = self.jobs.of(batch.id).filter(|job| job.is_finished()).filter_map(|job| job.commit());
        let trees = Vec::from_iter(finished.map(|commit| self.git.tree(commit)));
        let is_wanted = |(file, content): (&File, &u32)| match file {
            File::Work(job) if self.plans[*job].id.batch == batch.id => {
                trees.iter().any(|tree| tree.get(file) == Some(content))
            }
            _ => true,
        };
        let is_exact =
            self.git.tree(tip).iter().all(is_wanted) || (has_had_failure && batch.rebuild_failure.is_some());
        self.check(is_exact, "at rest a batch's branch holds only its ready and accepted jobs");
    }

    /// The person has cancelled a prerequisite, or has accepted one that conflicts with the others.
    fn lacks_a_start(&self, job: &Job) -> bool {
        let has = |stage| job.prerequisites().any(|id| self.jobs.job(id).stage == stage);
        let advice = self.jobs.next_for(job).1.map(|action| action.kind);
        has(JobStage::Cancelled) || (has(JobStage::Accepted) && advice == Some(ActionKind::CancelJob))
    }

    /// The agents mend their ways, and the person lifts the budgets and retries whatever isn't finished and can be.
    pub fn finish_all(&mut self) {
        self.afflictions = Afflictions::default();
        self.plans.iter_mut().for_each(|plan| plan.habits = Habits::default());
        let is_open =
            |night: &Self, job: usize| !night.job(job).is_finished() && !night.plans[job].is_cancelled;
        for _ in 0..2 * self.plans.len() + 2 {
            for job in Vec::from_iter((0..self.plans.len()).filter(|&job| is_open(self, job))) {
                if self.lacks_a_start(&self.job(job)) {
                    self.tell(format_args!("PERSON gives up on j{job}"));
                    self.give_order(job, order(JobControl::Cancel, job));
                    continue;
                }
                self.tell(format_args!("PERSON gets j{job} going"));
                let mut retry = order(JobControl::Retry, job);
                retry.caps.tokens = Some(0);
                (retry.for_batch.tokens, retry.for_batch.dollars) = (Some(0), Some(0.0));
                let is_for_agent = matches!(
                    self.job(job).status.reason,
                    Some(JobReason::CheckFailed | JobReason::Conflict | JobReason::BaseFailing)
                );
                self.give_order(job, retry);
                // With no rounds, only a person sends work back.
                if is_for_agent && self.job_policy.max_rounds == 0 {
                    self.revise(job);
                }
            }
            self.run_until_rest();
        }
        self.judge_morning();
        let is_done = (0..self.plans.len()).all(|job| !is_open(self, job));
        self.check(is_done, "a person can get every job finished");
        self.coverage.insert(Reached::AllFinished);
    }
}
