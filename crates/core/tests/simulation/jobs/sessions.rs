//! The daemon's steps of the jobs' sessions, and their effects.

use std::time::Duration;

use dogwatch_core::*;
use jiff::Timestamp;

use super::agent::Doing;
use super::night::Night;

/// What a daemon holds about a session only in memory.
#[derive(Default)]
pub struct Supervised {
    is_loaded: bool,
    reports: Vec<Fact>,
    wants_probe: bool,
    is_launching: bool,
    is_due: bool,
    alarm: Option<Timestamp>,
    depends_on_peers: bool,
}

impl Night {
    fn supervised(&mut self, at: usize) -> Option<&mut Supervised> {
        Some(self.daemon.as_mut()?.supervised.entry(at).or_default())
    }

    pub fn load_session(&mut self, at: usize) {
        let (has_holder, is_live) =
            (self.seats[at].session.run.holder.is_some(), self.seats[at].process.is_some());
        let Some(supervised) = self.supervised(at) else { return };
        (supervised.is_loaded, supervised.wants_probe) = (true, has_holder);
        supervised.reports.extend(is_live.then_some(Fact::Reached));
        self.refresh(at);
    }

    pub fn make_due_after(&mut self, at: usize, span: Duration) {
        if self.supervised(at).is_some_and(|supervised| !std::mem::replace(&mut supervised.is_due, true)) {
            self.in_daemon_after(span, move |night| night.refresh(at));
        }
    }

    fn report(&mut self, at: usize, fact: Fact) {
        self.supervised(at).into_iter().for_each(|supervised| supervised.reports.push(fact.clone()));
        self.make_due_after(at, Duration::ZERO);
    }

    pub fn refresh(&mut self, at: usize) {
        if self.daemon.is_some() {
            let inputs = self.gather(at);
            self.step(at, inputs);
        }
    }

    /// Whether it was taken.
    pub fn command(&mut self, at: usize, command: Command) -> bool {
        self.refresh(at);
        self.step(at, vec![Input::By(Actor::Person), Input::Command(command)])
    }

    fn gather(&mut self, at: usize) -> Vec<Input> {
        let (now, supervised) = (self.clock.wall(), self.supervised(at).expect("only a daemon looks"));
        let (is_loaded, reports) =
            (std::mem::take(&mut supervised.is_loaded), std::mem::take(&mut supervised.reports));
        let probes = !supervised.is_launching && std::mem::take(&mut supervised.wants_probe);
        supervised.is_due = false;
        let seat = &mut self.seats[at];
        let mut observations = std::mem::take(&mut seat.unread);
        seat.tokens_read = seat.tokens;
        for observation in &mut observations {
            match &mut observation.fact {
                Fact::Saved(Saved::End(TurnEnd::Failed { until, .. })) => seat.is_limited_until = *until,
                Fact::Saved(Saved::Receipt(id))
                    if seat.session.awaiting_receipt().is_none_or(|it| it.id != *id) =>
                {
                    observation.fact = Fact::Saved(Saved::Prompt);
                }
                _ => {}
            }
        }
        let mut facts = Vec::new();
        if seat.process.is_some() {
            facts.extend([Fact::PromptBox(PromptBox::Clear), Fact::Asks(seat.request())]);
        }
        facts.extend(reports);
        facts.extend((probes && !seat.session.run.is_over()).then(|| Fact::Probed(self.probe(at))));
        let run = self.seats[at].session.run.number;
        observations.extend(facts.into_iter().map(|fact| Observation { run, at: now, fact }));
        is_loaded
            .then_some(Input::Loaded)
            .into_iter()
            .chain(observations.into_iter().map(Input::Observed))
            .collect()
    }

    fn probe(&self, at: usize) -> Probe {
        let seat = &self.seats[at];
        let presence = match seat.started {
            _ if seat.process.is_some() => Presence::Alive,
            Some((_, boot)) if boot != self.boot => Presence::Rebooted,
            _ => Presence::Gone,
        };
        let output = if seat.is(Doing::Working) { self.clock.awake.as_secs() } else { 0 };
        Probe {
            agent: presence.clone(),
            holder: presence,
            silence: None,
            folder_missing: None,
            occupancy: Occupancy::default(),
            progress: Progress { output, ..Progress::default() },
        }
    }

    fn step(&mut self, at: usize, inputs: Vec<Input>) -> bool {
        if self.daemon.is_none() || self.seats[at].is_removed {
            return false;
        }
        let Ok(decision) =
            decide(&self.seats[at].session, inputs, &self.policy, &self.host, self.clock.wall())
        else {
            return false;
        };
        self.commit_session(at, &decision);
        self.carry_out(at, decision);
        true
    }

