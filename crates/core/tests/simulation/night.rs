//! One night: all that is true in it, and the queue of what happens next.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use dogwatch_core::{Policy, ProcessId, Session};
use jiff::Timestamp;

use crate::agent::Agent;
use crate::caps::Spending;
use crate::clock::Clock;
use crate::coverage::Coverage;
use crate::daemon::{Daemon, Supervised};
use crate::dice::Dice;
use crate::faults::Afflictions;
use crate::handoffs::Handoffs;
use crate::holder::Holder;
use crate::provider::Account;
use crate::reading::Mark;
use crate::receipts::Receipts;
use crate::removal::Worktree;
use crate::requests::Requests;
use crate::slash_commands::Commands;
use crate::stalls::Standstill;
use crate::tally::Tally;
use crate::transcript::Transcript;

/// Faults and the person keep to this part of the night.
pub const TROUBLED: Duration = Duration::from_hours(3);
const LONGEST: Duration = Duration::from_hours(48);
/// The checks of what lasts are made at most this often, to keep a night cheap.
const BETWEEN_PATROLS: Duration = Duration::from_secs(10);
const MOST_AT_ONE_INSTANT: u32 = 2000;

pub type Happening = Box<dyn FnOnce(&mut Night)>;

pub struct Night {
    pub dice: Dice,
    pub clock: Clock,
    pub policy: Policy,
    pub has_fallbacks: bool,
    pub seats: Vec<Seat>,
    pub accounts: [Account; 2],
    pub worktree: Worktree,
    pub daemon: Option<Daemon>,
    pub last_up: Option<Timestamp>,
    pub boot: u32,
    pub is_powered: bool,
    pub coverage: Coverage,
    pub story: Vec<String>,
    pub violation: Option<Violation>,
    tells_story: bool,
    queue: BTreeMap<(Duration, u64), Happening>,
    scheduled: u64,
    patrolled_at: Duration,
    pids: u32,
}

pub struct Violation {
    pub rule: String,
    pub seat: usize,
}

/// One session, and its part of the world.
pub struct Seat {
    /// As last committed, like the mark.
    pub session: Session,
    pub mark: Mark,
    /// It has been removed, and takes no more steps.
    pub is_forgotten: bool,
    pub supervised: Supervised,
    pub holder: Option<Holder>,
    pub agent: Option<Agent>,
    /// What the agent would have done by now, had its process not been stopped.
    pub held_up: Option<Happening>,
    /// Someone else's process in the conversation.
    pub rival: Option<ProcessId>,
    pub transcript: Transcript,
    pub account: usize,
    pub afflictions: Afflictions,
    pub tally: Tally,
    pub receipts: Receipts,
    pub requests: Requests,
    pub commands: Commands,
    pub handoffs: Handoffs,
    pub spending: Spending,
    pub standstill: Option<Standstill>,
}

impl Night {
    pub fn new(dice: Dice, policy: Policy, tells_story: bool) -> Self {
        Self {
            dice,
            clock: Clock::default(),
            policy,
            has_fallbacks: false,
            seats: Vec::new(),
            accounts: Default::default(),
            worktree: Worktree::default(),
            daemon: None,
            last_up: None,
            boot: 0,
            is_powered: true,
            coverage: Coverage::new(),
            story: Vec::new(),
            violation: None,
            tells_story,
            queue: BTreeMap::new(),
            scheduled: 0,
            patrolled_at: Duration::ZERO,
            pids: 0,
        }
    }

    pub fn play(seed: u64, tells_story: bool) -> Self {
        let mut night = crate::evening::set_up(seed, tells_story);
        let has_panicked = catch_unwind(AssertUnwindSafe(|| night.run())).is_err();
        night.check(0, !has_panicked, "nothing panics");
        night
    }

    fn run(&mut self) {
        let mut morning = TROUBLED * 2;
        self.run_until(morning);
        while self.violation.is_none()
            && let Some(at) = (0..self.seats.len()).find(|&at| !self.is_settled(at))
        {
            morning += Duration::from_hours(1);
            if morning > LONGEST || self.queue.is_empty() {
                let Seat { session, agent, .. } = &self.seats[at];
                let left = format!("is left as {session:?}, with {agent:?}");
                self.tell(at, format_args!("{left}"));
                self.check(at, false, "every session settles, with its work done or a true reason");
            }
            self.run_until(morning);
        }
    }

    fn run_until(&mut self, end: Duration) {
        let mut at_this_instant = 0;
        while self.violation.is_none()
            && let Some(next) = self.queue.first_entry().filter(|next| next.key().0 <= end)
        {
            let ((time, _), happening) = next.remove_entry();
            at_this_instant = if time == self.clock.awake { at_this_instant + 1 } else { 0 };
            self.check(0, at_this_instant < MOST_AT_ONE_INSTANT, "no timer spins");
            self.patrol_until(time);
            if self.violation.is_none() {
                happening(self);
            }
        }
        self.patrol_until(end);
    }

    /// Nothing happens before `time`, so what holds now holds until then.
    fn patrol_until(&mut self, time: Duration) {
        if self.violation.is_some() {
            return;
        }
        let since = std::mem::replace(&mut self.clock.awake, time);
        if time >= self.patrolled_at + BETWEEN_PATROLS {
            self.patrolled_at = time;
            for at in 0..self.seats.len() {
                self.check_standstill(at, since);
                self.check_spending(at, since);
            }
        }
    }

    pub fn after(&mut self, span: Duration, happening: impl FnOnce(&mut Self) + 'static) {
        self.scheduled += 1;
        self.queue.insert((self.clock.awake + span, self.scheduled), Box::new(happening));
    }

    pub fn new_process(&mut self) -> ProcessId {
        self.pids += 1;
        ProcessId { boot: self.boot.to_string(), pid: self.pids, started: self.pids.into() }
    }

    pub fn check(&mut self, at: usize, holds: bool, rule: &str) {
        if !holds && self.violation.is_none() {
            self.violation = Some(Violation { rule: rule.to_owned(), seat: at });
        }
    }

    pub fn tell(&mut self, at: usize, what: Arguments) {
        if self.tells_story {
            self.tell_of_host(format_args!("s{at} {what}"));
        }
    }

    pub fn tell_of_host(&mut self, what: Arguments) {
        if self.tells_story {
            self.story.push(format!("{} {what}", self.clock.wall().strftime("%d %T%.3f")));
        }
    }
}
