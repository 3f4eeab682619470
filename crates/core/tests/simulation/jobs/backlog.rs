//! The evening: the settings, the repository, the jobs that are added, and how each job's agent will behave.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use dogwatch_core::*;
use jiff::Timestamp;

use super::agent::{AGENTS, TOKENS_A_REQUEST, dollars};
use super::coverage::Reached;
use super::git::{CHECKS, File, MAIN, Tree};
use super::night::{Night, TROUBLED};
use super::person::Deed;

/// What the person has asked of one job, and what has truly happened to it. Its name is `j` and its place.
pub struct Plan {
    pub id: JobId,
    pub after: Vec<usize>,
    pub check: Option<&'static str>,
    pub has_reviewer: bool,
    pub budget: Option<u64>,
    pub not_before: Option<Timestamp>,
    pub habits: Habits,

    pub hold: Hold,
    pub is_cancelled: bool,
    pub asked_at: Timestamp,
    /// The person has given an order about it since it was added.
    pub is_steered: bool,
    pub has_had_message: bool,
    pub revisions: Vec<String>,
    /// Since the person last asked for work on it.
    pub rounds: u32,
    pub trees_sent_back: Vec<Tree>,
    /// The content of its agent's newest work, and those that a reviewer has approved.
    pub work: Option<u32>,
    pub approved: BTreeSet<Option<u32>>,
    /// It began on a base that fails its check.
    pub mends_base: bool,
    /// The reasons to call a person that the world has had.
    pub troubles: BTreeSet<JobReason>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    Held,
    /// The person has held it and then written to its agent, which releases some jobs.
    Either,
    Released,
}

/// Each count is of the turns in which its agent will still do that.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    pub false_claims: u32,
    pub idle_turns: u32,
    pub blocked_turns: u32,
    pub unmarked_turns: u32,
    pub questions: u32,
    pub ignored_conflicts: u32,
    pub objections: u32,
    pub silent_reviews: u32,
    /// A false claim changes nothing from the last.
    pub is_stubborn: bool,
    pub shared_file: Option<u32>,
    pub clashes: bool,
    pub brings_glue: bool,
}

#[derive(Default)]
pub struct BatchPlan {
    pub parallel: Option<u32>,
    /// Jobs that began under an earlier number go on.
    pub most_parallel: u32,
    pub budget: Option<u64>,
    pub is_budget_in_dollars: bool,
    pub stop_at: Option<Timestamp>,
}

pub fn name_of(job: usize) -> String {
    format!("j{job}")
}

impl Night {
    pub fn set_up(&mut self) {
        let dice = &mut self.dice;
        let reserve = dice.pick(&[0, 10]);
        self.job_policy = JobPolicy {
            parallel: dice.number(1..4),
            checks: dice.number(1..3),
            max_rounds: dice.pick(&[0, 1, 2, 3, 3, 3]),
            max_agents: dice.pick(&[1, 2, 3, 10]),
            reserve,
        };
        let deny_after = dice.one_in(2).then(|| dice.seconds(30..300));
        self.policy = Policy { deny_after, reserve, ..Policy::default() };
        let mut tree = Tree::from([(File::Shared(0), 0), (File::Shared(1), 0)]);
        tree.extend(dice.one_in(5).then(|| (File::Broken(dice.pick(&CHECKS)), 0)));
        let base = self.git.commit(tree, &[]);
        self.git.branches.insert(MAIN.to_owned(), base);
        let job_policy = self.job_policy;
        self.tell(format_args!("{job_policy:?}"));

        self.start_daemon();
        self.add_jobs(5);
        if self.plans.len() > 2 && self.dice.one_in(6) {
            self.plan_loss_of_glue();
        }
        for _ in 0..self.dice.number(0..3) {
            let later = self.dice.percent_of(TROUBLED, 0..20);
            self.after(later, |night| night.add_jobs(3));
        }
        self.plan_faults();
        self.plan_deeds();
    }

    /// The others pass together only with the first job, which the person then cancels.
    fn plan_loss_of_glue(&mut self) {
        for (place, plan) in self.plans.iter_mut().enumerate() {
            plan.habits = Habits { clashes: place > 0, brings_glue: place == 0, ..Habits::default() };
        }
        self.after(TROUBLED / 2, |night| night.act(Deed::Cancel, 0));
    }