    pub fn commit_session(&mut self, at: usize, decision: &Decision) {
        let Decision { session, messages, .. } = decision;
        self.note_session_news(session);
        if decision.is_news(&self.seats[at].session) {
            self.make_jobs_due();
        }
        let (status, name) = (&session.status, &session.name);
        if status.state != self.seats[at].session.status.state {
            self.tell(format_args!("  s{at} {name} is {} {:?}", status.state, status.reason));
        }
        for message in messages {
            self.tell(format_args!("  s{at} {} from {} is {}", message.id, message.sender, message.status));
            self.messages.insert(message.id.clone(), (session.id.clone(), message.clone()));
        }
        let seat = &mut self.seats[at];
        seat.has_slot &= !session.is_to_rest() && !session.is_left_down();
        seat.is_with_person &=
            !session.is_to_rest() || session.messages().iter().any(|it| it.sender == Sender::Person);
        seat.session = session.clone();
        self.share_summary(session.id.clone(), Some(session.summary()));
    }

    /// `None` for a session that is gone.
    pub fn share_summary(&mut self, id: SessionId, summary: Option<PeerSummary>) {
        if self.host.summaries.get(&id) != summary.as_ref() {
            self.host.summaries.remove(&id);
            self.host.summaries.extend(summary.map(|summary| (id, summary)));
            let supervised = self.daemon.iter().flat_map(|daemon| &daemon.supervised);
            for at in Vec::from_iter(supervised.filter(|(_, it)| it.depends_on_peers).map(|(at, _)| *at)) {
                self.make_due_after(at, Duration::ZERO);
            }
            self.make_jobs_due();
        }
    }

    pub fn carry_out(&mut self, at: usize, decision: Decision) {
        let Decision { effects, wake_at, depends_on_peers, messages, .. } = decision;
        let Some(supervised) = self.supervised(at) else { return };
        supervised.depends_on_peers = depends_on_peers;
        let is_new = std::mem::replace(&mut supervised.alarm, wake_at) != wake_at;
        if let Some(time) = wake_at.filter(|_| is_new) {
            self.in_daemon_after(self.clock.until(time), move |night| {
                if night.supervised(at).is_some_and(|it| it.alarm.take_if(|alarm| *alarm == time).is_some()) {
                    night.refresh(at);
                }
            });
        }
        effects.into_iter().for_each(|effect| self.perform(at, effect));
        if !messages.is_empty() {
            self.make_due_after(at, Duration::ZERO);
        }
    }

    /// Unless this daemon or this run is gone by then.
    fn in_run_after(&mut self, at: usize, span: Duration, effect: impl FnOnce(&mut Self) + 'static) {
        let run = self.seats[at].session.run.number;
        self.in_daemon_after(span, move |night| {
            if night.seats[at].session.run.number == run {
                effect(night);
            }
        });
    }

    fn perform(&mut self, at: usize, effect: Effect) {
        let (moment, while_clearing) = (self.dice.millis(1..60), self.dice.millis(60..3000));
        let Some(supervised) = self.supervised(at) else { return };
        match effect {
            Effect::Launch => {
                supervised.is_launching = true;
                self.in_run_after(at, moment, move |night| {
                    night.supervised(at).into_iter().for_each(|it| it.is_launching = false);
                    night.start_agent(at);
                    night.make_due_after(at, Duration::ZERO);
                });
            }
            Effect::Probe => {
                supervised.wants_probe = true;
                self.make_due_after(at, Duration::ZERO);
            }
            Effect::Write(write, action) => {
                self.in_run_after(at, moment, move |night| night.write(at, write, action))
            }
            Effect::Clear => self.in_run_after(at, while_clearing, move |night| {
                night.end_agent(at, 15);
                night.report(at, Fact::Cleared(Ok(Cleared::default())));
            }),
            Effect::LookForChanges(_) => unreachable!("a job's session takes no follow-ups"),
            Effect::Inspect => {
                let inspection = Inspection {
                    directory_exists: true,
                    resumable: !self.seats[at].heard.is_empty(),
                    missing_program: None,
                    pane_objection: None,
                    occupancy: Occupancy::default(),
                };
                self.report(at, Fact::Inspected(Ok(inspection)));
            }
            Effect::Forget => {
                let id = self.seats[at].session.id.clone();
                self.in_daemon_after(moment, move |night| night.delete_session(id));
            }
            Effect::Pause(_)
            | Effect::HandBack(_)
            | Effect::Brief
            | Effect::OfferFallback(_)
            | Effect::RemoveWorktree => {
                panic!("{effect:?} is for agents that ignore interrupts, lanes and worktrees of sessions")
            }
        }
    }
}
