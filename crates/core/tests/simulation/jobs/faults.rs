//! What goes wrong in the first part of a night of jobs.

use std::time::Duration;

use dogwatch_core::{self as core, Fact, Observation, Saved};

use super::coverage::Reached;
use super::night::{Night, TROUBLED};
use crate::coverage::kinds;
use crate::provider::Refusal;

kinds! {
    Fault in FAULTS {
        KillAgent, SwallowPrompt, RefuseLaunch, KillTask, FailTask, FlakyChecks, KillDaemon, DoomDaemon, FailCommit,
        PowerCut, Limit, Throttle, Reserve,
    }
}

/// Each flag strikes once.
#[derive(Default)]
pub struct Afflictions {
    pub swallows_a_prompt: bool,
    pub refuses_a_launch: bool,
    pub fails_a_task: bool,
    pub fails_a_commit: bool,
    pub checks_flake_until: Duration,
}

impl Night {
    pub fn plan_faults(&mut self) {
        let kinds = Vec::from_iter((0..self.dice.number(1..6)).map(|_| self.dice.pick(FAULTS)));
        for _ in 0..self.dice.pick(&[0, 2, 5, 12]) {
            let (fault, time) = (self.dice.pick(&kinds), self.troubled_time());
            self.after(time, move |night| night.strike(fault));
        }
    }

    /// Early ones are likelier, since more is under way then.
    pub fn troubled_time(&mut self) -> Duration {
        let longest = TROUBLED / self.dice.pick(&[1, 2, 5]);
        self.dice.millis(0..longest.as_millis() as u64)
    }

    fn strike(&mut self, fault: Fault) {
        self.tell(format_args!("FAULT {fault:?}"));
        self.coverage.insert(Reached::Fault(fault));
        self.note_disturbance();
        let (span, account) = (self.dice.seconds(1..400), self.dice.pick(&[0, 1]));
        let until = self.clock.wall() + span;
        match fault {
            Fault::KillAgent => {
                let live =
                    Vec::from_iter((0..self.seats.len()).filter(|&at| self.seats[at].process.is_some()));
                if !live.is_empty() {
                    let at = self.dice.pick(&live);
                    self.note_mishap(at);
                    self.end_agent(at, 9);
                }
            }
            Fault::SwallowPrompt => self.afflictions.swallows_a_prompt = true,
            Fault::RefuseLaunch => self.afflictions.refuses_a_launch = true,
            Fault::KillTask => {
                let running = self.workers.values().filter(|worker| worker.result.is_none());
                for open in Vec::from_iter(running.map(|worker| worker.open.clone())) {
                    self.start_worker(open);
                }
            }
            Fault::FailTask => self.afflictions.fails_a_task = true,
            Fault::FlakyChecks => self.afflictions.checks_flake_until = self.clock.awake + span,
            Fault::KillDaemon => {
                self.kill_daemon(span / 4);
                // Some workers die with it, between their work and the record of their result.
                self.workers.retain(|_, worker| worker.result.is_none() || self.dice.one_in(2));
            }
            Fault::DoomDaemon => self.daemon.iter_mut().for_each(|daemon| daemon.is_doomed = true),
            Fault::FailCommit => self.afflictions.fails_a_commit = true,
            Fault::PowerCut => self.cut_power(span),
            Fault::Limit | Fault::Throttle => {
                let tells_time = fault == Fault::Limit;
                let fault = if tells_time { core::Fault::UsageLimit } else { core::Fault::Throttle };
                self.accounts[account].refusal = Some(Refusal { fault, until, tells_time });
            }
            Fault::Reserve => self.accounts[account].week_resets_at = Some(until),
        }
    }

    fn cut_power(&mut self, span: Duration) {
        self.kill_daemon(span);
        self.workers.clear();
        self.boot += 1;
        for at in 0..self.seats.len() {
            let seat = &mut self.seats[at];
            let Some((_, (run, _))) = seat.process.take().zip(seat.started) else { continue };
            if std::mem::take(&mut seat.is_at_prompt)
                && self.dice.one_in(2)
                && let Some(prompt) = seat.heard.pop()
            {
                let receipt = Fact::Saved(Saved::Receipt(prompt.id.clone()));
                if seat.unread.extract_if(.., |it| it.fact == receipt).count() == 0 {
                    let fact = Fact::Saved(Saved::Lost(prompt.id));
                    seat.unread.push(Observation { run, at: self.clock.wall(), fact });
                }
                self.coverage.insert(Reached::PromptLost);
            }
            self.note_mishap(at);
        }
    }
}
