//! All that goes wrong in a night.

use std::time::Duration;

use dogwatch_core::{self as core, Activity, Exit, Fact, Input, Observation, RunNumber, Saved, TurnEnd};
use jiff::SignedDuration;

use crate::agent::Doing;
use crate::coverage::{Reached, kinds};
use crate::night::{Night, TROUBLED};
use crate::provider::Refusal;
use crate::receipts::Mishap;

kinds! {
    Fault in FAULTS {
        KillAgent, KillHolder, KillHolderAndAgent, KillDaemon, KillDaemonAfterCommit, PowerCut, CrashLoop,
        NeverReady, LateNews, LateScreen, RepeatedNews, NewsOfAnOldRun, SpoolGap, FailingProbes, HostSleep,
        ClockForward, ClockBack, Stall, Loop, Hangs, MassStall, Freeze, IgnoredInterrupts, SwallowedPrompt,
        TransientErrors, Throttle, LimitWithTime, LimitWithoutTime, LoggedOut, WeekNearlyUsed, Rival, KeyPress,
        GarbledRecord, OutOfCredit, RejectedRequests, SwallowedAnswer, MemoryLeak, ProgramAway,
        HeldBackPrompt, ModelLimit,
    }
}

/// The faults that last, or lie in wait.
#[derive(Default)]
pub struct Afflictions {
    pub crashes_until: Duration,
    pub never_ready_until: Duration,
    pub lacks_program_until: Duration,
    pub hangs_until: Duration,
    pub news_is_late_until: Duration,
    pub screen_is_late_until: Duration,
    pub probes_fail_until: Duration,
    pub swallows_a_prompt: bool,
    pub holds_a_prompt_back: bool,
    pub swallows_an_answer: bool,
    pub loses_a_record: bool,
    pub garbles_a_prompt: bool,
    pub screen_changes_before_a_write: bool,
    ambush: Option<Fault>,
}

impl Night {
    /// Races last for milliseconds, and a fault at a random time would hardly ever fall in one.
    pub fn inflict_or_ambush(&mut self, at: usize, fault: Fault) {
        if self.dice.one_in(2) {
            self.inflict(at, fault);
        } else {
            self.seats[at].afflictions.ambush = Some(fault);
        }
    }

    pub fn spring_ambush(&mut self, at: usize) {
        if self.clock.awake < TROUBLED
            && self.dice.one_in(3)
            && let Some(fault) = self.seats[at].afflictions.ambush.take()
        {
            let longest = self.dice.pick(&[30, 300, 3000]);
            let delay = self.dice.millis(0..longest);
            self.after(delay, move |night| night.inflict(at, fault));
        }
    }

    /// Few prompts are handed back, and each goes out again within moments.
    pub fn perhaps_strike_with_prompt_withdrawn(&mut self, at: usize) {
        if self.clock.awake < TROUBLED && self.dice.one_in(2) {
            use Fault::*;
            let fault = self.dice.pick(&[KillAgent, KillAgent, KillDaemon, LateScreen, Rival]);
            let longest = if fault == LateScreen { 5 } else { 400 };
            let delay = self.dice.millis(0..longest);
            self.after(delay, move |night| night.inflict(at, fault));
        }
    }

