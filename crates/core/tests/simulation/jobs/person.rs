//! The person, who steers the jobs and works in the same repository for the first part of the night.

use std::time::Duration;

use dogwatch_core::*;

use super::agent::TOKENS_A_REQUEST;
use super::backlog::{Hold, name_of};
use super::coverage::Reached;
use super::git::{CHECKS, File, MAIN};
use super::night::Night;
use crate::coverage::kinds;

kinds! {
    Deed in DEEDS {
        Add, Revise, Hold, Cancel, Retry, RaiseBudgets, ChangeCheck, Accept, AcceptAll, Propose, Message, Answer, Stop,
        Remove, CommitOnJob, CommitOnMain, MergeByHand, DeleteWorktree,
    }
}

pub fn order(control: JobControl, job: usize) -> OrderJobs {
    let (caps, for_batch) = (CapsChange::default(), BatchChange::default());
    OrderJobs {
        actor: Actor::Person,
        control,
        names: vec![name_of(job)],
        caps,
        for_batch,
        check: None,
        bases: Vec::new(),
    }
}

impl Night {
    pub fn plan_deeds(&mut self) {
        let kinds = Vec::from_iter((0..self.dice.number(2..8)).map(|_| self.dice.pick(DEEDS)));
        for _ in 0..self.dice.pick(&[0, 2, 6, 14]) {
            let (deed, time) = (self.dice.pick(&kinds), self.troubled_time());
            // Some come in quick succession, so that the second meets the first half done.
            let (second, gap) =
                (self.dice.one_in(3).then(|| self.dice.pick(DEEDS)), self.dice.seconds(0..30));
            self.after(time, move |night| {
                let Some(job) = night.choose_job(deed) else { return };
                night.act(deed, job);
                second.into_iter().for_each(|second| night.after(gap, move |night| night.act(second, job)));
            });
        }
    }

    /// Mostly one that the deed makes sense for.
    fn choose_job(&mut self, deed: Deed) -> Option<usize> {
        let state = match deed {
            Deed::Retry | Deed::RaiseBudgets | Deed::Answer => JobState::NeedsYou,
            Deed::Hold | Deed::Stop | Deed::Remove => JobState::Running,
            _ => JobState::Ready,
        };
        let all = Vec::from_iter(0..self.plans.len());
        let apt = Vec::from_iter(all.iter().copied().filter(|&job| self.job(job).status.state == state));
        let choices = if apt.is_empty() || self.dice.one_in(3) { all } else { apt };
        (!choices.is_empty()).then(|| self.dice.pick(&choices))
    }

    pub fn act(&mut self, deed: Deed, job: usize) {
        self.tell(format_args!("PERSON {deed:?} j{job}"));
        self.coverage.insert(Reached::Deed(deed));
        let branch = self.job(job).branch();
        match deed {
            Deed::Add => self.add_jobs(2),
            Deed::Revise => self.revise(job),
            Deed::Hold => {
                self.give_order(job, order(JobControl::Hold, job));
                self.perhaps_release(job, Duration::from_mins(2));
            }
            Deed::Cancel => self.give_order(job, order(JobControl::Cancel, job)),
            Deed::Retry => self.give_order(job, order(JobControl::Retry, job)),
            Deed::RaiseBudgets => {
                let more = u64::from(self.dice.number(1..6)) * TOKENS_A_REQUEST;
                let (plan, mut retry) = (&self.plans[job], order(JobControl::Retry, job));
                let batch = &self.batches[&plan.id.batch];
                retry.caps.tokens = plan.budget.map(|budget| budget + more);
                retry.for_batch.tokens =
                    batch.budget.filter(|_| !batch.is_budget_in_dollars).map(|it| it + more);
                self.give_order(job, retry);
            }
            Deed::ChangeCheck => {
                let check = Some(self.dice.pick(&CHECKS).to_owned());
                self.give_order(job, OrderJobs { check, ..order(JobControl::Retry, job) });
            }
            Deed::Accept => self.accept(Some(job), false),
            Deed::AcceptAll => self.accept(None, false),
            Deed::Propose => self.accept(Some(job), true),
            Deed::Message | Deed::Answer | Deed::Stop | Deed::Remove => self.use_session(deed, job),
            Deed::CommitOnJob
                if self.job(job).worktree.is_some()
                    && self.git.worktrees.get(&branch).is_some_and(|it| it.merging.is_none()) =>
            {
                let file =
                    if self.dice.one_in(4) { File::Bug(job, CHECKS[0]) } else { File::Note(self.serial()) };
                self.git.commit_file(&branch, file);
                self.note_branch_moved(&branch);
            }
            Deed::CommitOnMain => {
                let files = [File::Note(self.serial()), File::Shared(0), File::Clash(usize::MAX)];
                self.git.commit_file(MAIN, self.dice.pick(&files));
                self.note_branch_moved(MAIN);
            }
            Deed::MergeByHand if let Some(commit) = self.job(job).commit() => {
                let tip = self.git.branches[MAIN].clone();
                if let Ok(merged) = self.git.merge(&tip, commit) {
                    self.git.branches.insert(MAIN.to_owned(), merged);
                    self.note_branch_moved(MAIN);
                }
            }
            Deed::DeleteWorktree if self.job(job).stage == JobStage::Ready => {
                let is_clean = |files| files == self.git.tree(&self.git.branches[&branch]);
                if self.git.worktrees.get(&branch).is_some_and(|it| is_clean(&it.files)) {
                    self.git.worktrees.remove(&branch);
                }
            }
            Deed::CommitOnJob | Deed::MergeByHand | Deed::DeleteWorktree => {}
        }
    }

