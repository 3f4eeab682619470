//! The daemon's loop: step on news or an alarm, commit, and only then act.

use std::collections::BTreeSet;
use std::time::Duration;

use dogwatch_core::*;
use jiff::Timestamp;

use crate::coverage::Reached;
use crate::mutants;
use crate::night::Night;
use crate::reading::Mark;

pub struct Daemon {
    pid: u32,
    host: Host,
    dependents: BTreeSet<usize>,
    /// It will die in its next step that has effects, after the commit.
    pub is_doomed: bool,
}

/// What a daemon holds about a run only in memory.
#[derive(Default)]
pub struct Supervised {
    pub mark: Mark,
    pub pending: Vec<Input>,
    pub wants_probe: bool,
    pub wants_inspection: bool,
    pub is_launching: bool,
    is_due: bool,
    alarm: Option<Timestamp>,
}

impl Night {
    pub fn start_daemon(&mut self) {
        if self.daemon.is_some() || !self.is_powered {
            return;
        }
        self.tell_of_host(format_args!("the daemon starts"));
        let summaries = self.seats.iter().filter(|seat| !seat.is_forgotten);
        let summaries = summaries.map(|seat| (seat.session.id.clone(), seat.session.summary()));
        let (watching_since, last_up) = (self.clock.wall(), self.last_up);
        let host =
            Host { id: None, watching_since, last_up, summaries: summaries.collect(), ..Host::default() };
        let pid = self.new_process().pid;
        self.daemon = Some(Daemon { pid, host, dependents: BTreeSet::new(), is_doomed: false });
        for seat in &mut self.seats {
            seat.supervised = Supervised {
                mark: seat.mark,
                pending: vec![Input::Loaded],
                wants_probe: seat.session.run.holder.is_some(),
                ..Supervised::default()
            };
        }
        for at in 0..self.seats.len() {
            self.restart_waits(at);
            self.refresh(at);
            self.connect(at);
        }
    }

    pub fn kill_daemon(&mut self) {
        if self.daemon.take().is_some() {
            self.tell_of_host(format_args!("the daemon dies"));
            self.last_up = Some(self.clock.wall() - self.dice.percent_of(self.policy.window, 0..3));
            let absence = if self.dice.one_in(2) { self.dice.millis(1..2000) } else { self.dice.any_span() };
            self.after(absence, Self::start_daemon);
        }
    }

    /// After a sleep or a jump of the clock.
    pub fn note_monitoring_gap(&mut self) {
        let Some(daemon) = &mut self.daemon else { return };
        daemon.host.watching_since = self.clock.wall();
        for at in 0..self.seats.len() {
            self.seats[at].supervised.alarm = None;
            self.restart_waits(at);
            self.make_due(at);
        }
    }

    /// Unless this daemon or this run is gone by then.
    pub fn in_daemon_after(&mut self, at: usize, span: Duration, job: impl FnOnce(&mut Self) + 'static) {
        let address =
            move |night: &Self| Some((night.daemon.as_ref()?.pid, night.seats[at].session.run.number));
        let Some(ours) = address(self) else { return };
        self.after(span, move |night| {
            if address(night) == Some(ours) {
                job(night);
            }
        });
    }

    /// Something that the daemon watches has changed. The files of a run that is over aren't watched.
    pub fn notify(&mut self, at: usize) {
        if !self.seats[at].session.run.is_over() {
            let is_late = self.clock.awake < self.seats[at].afflictions.news_is_late_until;
            let delay = if is_late { self.dice.seconds(0..40) } else { self.dice.millis(0..20) };
            self.in_daemon_after(at, delay, move |night| night.make_due(at));
        }
    }

    pub fn report(&mut self, at: usize, fact: Fact) {
        let input = self.observed(at, fact, self.clock.wall());
        self.seats[at].supervised.pending.push(input);
        self.make_due(at);
    }

    pub fn make_due(&mut self, at: usize) {
        if !std::mem::replace(&mut self.seats[at].supervised.is_due, true) {
            self.in_daemon_after(at, Duration::ZERO, move |night| night.refresh(at));
        }
    }

    pub fn refresh(&mut self, at: usize) {
        if self.daemon.is_some() {
            self.seats[at].supervised.is_due = false;
            let inputs = self.gather(at);
            self.step(at, inputs);
        }
    }

    /// Whether the inputs were taken.
    pub fn step(&mut self, at: usize, inputs: Vec<Input>) -> bool {
        let Some(daemon) = self.daemon.as_ref().filter(|_| !self.seats[at].is_forgotten) else {
            return false;
        };
        let now = self.clock.wall();
        self.policy.fallback.clone_from(&self.seats[at].handoffs.fallback);
        let decided =
            mutants::decide(&self.seats[at].session, inputs.clone(), &self.policy, &daemon.host, now);
        let Ok(decision) = decided else { return false };
        self.audit(at, &inputs, &decision);
        self.carry_out(at, decision);
        true
    }