    pub fn inflict(&mut self, at: usize, fault: Fault) {
        if !self.is_powered {
            return;
        }
        let span = self.dice.any_span();
        self.tell(at, format_args!("FAULT {fault:?} ({span:?})"));
        self.coverage.insert(Reached::Fault(fault));
        self.restart_waits(at);
        let (until, seat) = (self.clock.awake + span, &mut self.seats[at]);
        let (afflictions, account) = (&mut seat.afflictions, &mut self.accounts[seat.account]);
        let mut refuse = |fault, tells_time| {
            account.refusal = Some(Refusal { fault, until: self.clock.wall() + span, tells_time });
        };
        match fault {
            Fault::KillAgent => self.kill_agent(at),
            Fault::KillHolder => {
                self.note_mishap(at, Mishap::HolderLost);
                self.end_holder(at);
            }
            Fault::KillHolderAndAgent => {
                self.end_holder(at);
                self.kill_agent(at);
            }
            Fault::KillDaemon => self.kill_daemon(),
            Fault::KillDaemonAfterCommit => self.daemon.iter_mut().for_each(|daemon| daemon.is_doomed = true),
            Fault::PowerCut => self.cut_power(span),
            Fault::CrashLoop => {
                afflictions.crashes_until = until;
                self.kill_agent(at);
            }
            Fault::NeverReady => {
                afflictions.never_ready_until = until;
                self.kill_agent(at);
            }
            Fault::ProgramAway => {
                afflictions.lacks_program_until = until;
                self.after(span, move |night| night.restart_waits(at));
                self.kill_agent(at);
            }
            Fault::LateNews => afflictions.news_is_late_until = until,
            Fault::LateScreen => {
                afflictions.screen_is_late_until = self.clock.awake + span / 10;
                self.after(span / 10, move |night| night.notify(at));
            }
            Fault::RepeatedNews => self.repeat_news(at),
            Fault::NewsOfAnOldRun => self.tell_of_old_run(at),
            Fault::SpoolGap => {
                afflictions.loses_a_record = true;
                self.lose_unread_records(at);
            }
            Fault::FailingProbes => {
                afflictions.probes_fail_until = until;
                self.after(span, move |night| night.restart_waits(at));
            }
            Fault::HostSleep => self.shift_clock(SignedDuration::try_from(span * 4).unwrap()),
            Fault::ClockForward => self.shift_clock(SignedDuration::try_from(span).unwrap()),
            Fault::ClockBack => self.shift_clock(-SignedDuration::try_from(span).unwrap()),
            Fault::Stall => self.stall(at, Doing::Stalled),
            Fault::Loop => self.stall(at, Doing::Looping),
            Fault::Hangs => afflictions.hangs_until = until,
            Fault::MassStall => {
                self.accounts.iter_mut().for_each(|account| account.is_silent_until = until);
                (0..self.seats.len()).for_each(|at| self.stall(at, Doing::Stalled));
            }
            Fault::Freeze => self.freeze(at, span),
            Fault::IgnoredInterrupts => {
                seat.agent.iter_mut().for_each(|agent| agent.ignores_interrupts = true);
                self.stall(at, Doing::Stalled);
            }
            Fault::SwallowedPrompt => afflictions.swallows_a_prompt = true,
            Fault::HeldBackPrompt => {
                afflictions.holds_a_prompt_back = seat.session.spec.mode == core::Mode::Terminal
            }
            Fault::TransientErrors => refuse(core::Fault::Transient, false),
            Fault::Throttle => refuse(core::Fault::Throttle, false),
            Fault::LimitWithTime => refuse(core::Fault::UsageLimit, true),
            Fault::LimitWithoutTime => refuse(core::Fault::UsageLimit, false),
            Fault::ModelLimit => refuse(core::Fault::ModelLimit, true),
            Fault::LoggedOut => refuse(core::Fault::Login, false),
            Fault::OutOfCredit => refuse(core::Fault::Billing, false),
            Fault::RejectedRequests => refuse(core::Fault::Other, false),
            Fault::SwallowedAnswer => afflictions.swallows_an_answer = true,
            Fault::MemoryLeak => self.leak_memory(at),
            Fault::WeekNearlyUsed => drop(account.week_resets_at.get_or_insert(self.clock.wall() + span * 2)),
            Fault::KeyPress => afflictions.screen_changes_before_a_write = true,
            Fault::GarbledRecord => {
                afflictions.garbles_a_prompt = seat.session.spec.mode == core::Mode::Headless
            }
            Fault::Rival => self.open_elsewhere(at, span),
        }
    }

    /// A clean exit that nobody asked for is a death too.
    fn kill_agent(&mut self, at: usize) {
        let (code, signal) = self.dice.pick(&[(None, Some(9)), (None, Some(9)), (Some(0), None)]);
        self.end_agent(at, Exit { code, signal, ..Exit::default() });
    }