    pub fn add_jobs(&mut self, most: u32) {
        let (first, now, dice) = (self.plans.len(), self.clock.wall(), &mut self.dice);
        let places = first..first + dice.number(1..most + 1) as usize;
        let prerequisites = Vec::from_iter(places.clone().map(|place| {
            Vec::from_iter((0..place).filter(|&other| dice.one_in(if other < first { 12 } else { 4 })))
        }));
        let jobs = places.clone().zip(&prerequisites).map(|(place, after)| NewJob {
            text: format!("Do the job {}.", name_of(place)),
            name: Some(name_of(place)),
            after: after.iter().copied().map(name_of).collect(),
            priority: dice.one_in(5).then(|| dice.number(0..3) as i32),
            ..NewJob::default()
        });
        let jobs = jobs.collect();
        let agent = |at: usize| JobAgent {
            name: AGENTS[at].to_owned(),
            account: Some(AGENTS[at].to_owned()),
            counts_tokens: true,
            reports_cost: true,
        };
        let check = dice.pick(&[Some(CHECKS[0]), Some(CHECKS[0]), Some(CHECKS[0]), Some(CHECKS[1]), None]);
        let budget = dice.one_in(6).then(|| u64::from(dice.number(1..8)) * TOKENS_A_REQUEST);
        let options = JobOptions {
            settings: SettingsId("settings".into()),
            agents: dice.pick(&[&[0][..], &[0, 1], &[1, 0]]).iter().copied().map(agent).collect(),
            reviewer: dice.one_in(3).then(|| agent(dice.pick(&[0, 1]))),
            check: check.map(str::to_owned),
            priority: 0,
            not_before: dice.one_in(10).then(|| now + dice.minutes(1..10)),
            caps: Caps { tokens: budget, ..Caps::default() },
        };
        let batch_budget = dice.one_in(6).then(|| u64::from(dice.number(2..25)) * TOKENS_A_REQUEST);
        let is_in_dollars = dice.one_in(3);
        let for_batch = BatchChange {
            parallel: dice.one_in(4).then(|| dice.number(1..5)),
            tokens: batch_budget.filter(|_| !is_in_dollars),
            dollars: batch_budget.filter(|_| is_in_dollars).map(dollars),
            stop_at: dice.one_in(8).then(|| now + dice.minutes(1..12)),
        };
        let request = AddJobs {
            actor: Actor::Person,
            jobs,
            repository: "/code".into(),
            base: self.git.branches[MAIN].clone(),
            is_base_named: false,
            target: Some(MAIN.to_owned()),
            batch: dice.one_in(3).then(|| "other".to_owned()),
            for_batch,
            options: options.clone(),
            is_held: dice.one_in(15),
            is_import: true,
            is_dry_run: false,
        };
        let is_held = request.is_held;
        // A later budget would replace one of its kind only.
        let mut kinds =
            self.batches.values().filter(|it| it.budget.is_some()).map(|it| it.is_budget_in_dollars);
        if batch_budget.is_some() && kinds.any(|kind| kind != is_in_dollars) {
            return;
        }
        self.ask(request, |night, added| {
            for (&id, after) in added.added.iter().zip(prerequisites) {
                let habits = night.choose_habits();
                let name = name_of(night.plans.len());
                night.tell(format_args!("PERSON adds {name} {id:?} after {after:?} {habits:?}"));
                night.plans.push(Plan {
                    id,
                    after,
                    check,
                    has_reviewer: options.reviewer.is_some(),
                    budget,
                    not_before: options.not_before,
                    habits,
                    hold: if is_held { Hold::Held } else { Hold::Released },
                    is_cancelled: false,
                    asked_at: now,
                    is_steered: false,
                    has_had_message: false,
                    revisions: Vec::new(),
                    rounds: 0,
                    trees_sent_back: Vec::new(),
                    work: None,
                    approved: BTreeSet::new(),
                    mends_base: false,
                    troubles: BTreeSet::new(),
                });
            }
            night.tell(format_args!("  with {options:?} {for_batch:?}"));
            let batch = night.batches.entry(added.added[0].batch).or_default();
            batch.parallel = for_batch.parallel.or(batch.parallel);
            batch.most_parallel =
                batch.most_parallel.max(batch.parallel.unwrap_or(night.job_policy.parallel));
            batch.stop_at = for_batch.stop_at.or(batch.stop_at);
            if batch_budget.is_some() {
                (batch.budget, batch.is_budget_in_dollars) = (batch_budget, is_in_dollars);
            }
            night.coverage.extend((night.batches.len() > 1).then_some(Reached::SeveralBatches));
        });
        if is_held && self.plans.len() > first {
            places.for_each(|job| self.perhaps_release(job, Duration::from_mins(5)));
        }
    }

    fn choose_habits(&mut self) -> Habits {
        let dice = &mut self.dice;
        let mut turns = |odds| if dice.one_in(odds) { dice.pick(&[1, 1, 2, 9]) } else { 0 };
        Habits {
            false_claims: turns(5),
            idle_turns: turns(20),
            blocked_turns: turns(15),
            unmarked_turns: turns(15).min(2),
            questions: turns(8),
            ignored_conflicts: turns(6),
            objections: turns(4),
            silent_reviews: turns(5),
            is_stubborn: dice.one_in(3),
            shared_file: dice.one_in(3).then(|| dice.number(0..2)),
            clashes: dice.one_in(3),
            brings_glue: dice.one_in(4),
        }
    }

    pub fn job(&self, job: usize) -> Arc<Job> {
        self.jobs.job(self.plans[job].id).clone()
    }

    pub fn place_of(&self, id: JobId) -> usize {
        self.plans.iter().position(|plan| plan.id == id).expect("the person added every job")
    }

    pub fn places_in(&self, batch: BatchId) -> Vec<usize> {
        (0..self.plans.len()).filter(|&job| self.plans[job].id.batch == batch).collect()
    }
}
