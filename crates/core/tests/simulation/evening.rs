//! Drawing a night's policy, sessions and schedule.

use std::time::Duration;

use dogwatch_core::{Input, Mode, Policy, Session, SessionId, Spec, Switch};

use crate::dice::Dice;
use crate::faults::{FAULTS, Fault};
use crate::handoffs::AGENTS;
use crate::night::{Night, Seat, TROUBLED};
use crate::person::{DEEDS, Deed};
use crate::removal::{WORKTREE, Worktree};
use crate::requests::{AtDenial, Requests};

const DIRECTORIES: &[&str] = &["/api", "/api", "/api", WORKTREE, WORKTREE, "/docs"];

pub fn set_up(seed: u64, tells_story: bool) -> Night {
    let mut dice = Dice::new(seed);
    let policy = draw_policy(&mut dice);
    let mut night = Night::new(dice, policy.clone(), tells_story);
    night.tell_of_host(format_args!("{policy:?}"));
    night.start_daemon();
    for _ in 0..night.dice.number(2..7) {
        let latest = if night.dice.one_in(5) { TROUBLED } else { Duration::from_mins(1) };
        let start = night.dice.percent_of(latest, 0..100);
        night.after(start, Night::create_session);
    }
    // A few kinds a night, so that each strikes often enough to meet itself and the others.
    let mut faults: Vec<_> = (0..night.dice.number(1..9)).map(|_| night.dice.pick(FAULTS)).collect();
    night.has_fallbacks = night.dice.one_in(8);
    if night.has_fallbacks {
        faults.extend([Fault::LimitWithTime, Fault::LimitWithoutTime, Fault::ModelLimit]);
    }
    for _ in 0..night.dice.number(3..30) {
        let fault = night.dice.pick(&faults);
        night.at_some_time(move |night, at| night.inflict_or_ambush(at, fault));
    }
    let deeds: Vec<_> = (0..night.dice.number(1..6)).map(|_| night.dice.pick(DEEDS)).collect();
    // Commands are of several kinds, so a night that has them needs many.
    let usual = [Deed::Send, if deeds.contains(&Deed::RunCommand) { Deed::RunCommand } else { Deed::Send }];
    for _ in 0..night.dice.number(5..40) {
        let choices = if night.dice.one_in(3) { &deeds[..] } else { &usual[..] };
        let deed = night.dice.pick(choices);
        night.at_some_time(move |night, at| night.act_as_person(at, deed));
    }
    night
}

fn draw_policy(dice: &mut Dice) -> Policy {
    let mut switch = || if dice.one_in(10) { dice.pick(&[Switch::Off, Switch::DryRun]) } else { Switch::On };
    Policy {
        resume_found: Switch::Off,
        resume: switch(),
        prompt: switch(),
        launch_grace: dice.seconds(30..200),
        wedge_after: dice.minutes(2..8),
        tool_wedge_after: dice.minutes(10..45),
        detect_deadline: dice.minutes(1..8),
        stall_after: dice.seconds(45..120),
        sleep_after: dice.one_in(3).then(|| dice.minutes(1..40)),
        deny_after: dice.one_in(2).then(|| dice.seconds(20..400)),
        max_denials: dice.number(1..6),
        window: if dice.one_in(4) { dice.minutes(10..60) } else { Duration::from_hours(24) },
        max_attempts: dice.number(1..5),
        max_continues: dice.number(1..5),
        max_nudges: dice.number(1..6),
        stable_after: dice.minutes(2..20),
        backoff: dice.seconds(1..20),
        per_tick: dice.number(1..4),
        tick: dice.seconds(2..40),
        limit_grace: dice.seconds(100..200),
        reserve: dice.pick(&[0, 10]),
        exclude: dice.one_in(6).then(|| "/docs".into()).into_iter().collect(),
        ..Policy::default()
    }
}

impl Night {
    fn at_some_time(&mut self, happening: impl FnOnce(&mut Self, usize) + 'static) {
        let time = self.dice.seconds(60..TROUBLED.as_secs());
        self.after(time, |night| {
            if !night.seats.is_empty() {
                let at = night.dice.number(0..night.seats.len() as u32);
                happening(night, at as usize);
            }
        });
    }

    fn create_session(&mut self) {
        if self.daemon.is_none() {
            return;
        }
        let (at, dice) = (self.seats.len(), &mut self.dice);
        let (name, account) = (format!("s{at}"), dice.pick(&[0, 0, 0, 1]));
        let mode = dice.pick(Mode::ALL);
        let spec = Spec { agent: AGENTS[account].into(), mode, cwd: dice.pick(DIRECTORIES).into() };
        let is_in_worktree = spec.cwd.as_os_str() == WORKTREE;
        if is_in_worktree && self.worktree == Worktree::Gone {
            return;
        }
        let mut session = Session::new(SessionId(name.clone()), name, spec, self.clock.wall());
        session.account = Some(account.to_string());
        (session.options.priority, session.options.until_done) = (dice.pick(&[0, 0, 1, 5]), dice.one_in(3));
        let session = session.with_worktree((is_in_worktree && dice.one_in(2)).then(|| WORKTREE.into()));
        self.tell(at, format_args!("{:?} on account {account}, {:?}", session.spec, session.options));
        let handoffs = self.draw_handoffs();
        self.tell(at, format_args!("falls back by {:?}", handoffs.fallback));
        self.seats.push(Seat {
            session,
            account,
            mark: Default::default(),
            is_forgotten: false,
            supervised: Default::default(),
            holder: None,
            agent: None,
            held_up: None,
            rival: None,
            transcript: Default::default(),
            afflictions: Default::default(),
            tally: Default::default(),
            receipts: Default::default(),
            requests: Requests::new(
                self.dice.one_in(4),
                self.dice.pick(&[AtDenial::HearsWhy, AtDenial::GoesOn, AtDenial::EndsTurn]),
            ),
            commands: Default::default(),
            handoffs,
            spending: Default::default(),
            standstill: None,
        });
        if !self.step(at, vec![Input::Created]) {
            return drop(self.seats.pop());
        }
        self.act_as_person(at, Deed::Send);
    }
}