    fn cut_power(&mut self, span: Duration) {
        self.kill_daemon();
        for at in 0..self.seats.len() {
            let seat = &mut self.seats[at];
            if seat.agent.as_ref().is_some_and(|agent| agent.doing == Doing::Requesting) {
                seat.transcript.lose_last_prompt();
            }
            let is_out = |message: &core::Message| {
                message.sender.is_dogwatch() && message.status == core::MessageStatus::Sent
            };
            seat.tally.continues_in_doubt += u32::from(seat.session.messages().iter().any(is_out));
            seat.rival = None;
            self.end_holder(at);
            self.kill_agent(at);
        }
        (self.is_powered, self.boot) = (false, self.boot + 1);
        self.after(span, |night| {
            night.is_powered = true;
            night.start_daemon();
        });
    }

    fn shift_clock(&mut self, by: SignedDuration) {
        let before = self.clock.wall();
        self.clock.shift(by);
        self.seats.iter_mut().for_each(|seat| seat.tally.note_shift(before, self.clock.wall()));
        self.note_monitoring_gap();
    }

    fn stall(&mut self, at: usize, in_stream: Doing) {
        match self.seats[at].agent.as_ref().map(|agent| agent.doing) {
            Some(Doing::Streaming { .. }) => self.begin(at, in_stream),
            Some(Doing::Tool { .. }) => self.begin(at, Doing::ToolStuck),
            _ => return,
        }
        self.perhaps_leave_draft(at);
    }

    /// The link is made again, and the holder tells again of its last write.
    fn repeat_news(&mut self, at: usize) {
        let spool = self.seats[at].holder.iter().flat_map(|holder| &holder.spool);
        if let Some((wrote, _)) = spool.rev().find(|(fact, _)| matches!(fact, Fact::Wrote(_))).cloned() {
            self.spool(at, wrote);
        }
        self.connect(at);
    }

    fn tell_of_old_run(&mut self, at: usize) {
        let seat = &mut self.seats[at];
        let fact = match self.dice.number(0..3) {
            0 => Fact::Exited(Exit::default(), Default::default()),
            1 => Fact::Says(seat.spooled_source(), Some(Activity::Idle)),
            _ => Fact::Saved(Saved::End(TurnEnd::Completed)),
        };
        let run = RunNumber(seat.session.run.number.0 - 1);
        seat.supervised.pending.push(Input::Observed(Observation { run, at: self.clock.wall(), fact }));
        self.make_due(at);
    }

    /// Someone resumes the conversation by hand, and has a turn in it if ours is at rest.
    fn open_elsewhere(&mut self, at: usize, span: Duration) {
        if self.seats[at].rival.is_some() || self.seats[at].transcript.lines.is_empty() {
            return;
        }
        let rival = self.new_process();
        self.seats[at].rival = Some(rival.clone());
        self.note_mishap(at, Mishap::Rival);
        let leaving = rival.clone();
        self.after(span, move |night| {
            night.seats[at].rival.take_if(|open| *open == leaving);
            night.restart_waits(at);
        });
        self.after(span / 2, move |night| {
            let seat = &night.seats[at];
            let is_at_rest = seat.agent.as_ref().is_none_or(|agent| agent.doing == Doing::Idle);
            if seat.rival == Some(rival) && is_at_rest && night.dice.one_in(2) {
                let taken_up = seat.transcript.ending().is_none().then_some(Saved::TakenUp);
                let turn = [Saved::Prompt, Saved::Reply("For you.".into()), Saved::End(TurnEnd::Completed)];
                // Each process has a history of its own, so what this one loaded counts only once it goes on.
                night.load_conversation(at);
                taken_up.into_iter().chain(turn).for_each(|line| night.save(at, line));
                night.seats[at].transcript.ends_with_rivals_turn = true;
                night.note_mishap(at, Mishap::Overtaken);
            }
        });
    }
}
