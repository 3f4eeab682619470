//! One night of jobs: all that is true in it, and the queue of what happens next.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Arguments;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use dogwatch_core::*;

use super::agent::Seat;
use super::backlog::{BatchPlan, Plan};
use super::coverage::Reached;
use super::daemon::Daemon;
use super::evidence::Evidence;
use super::faults::Afflictions;
use super::git::Git;
use super::tasks::Worker;
use crate::campaign::Outcome;
use crate::clock::Clock;
use crate::dice::Dice;
use crate::provider::Account;

/// Faults and the person keep to this part of the night.
pub const TROUBLED: Duration = Duration::from_mins(15);
const LONGEST: Duration = Duration::from_hours(48);
const MOST_HAPPENINGS: u64 = 50_000;

type Happening = Box<dyn FnOnce(&mut Night)>;

#[derive(Default)]
pub struct Night {
    pub dice: Dice,
    pub clock: Clock,
    pub policy: Policy,
    pub job_policy: JobPolicy,
    /// As last committed, like the sessions in the seats and the messages.
    pub jobs: Jobs,
    pub messages: BTreeMap<MessageId, (SessionId, Message)>,
    pub seats: Vec<Seat>,
    pub host: Host,
    pub daemon: Option<Daemon>,
    pub boot: u32,
    pub git: Git,
    pub workers: BTreeMap<TaskId, Worker>,
    pub accounts: [Account; 2],
    pub afflictions: Afflictions,
    pub plans: Vec<Plan>,
    pub batches: BTreeMap<BatchId, BatchPlan>,
    pub evidence: Evidence,
    pub coverage: BTreeSet<Reached>,
    story: Option<Vec<String>>,
    violation: Option<String>,
    queue: BTreeMap<(Duration, u64), Happening>,
    scheduled: u64,
    serials: u32,
}

impl Night {
    pub fn play(seed: u64, tells_story: bool) -> Outcome<Reached> {
        let mut night = Self { dice: Dice::new(seed), story: tells_story.then(Vec::new), ..Self::default() };
        let played = catch_unwind(AssertUnwindSafe(|| {
            night.set_up();
            night.run_until_rest();
            night.judge_morning();
            if night.dice.one_in(3) {
                night.finish_all();
            }
        }));
        night.check(played.is_ok(), "nothing panics");
        Outcome {
            story: night.story.unwrap_or_default(),
            reached: night.coverage,
            violation: night.violation,
        }
    }

    pub fn run_until_rest(&mut self) {
        while !self.has_failed()
            && let Some(((time, _), happening)) = self.queue.pop_first()
        {
            self.clock.awake = time;
            self.check(time < LONGEST && self.scheduled < MOST_HAPPENINGS, "no timer is set at rest");
            happening(self);
        }
    }

    pub fn after(&mut self, span: Duration, happening: impl FnOnce(&mut Self) + 'static) {
        self.scheduled += 1;
        self.queue.insert((self.clock.awake + span, self.scheduled), Box::new(happening));
    }

    /// For anything that must differ from all before it.
    pub fn serial(&mut self) -> u32 {
        self.serials += 1;
        self.serials
    }

    pub fn has_failed(&self) -> bool {
        self.violation.is_some()
    }

    pub fn check(&mut self, holds: bool, rule: &str) {
        if !holds && !self.has_failed() {
            self.tell(format_args!("FAILS: {rule}"));
            self.violation = Some(rule.to_owned());
        }
    }

    pub fn tell(&mut self, what: Arguments) {
        if let Some(story) = self.story.as_mut().filter(|_| self.violation.is_none()) {
            story.push(format!("{} {what}", self.clock.wall().strftime("%d %T%.3f")));
        }
    }
}
