//! Which job's agent may start, and why another has to wait.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::accounts::Accounts;
use super::step::Step;
use super::{base, budget, start, status};
use crate::jobs::{BaseCheck, BatchId, Job, JobAgent, JobId, JobReason, JobStage};
use crate::model::{Caps, Mutation, Usage, broken};

/// What a step knows of the whole host, worked out once.
pub(super) struct Gate {
    pub conditions: Conditions,
    /// By each batch that has a budget.
    used: BTreeMap<BatchId, Usage>,
    /// The batches that have a free slot, and a job that waits only since the host allows no more live agents.
    pub crowded_out: BTreeSet<BatchId>,
    pub has_admitted: bool,
}

/// The part of that which decides whether a job may start.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Conditions {
    pub accounts: Accounts,
    is_auto_off: bool,
    /// The batches whose budget is used up.
    spent: BTreeMap<BatchId, Wait>,
    /// Those that have no free slot.
    full: BTreeSet<BatchId>,
}

/// Why a job waits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Wait {
    Prerequisites,
    StartTime,
    StopTime,
    Tokens,
    Cost,
    BaseCheck,
    BaseFailing,
    Limit,
    Reserve,
    AutoOff,
}

impl Gate {
    pub fn new(step: &mut Step) -> Self {
        let with_budget =
            step.jobs.batches().filter(|it| !it.is_replaced && it.options.caps != Caps::default());
        let used = BTreeMap::from_iter(with_budget.map(|batch| (batch.id, step.jobs.usage_of(batch.id))));
        let spent = BTreeMap::from_iter(used.iter().filter_map(|(&batch, &used)| {
            let caps = step.jobs.batch(batch).options.caps;
            let lacks_tokens = caps.tokens.is_some_and(|cap| used.tokens() >= cap);
            budget::is_spent(caps, used)
                .then_some((batch, if lacks_tokens { Wait::Tokens } else { Wait::Cost }))
        }));
        let has_work = step
            .jobs
            .busy()
            .chain(step.jobs.all())
            .any(|job| !job.is_closed() && job.stage != JobStage::Ready);
        let accounts = if has_work { Accounts::read(step) } else { Accounts::default() };
        let is_auto_off = has_work && step.transaction.view.is_auto_off();
        let conditions = Conditions { accounts, is_auto_off, spent, full: BTreeSet::new() };
        Self { conditions, used, crowded_out: BTreeSet::new(), has_admitted: false }
    }

    /// The job's and its batch's, each with what is used of it.
    pub fn budgets(&self, step: &Step, job: &Job) -> [(Caps, Usage); 2] {
        let used = self.used.get(&job.id.batch).copied().unwrap_or_default();
        [(job.options.caps, job.usage()), (step.jobs.batch(job.id.batch).options.caps, used)]
    }

    /// What ends a turn that is under way, and lets none begin.
    pub fn stop(&self, step: &mut Step, job: &Job) -> Option<Wait> {
        if stop_time(step, job).is_some_and(|at| step.reached(at)) && !broken(Mutation::IgnoreStopTime) {
            return Some(Wait::StopTime);
        }
        self.conditions.spent.get(&job.id.batch).copied()
    }

    /// The first of these that may start.
    fn choose<'j>(
        &self,
        step: &mut Step,
        job: &Job,
        mut agents: impl Iterator<Item = &'j JobAgent> + Clone,
    ) -> Result<&'j JobAgent, Wait> {
        self.stop(step, job).map_or(Ok(()), Err)?;
        let Conditions { accounts, is_auto_off, .. } = &self.conditions;
        match agents.clone().find(|agent| accounts.is_free(agent)) {
            Some(_) if *is_auto_off => Err(Wait::AutoOff),
            Some(agent) => Ok(agent),
            None if agents.any(|agent| accounts.is_limited(agent)) => Err(Wait::Limit),
            None => Err(Wait::Reserve),
        }
    }

    /// Everything but a slot. A job that has a conversation stays with that agent.
    pub fn check<'j>(&self, step: &mut Step, job: &'j Job) -> Result<&'j JobAgent, Wait> {
        if is_for_review(job) {
            return self.choose(step, job, job.options.reviewer.iter());
        }
        if !start::has_prerequisites(&step.jobs, job) {
            return Err(Wait::Prerequisites);
        }
        if job.options.not_before.is_some_and(|at| !step.reached(at)) {
            return Err(self.stop(step, job).unwrap_or(Wait::StartTime));
        }
        let own = job.session.as_ref().filter(|&session| step.session(Some(session)).is_some());
        let agents = job.options.agents.iter().filter(|agent| own.is_none_or(|own| own.agent == agent.name));
        let chosen = self.choose(step, job, agents);
        match step.jobs.base_check_of(job) {
            _ if matches!(chosen, Err(Wait::StopTime | Wait::Tokens | Wait::Cost))
                || !base::applies_to(job) =>
            {
                chosen
            }
            None | Some(BaseCheck::Running(_)) => Err(Wait::BaseCheck),
            Some(BaseCheck::Failed { .. }) if base::is_being_fixed(&step.jobs, job) => Err(Wait::BaseFailing),
            Some(BaseCheck::Passed | BaseCheck::Failed { .. }) => chosen,
        }
    }
}

