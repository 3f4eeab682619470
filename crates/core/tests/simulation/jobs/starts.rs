//! The checks of every start of a job's agent or reviewer, and of all that they go on to spend.

use std::collections::BTreeSet;
use std::time::Duration;

use dogwatch_core::*;

use super::agent::Seat;
use super::backlog::Hold;
use super::coverage::Reached;
use super::git::File;
use super::night::Night;

/// A daemon that has just started needs this long to end an agent.
const TO_CATCH_UP: Duration = Duration::from_secs(6);
const BRIEF: &str = "That is the job";
const REVIEW: &str = "[dogwatch] Review";
const FAILED_CHECK: &str = "on your commit ";
const ROUNDS: [&str; 3] = [FAILED_CHECK, "Your work passes alone", "A reviewer asks for changes"];

impl Night {
    /// By the job, and by its batch.
    pub fn spent(&self, job: usize, tokens: fn(&Seat) -> u64) -> (u64, u64) {
        let batch = self.plans[job].id.batch;
        let sum = |is_counted: &dyn Fn(usize) -> bool| {
            self.seats.iter().filter(|seat| is_counted(seat.job)).map(tokens).sum()
        };
        (sum(&|other| other == job), sum(&|other| self.plans[other].id.batch == batch))
    }

    /// The rule by which no agent may be at work on the job.
    fn bar(&self, job: usize, tokens: fn(&Seat) -> u64) -> Option<&'static str> {
        let (plan, now, (by_job, by_batch)) = (&self.plans[job], self.clock.wall(), self.spent(job, tokens));
        let batch = &self.batches[&plan.id.batch];
        let bars = [
            (
                plan.hold == Hold::Held || plan.is_cancelled,
                "nothing is done for a job that is held or cancelled",
            ),
            (
                batch.stop_at.is_some_and(|at| plan.asked_at < at && at <= now),
                "nothing is done past the stop time",
            ),
            (plan.budget.is_some_and(|budget| by_job >= budget), "nothing is done past a job's budget"),
            (batch.budget.is_some_and(|budget| by_batch >= budget), "nothing is done past a batch's budget"),
        ];
        bars.into_iter().find(|(applies, _)| *applies).map(|(_, rule)| rule)
    }

    /// A request that was under way when the bar came may end. What a person does with a closed job is their own affair.
    pub fn check_request(&mut self, at: usize) {
        let job = self.seats[at].job;
        let is_watched = self.daemon.is_some() && self.host.watching_since + TO_CATCH_UP < self.clock.wall();
        let is_private = self.seats[at].is_with_person && self.job(job).is_closed();
        let bar = self.bar(job, |seat| seat.tokens).filter(|_| is_watched && !is_private);
        let count = &mut self.seats[at].requests_past_a_bar;
        *count = if bar.is_some() { *count + 1 } else { 0 };
        let is_only_one = *count <= 1;
        self.check(is_only_one, bar.unwrap_or_default());
    }

    pub fn check_process(&mut self, at: usize) {
        let cwd = &self.seats[at].session.spec.cwd;
        let is_at_work = |seat: &Seat| seat.process.is_some() && !seat.session.is_to_rest();
        let is_alone = !self.seats.iter().any(|seat| seat.session.spec.cwd == *cwd && is_at_work(seat));
        self.check(is_alone, "no worktree has two agents");
    }

    pub fn hear(&mut self, at: usize, id: &MessageId) {
        let (message, seat) = (self.messages[id].1.clone(), &self.seats[at]);
        let said = |words: &str| {
            seat.heard.iter().chain([&message]).map(|it| it.text.matches(words).count()).sum::<usize>()
        };
        let is_told_once = said(BRIEF) <= 1 && self.plans[seat.job].revisions.iter().all(|it| said(it) <= 1);
        let is_new = seat.heard.iter().all(|it| it.id != *id) && (is_told_once || seat.has_had_mishap);
        let knows_job =
            said(BRIEF) + said(REVIEW) > 0 || message.sender != Sender::Job || seat.has_had_mishap;
        self.check(is_new, "no prompt is doubled");
        self.check(knows_job, "an agent is told its job before anything else about it");
        self.seats[at].heard.push(message);
    }

    pub fn check_new_session(&mut self, new: &Seat) {
        let (job, now) = (new.job, self.clock.wall());
        let workers = Vec::from_iter(self.seats.iter().filter(|it| it.job == job && it.reviews.is_none()));
        let is_first = workers.is_empty();
        let is_spare =
            |seat: &&Seat| seat.is_removed || seat.session.removal().is_some() || seat.tokens_read == 0;
        let is_spare = |seat: &&Seat| is_spare(seat) || seat.heard.is_empty();
        let is_only_one = new.reviews.is_some() || workers.iter().all(is_spare);
        let has_changed_agent =
            new.reviews.is_none() && workers.iter().any(|it| it.account() != new.account());
        let is_limited = |seat: &Seat| {
            let is_held =
                seat.is_limited_until.is_some_and(|until| now < until) && seat.session.is_held_by_limit();
            is_held && !seat.is_removed && seat.account() == new.account()
        };
        self.check(is_only_one, "no job is started twice");
        self.check(
            !self.seats.iter().any(is_limited),
            "no job goes to an account that is known to be limited",
        );
        self.coverage.extend(has_changed_agent.then_some(Reached::AgentChanged));
        if let Some(commit) = &new.reviews {
            self.check(self.has_pass(job, commit), "only a commit that has passed is reviewed");
        } else if is_first {
            self.check(
                self.plans[job].not_before.is_none_or(|at| at <= now),
                "no job starts before its time",
            );
            self.check_base(job);
        }
    }

    fn check_base(&mut self, job: usize) {
        let (batch, row) = (self.plans[job].id.batch, self.job(job));
        let is_steered = self.places_in(batch).into_iter().any(|job| self.plans[job].is_steered);
        let Some(check) = self.plans[job].check.filter(|_| !is_steered) else { return };
        let base = &self.jobs.batch(batch).base;
        let is_checked =
            self.evidence.checks.iter().any(|(commit, command, _)| commit == base && command == check);
        self.check(is_checked, "the base is checked first");
        if self.git.worktrees[&row.branch()].files.contains_key(&File::Broken(check)) {
            let is_rival = |other: &usize| {
                let plan = &self.plans[*other];
                plan.mends_base && plan.check == Some(check) && !self.job(*other).is_finished()
            };
            self.check(
                !self.places_in(batch).iter().any(is_rival),
                "one job runs alone on a base that fails",
            );
            self.plans[job].mends_base = true;
            self.coverage.insert(Reached::BaseMended);
        }
    }

    /// The job has resumed the session, or has given it this prompt.
    pub fn check_start(&mut self, at: usize, prompt: Option<&str>) {
        let job = self.seats[at].job;
        if self.bar(job, |seat| seat.tokens).is_none() {
            self.seats[at].requests_past_a_bar = 0;
        }
        let is_reviewer = self.seats[at].reviews.is_some();
        // These go to a turn that is under way, or follow one at once.
        let is_revision =
            prompt.is_some_and(|it| self.plans[job].revisions.last().is_some_and(|last| it.contains(last)));
        let is_at_once = is_revision && self.plans[job].asked_at == self.clock.wall();
        let is_reminder = is_reviewer && !prompt.is_some_and(|it| it.starts_with(REVIEW));
        if is_at_once || self.seats[at].is_with_person {
            return;
        }
        if let Some(rule) = self.bar(job, |seat| if seat.is_with_person { 0 } else { seat.tokens_read }) {
            self.check(false, rule);
        }
        if !is_reminder {
            self.seats[at].has_slot = true;
            self.check_slots(job);
        }
        if let Some(prompt) = prompt.filter(|_| !is_reviewer) {
            self.check_prerequisites(job);
            self.check_round(job, prompt);
        }
    }

    fn check_slots(&mut self, job: usize) {
        let batch = self.plans[job].id.batch;
        let has_slot = |seat: &&Seat| seat.has_slot && self.plans[seat.job].id.batch == batch;
        let at_work = self.seats.iter().filter(has_slot).count() as u32;
        self.check(at_work <= self.batches[&batch].most_parallel, "a batch keeps to its parallel");

        // A person wakes an agent whether or not there is room.
        let is_live = |seat: &&Seat| {
            !seat.session.is_to_rest()
                && !seat.session.is_left_down()
                && !self.plans[seat.job].has_had_message
        };
        // An agent that can't be put to sleep yet shares its place with its reviewer.
        let live = BTreeSet::from_iter(self.seats.iter().filter(is_live).map(|seat| seat.job)).len() as u32;
        let most =
            self.batches.values().map(|batch| batch.most_parallel).fold(self.job_policy.max_agents, u32::max);
        self.check(live <= most, "jobs keep to max_agents");
    }

    fn check_prerequisites(&mut self, job: usize) {
        let branch = self.job(job).branch();
        let worktree = &self.git.worktrees[&branch];
        // Conflicts from an earlier merge are resolved before the next.
        if worktree.merging.is_none() {
            let has_code = self.holds_prerequisites(job, &self.git.branches[&branch]);
            self.check(has_code, "no job starts without its prerequisites' code");
        }
        self.coverage.extend((self.plans[job].after.len() > 1).then_some(Reached::SeveralPrerequisites));
    }

    fn check_round(&mut self, job: usize, prompt: &str) {
        let plan = &mut self.plans[job];
        plan.rounds += u32::from(ROUNDS.iter().any(|words| prompt.contains(words)));
        // A round that was decided before the person's order may go out after it, beside one that was lost.
        let leeway = if plan.is_steered { 2 } else { 0 };
        let is_allowed = plan.rounds <= self.job_policy.max_rounds + leeway;
        let commit = prompt.split_once(FAILED_CHECK).and_then(|(_, rest)| rest.split('.').next());
        let tree = commit.map(|commit| self.git.tree(&Commit(commit.to_owned())).clone());
        let is_new = plan.is_steered || tree.as_ref().is_none_or(|tree| !plan.trees_sent_back.contains(tree));
        plan.trees_sent_back.extend(tree);
        self.check(is_allowed, "a job keeps to max_rounds");
        self.check(is_new, "a tree that has failed twice doesn't go back again");
        self.coverage.extend(prompt.contains(ROUNDS[1]).then_some(Reached::RedMerge));
    }
}