    fn carry_out(&mut self, at: usize, decision: Decision) {
        let Decision { session, messages, events, effects, wake_at, depends_on_peers, .. } = decision;
        let has_news = !events.is_empty() || !messages.is_empty();
        self.commit(at, session, has_news);
        self.audit_commit(at, &events, &messages);
        self.share_summary(at, depends_on_peers);
        if !effects.is_empty() && self.daemon.as_ref().is_some_and(|daemon| daemon.is_doomed) {
            self.coverage.insert(Reached::DeathBetweenCommitAndAct);
            return self.kill_daemon();
        }
        effects.into_iter().for_each(|effect| self.perform(at, effect));
        if !messages.is_empty() {
            self.make_due(at);
        }
        self.set_alarm(at, wake_at);
        if has_news {
            self.spring_ambush(at);
        }
    }

    fn commit(&mut self, at: usize, session: Session, has_news: bool) {
        let seat = &mut self.seats[at];
        if session.run.number != seat.session.run.number {
            let mark = Mark { spool: 0, transcript: seat.transcript.lines.len() };
            (seat.holder, seat.supervised) = (None, Supervised { mark, ..Supervised::default() });
        }
        if has_news || session != seat.session {
            (seat.session, seat.mark) = (session, seat.supervised.mark);
        }
    }

    fn share_summary(&mut self, at: usize, depends_on_peers: bool) {
        let (Some(daemon), session) = (&mut self.daemon, &self.seats[at].session) else { return };
        daemon.dependents.remove(&at);
        let (others, summary) = (daemon.dependents.clone(), session.summary());
        daemon.dependents.extend(depends_on_peers.then_some(at));
        if daemon.host.summaries.get(&session.id) != Some(&summary) {
            daemon.host.summaries.insert(session.id.clone(), summary);
            others.into_iter().for_each(|other| self.make_due(other));
        }
    }

    pub fn withdraw_summary(&mut self, at: usize) {
        let Some(daemon) = &mut self.daemon else { return };
        daemon.host.summaries.remove(&self.seats[at].session.id);
        daemon.dependents.clone().into_iter().for_each(|other| self.make_due(other));
    }

    fn set_alarm(&mut self, at: usize, alarm: Option<Timestamp>) {
        let is_new = std::mem::replace(&mut self.seats[at].supervised.alarm, alarm) != alarm;
        let Some(time) = alarm.filter(|_| is_new) else { return };
        self.in_daemon_after(at, self.clock.until(time), move |night| {
            let now = night.clock.wall();
            if night.seats[at].supervised.alarm.take_if(|alarm| *alarm <= now).is_some() {
                night.make_due(at);
            }
        });
    }

    fn perform(&mut self, at: usize, effect: Effect) {
        let (moment, supervised) = (self.dice.millis(1..60), &mut self.seats[at].supervised);
        match effect {
            Effect::Brief => self.write_brief(at),
            Effect::OfferFallback(way) => {
                self.in_daemon_after(at, moment, move |night| night.offer_fallback(at, way))
            }
            Effect::HandBack(id) => panic!("{id} is no ask, since the nights have no lanes"),
            Effect::Pause(is_paused) => self.pause(at, is_paused),
            Effect::RemoveWorktree => self.remove_worktree(at),
            Effect::Forget => self.forget(at),
            Effect::LookForChanges(since) => self.in_daemon_after(at, moment, move |night| {
                let have_changed = night.dice.one_in(2);
                night.report(at, Fact::FilesChanged { since, have_changed });
            }),
            Effect::Launch => {
                supervised.is_launching = true;
                self.in_daemon_after(at, moment, move |night| {
                    night.seats[at].supervised.is_launching = false;
                    night.start_holder(at);
                    night.connect(at);
                    night.make_due(at);
                });
            }
            Effect::Probe => {
                supervised.wants_probe = true;
                self.make_due(at);
            }
            Effect::Write(write, action) => {
                self.in_daemon_after(at, moment, move |night| night.write(at, write, action))
            }
            Effect::Clear => {
                let span = self.dice.millis(60..3000);
                self.in_daemon_after(at, span, move |night| night.clear(at));
            }
            Effect::Inspect => {
                supervised.wants_inspection = true;
                self.make_due(at);
            }
        }
    }

    pub fn connect(&mut self, at: usize) {
        let moment = self.dice.millis(1..20);
        self.in_daemon_after(at, moment, move |night| {
            if night.seats[at].has_live_holder() {
                night.report(at, Fact::Reached);
            }
        });
    }

    fn clear(&mut self, at: usize) {
        if self.clock.awake < self.seats[at].afflictions.probes_fail_until {
            return self.report(at, Fact::Cleared(Err("can't read the process table".to_owned())));
        }
        self.end_agent(at, Exit { signal: Some(15), ..Exit::default() });
        self.report(at, Fact::Cleared(Ok(Cleared::default())));
    }
}