/// Its batch's, unless a person has asked for work on it since.
pub(super) fn stop_time(step: &Step, job: &Job) -> Option<Timestamp> {
    step.jobs.batch(job.id.batch).options.stop_at.filter(|&at| job.asked_at < at)
}

/// Its agent or its reviewer can't go on until it gets a slot.
pub(super) fn lacks_slot(job: &Job) -> bool {
    job.stage == JobStage::Queued
        || (job.stage == JobStage::AwaitingReview { copy: None } && job.task.is_none())
}

fn is_for_review(job: &Job) -> bool {
    matches!(job.stage, JobStage::AwaitingReview { .. })
}

/// For a job that has a slot. `None` if it has to wait after all.
pub(super) fn agent_for(step: &mut Step, gate: &Gate, id: JobId) -> Option<String> {
    let job = step.job(id);
    let may_start = !job.is_held && !budget::is_spent(job.options.caps, job.usage());
    gate.check(step, &job).ok().filter(|_| may_start).map(|agent| agent.name.clone())
}

/// Hands out the free slots. Reviews go first, and work that was begun goes before new work.
pub(super) fn admit(step: &mut Step, gate: &mut Gate) -> Vec<JobId> {
    let (mut queue, mut begun) = (Vec::new(), Vec::new());
    let (mut at_work, mut live) = (BTreeMap::<BatchId, u32>::new(), 0);
    for job in step.in_view().filter(|job| !job.is_pruned) {
        let is_starting = matches!(job.stage, JobStage::Preparing { .. })
            || (is_for_review(job) && !lacks_slot(job) && !job.is_held);
        live += live_agents(step, job).max(u32::from(is_starting));
        if !lacks_slot(job) {
            begun.extend((!job.is_closed() && job.stage != JobStage::Ready).then(|| job.clone()));
        } else if !job.is_held && job.task.is_none() {
            queue.push((!is_for_review(job), job.built_on.is_none(), Reverse(job.options.priority), job.id));
        }
    }
    for job in begun {
        *at_work.entry(job.id.batch).or_default() += u32::from(status::holds_slot(step, gate, &job));
    }
    queue.sort_unstable();

    let mut admitted = Vec::new();
    gate.crowded_out.clear();
    for (.., id) in queue {
        let parallel = slots_of(step, id.batch);
        let (taken, job) = (at_work.entry(id.batch).or_default(), step.job(id));
        if budget::is_spent(job.options.caps, job.usage()) {
            let detail = budget::describe(job.options.caps, job.usage());
            let (detail, retry) = match is_for_review(&job) {
                true => (format!("{detail}, so it has had no review"), JobStage::Collecting),
                false => (detail, JobStage::Queued),
            };
            step.call_person(id, JobReason::Budget, detail, retry);
            continue;
        }
        let needs_slot = !(is_for_review(&job) && broken(Mutation::ReviewWithoutSlot));
        if (*taken >= parallel && needs_slot) || agent_for(step, gate, id).is_none() {
            continue;
        }
        let is_one_more = live_agents(step, &job) == 0;
        if is_one_more && live >= step.policy.max_agents.max(parallel) {
            gate.crowded_out.insert(id.batch);
            continue;
        }
        (*taken, live) = (*taken + 1, live + u32::from(is_one_more));
        if *taken >= parallel {
            gate.crowded_out.remove(&id.batch);
        }
        if !is_for_review(&job) {
            base::build_on_fix(step, id);
            step.enter(id, JobStage::Preparing { has_worktree: false });
        }
        admitted.push(id);
    }
    at_work.retain(|&batch, taken| *taken >= slots_of(step, batch));
    gate.conditions.full = at_work.into_keys().collect();
    gate.has_admitted |= !admitted.is_empty();
    admitted
}

fn slots_of(step: &Step, batch: BatchId) -> u32 {
    step.jobs.batch(batch).options.parallel.unwrap_or(step.policy.parallel)
}

fn live_agents(step: &Step, job: &Job) -> u32 {
    let sessions = [&job.session, &job.reviewer].into_iter().flatten().filter(|it| it.is_due_to_sleep);
    let is_live =
        |session| step.session(Some(session)).is_some_and(|it| !it.is_to_rest() && !it.is_left_down());
    sessions.map(|session| u32::from(is_live(session))).sum()
}