    pub fn perhaps_release(&mut self, job: usize, within: Duration) {
        if !self.dice.one_in(4) {
            let later = self.dice.percent_of(within, 0..100);
            self.after(later, move |night| {
                night.tell(format_args!("PERSON Release j{job}"));
                night.give_order(job, order(JobControl::Release, job));
            });
        }
    }

    pub fn give_order(&mut self, job: usize, order: OrderJobs) {
        let (control, tokens, for_batch) = (order.control, order.caps.tokens, order.for_batch);
        let check = CHECKS.into_iter().find(|&check| order.check.as_deref() == Some(check));
        self.ask(order, |night, _| {
            let (plan, now) = (&mut night.plans[job], night.clock.wall());
            let batch = night.batches.entry(plan.id.batch).or_default();
            plan.budget = tokens.or(plan.budget).filter(|&budget| budget > 0);
            batch.budget = for_batch.tokens.or(batch.budget).filter(|&budget| budget > 0);
            (plan.check, plan.is_steered) = (check.or(plan.check), true);
            match control {
                JobControl::Hold => plan.hold = Hold::Held,
                JobControl::Release => (plan.hold, plan.asked_at) = (Hold::Released, now),
                JobControl::Cancel => plan.is_cancelled = true,
                JobControl::Retry => {
                    (plan.hold, plan.is_cancelled) = (Hold::Released, false);
                    plan.not_before.take_if(|_| check.is_none());
                    night.note_request(job);
                }
            }
        });
    }

    fn note_request(&mut self, job: usize) {
        let plan = &mut self.plans[job];
        (plan.asked_at, plan.rounds, plan.is_steered) = (self.clock.wall(), 0, true);
        plan.trees_sent_back.clear();
    }

    pub fn revise(&mut self, job: usize) {
        let text = format!("Make change #{}.", self.serial());
        self.ask(
            ReviseJob { actor: Actor::Person, name: name_of(job), text: text.clone(), key: None },
            |night, _| {
                night.note_request(job);
                night.loosen_hold(job);
                night.plans[job].revisions.push(text);
            },
        );
    }

    fn loosen_hold(&mut self, job: usize) {
        if self.plans[job].hold == Hold::Held {
            self.plans[job].hold = Hold::Either;
        }
    }

    pub fn accept(&mut self, job: Option<usize>, is_pull_request: bool) {
        let is_ready = |&job: &usize| self.job(job).stage == JobStage::Ready;
        let named = job.map_or_else(|| (0..self.plans.len()).filter(is_ready).collect(), |job| vec![job]);
        let names = job.map(|job| vec![name_of(job)]);
        let request = AcceptJobs {
            actor: Actor::Person,
            names,
            commit: None,
            repository: None,
            into: None,
            pull_request: is_pull_request.then(|| SettingsId("push".into())),
        };
        self.ask(request, |night, begun| {
            for Accepting { batch, .. } in begun {
                let ids = named.iter().map(|&job| night.plans[job].id).filter(|id| id.batch == *batch);
                let jobs = night.jobs.with_prerequisites(ids.filter(|_| !is_pull_request));
                night
                    .evidence
                    .accepting
                    .insert(*batch, jobs.into_iter().map(|id| night.place_of(id)).collect());
            }
        });
    }

    /// The newest session of the job, which may be its reviewer's.
    fn use_session(&mut self, deed: Deed, job: usize) {
        let is_open_to = |at: &usize| {
            let seat = &self.seats[*at];
            let is_own = self.job(job).session.as_ref().is_some_and(|own| own.id == seat.session.id);
            seat.job == job && !seat.is_removed && (is_own || deed != Deed::Message)
        };
        let Some(at) = (0..self.seats.len()).rfind(is_open_to) else { return };
        self.note_disturbance();
        match deed {
            Deed::Message => {
                let send = Command::Send {
                    text: "One more thing.".into(),
                    attachments: Vec::new(),
                    key: None,
                    sender: Sender::Person,
                };
                if self.command(at, send) {
                    (self.seats[at].is_with_person, self.plans[job].asked_at) = (true, self.clock.wall());
                    (self.plans[job].is_steered, self.plans[job].has_had_message) = (true, true);
                    self.loosen_hold(job);
                }
            }
            Deed::Answer => _ = self.command(at, Command::Answer { request: None, answer: Answer::Allow }),
            _ if self.command(at, Command::Stop) => {
                self.plans[job].troubles.extend([JobReason::Session, JobReason::NoVerdict]);
                if deed == Deed::Remove {
                    let later = self.dice.seconds(3..20);
                    self.after(later, move |night| {
                        night.note_disturbance();
                        night.command(at, Command::Remove(WorktreeOrder::Keep));
                    });
                }
            }
            _ => {}
        }
    }
}
