//! `(session, inputs, host, now) → (session, events, effects)`.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::liveness::CLOCK_SLACK;
use crate::time::after;
use crate::{
    Actor, Cause, Command, Effect, EndedRun, Event, Finding, ForgeNews, Goal, Health, Host, Message,
    Observation, PeerSummary, Phase, Policy, Reason, Refusal, RunNumber, Session, Stage, Tally, Usage,
    WorktreeOutcome, WriteId,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// The first input of a new session.
    Created,
    /// The first input of a found session, or a process that somebody has started in its conversation since.
    Found(Finding),
    Counted(Tally),
    /// A new daemon has loaded the session, and knows of no effect in progress.
    Loaded,
    /// Records of the session were lost or damaged, and have been rebuilt.
    Rebuilt {
        detail: String,
        /// Its run is over, and whether a person meant that was lost too.
        ending_is_lost: bool,
    },
    /// A found session's environment was only in the last daemon's memory, and its process has gone.
    SettingsLost,
    Observed(Observation),
    /// The inputs that follow are this actor's request. Without it they are dogwatch's own.
    By(Actor),
    Command(Command),
    Forge(ForgeNews),
    Worktree(WorktreeOutcome),
}

/// To be committed whole. Its effects may start only after that.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub session: Session,
    /// Each message that changed, in its newest form. Closed ones have left the session.
    pub messages: Vec<Message>,
    pub events: Vec<(RunNumber, Event)>,
    /// Who asked for an event, by its place in `events`. The others came about by themselves.
    pub actors: BTreeMap<usize, Actor>,
    /// What the session's `usage` has grown by, and when.
    pub used: Vec<(Timestamp, Usage)>,
    pub effects: Vec<Effect>,
    /// The next time at which a step with no inputs would change something.
    pub wake_at: Option<Timestamp>,
    /// So might a change in another session's summary.
    pub depends_on_peers: bool,
}

/// Takes the inputs in order, and then does whatever has become possible or due.
pub fn decide(
    session: &Session,
    inputs: impl IntoIterator<Item = Input>,
    policy: &Policy,
    host: &Host,
    now: Timestamp,
) -> Result<Decision, Refusal> {
    let mut step = Step {
        session: session.clone(),
        policy,
        host,
        now,
        actor: Actor::Dogwatch,
        actors: BTreeMap::new(),
        has_probed: false,
        was_away: false,
        person_acted: false,
        depends_on_peers: false,
        events: Vec::new(),
        used: Vec::new(),
        effects: Vec::new(),
        wake_at: None,
    };
    for input in inputs {
        match input {
            Input::Created => {
                step.check_directory_stays()?;
                step.begin();
            }
            Input::Found(finding) => step.meet(finding),
            Input::Counted(tally) => step.note_tally(tally),
            Input::Loaded if step.session.is_remote(host) => step.repeat_removal(),
            Input::Loaded => {
                step.was_away = true;
                step.repeat_open_effects();
                step.repeat_removal();
            }
            Input::Rebuilt { detail, ending_is_lost } => step.distrust(detail, ending_is_lost),
            Input::SettingsLost => step.session.lacks_settings = true,
            Input::Observed(observation) => step.observe(observation),
            Input::By(actor) => step.actor = actor,
            Input::Command(command) => step.apply_command(command)?,
            Input::Forge(news) => step.hear_from_forge(news),
            Input::Worktree(outcome) => step.note_worktree(outcome),
        }
    }
    step.advance();
    if step.person_acted {
        step.dismiss_failures();
    }
    step.review_ownership();
    Ok(step.finish(session))
}

/// A decision in the making. The other modules each add their part of the rules to it.
pub(crate) struct Step<'a> {
    pub session: Session,
    pub policy: &'a Policy,
    pub host: &'a Host,
    pub now: Timestamp,
    /// Whose request is being carried out.
    pub actor: Actor,
    actors: BTreeMap<usize, Actor>,
    /// A probe is among this step's inputs.
    pub has_probed: bool,
    /// This is a new daemon's first step.
    pub was_away: bool,
    /// A person has prompted, interrupted, marked, stopped or resumed the session.
    pub person_acted: bool,
    pub used: Vec<(Timestamp, Usage)>,
    depends_on_peers: bool,
    events: Vec<(RunNumber, Event)>,
    effects: Vec<Effect>,
    wake_at: Option<Timestamp>,
}

impl<'a> Step<'a> {
    pub fn log(&mut self, event: Event) {
        if self.actor != Actor::Dogwatch {
            self.actors.insert(self.events.len(), self.actor.clone());
        }
        self.events.push((self.session.run.number, event));
    }

    pub fn act(&mut self, effect: Effect) {
        if !self.effects.contains(&effect) {
            self.effects.push(effect);
        }
    }

    /// Whether `span` has passed since `start`. If not, the step is repeated when it has.
    ///
    /// Every timer is set here, so none can be out of step with the rule that needs it.
    pub fn elapsed(&mut self, start: Timestamp, span: Duration) -> bool {
        self.reached(after(self.before_any_jump(start), span))
    }

    /// The same for the agent's own time, which doesn't pass while the host sleeps or nobody looks.
    pub fn waited(&mut self, start: Timestamp, span: Duration) -> bool {
        self.reached(after(self.watched_from(start), span))
    }

    /// From the later of two starts, either of which may be from before the clock was set back.
    pub fn waited_since_both(&mut self, one: Timestamp, other: Timestamp, span: Duration) -> bool {
        self.waited(self.watched_from(one).max(self.watched_from(other)), span)
    }

    pub fn watched_from(&self, start: Timestamp) -> Timestamp {
        self.before_any_jump(start).max(self.host.watching_since)
    }

    /// A start in the future was read before the clock was set back.
    fn before_any_jump(&self, start: Timestamp) -> Timestamp {
        if start > after(self.now, CLOCK_SLACK) { self.host.watching_since } else { start }
    }

    /// The other sessions. Having looked, the step is repeated when one of them changes.
    pub fn peers(&mut self) -> Vec<&'a PeerSummary> {
        self.depends_on_peers = true;
        self.host.peers_of(&self.session.id).collect()
    }

    pub fn peers_on_account(&mut self) -> Vec<&'a PeerSummary> {
        let mut peers = self.peers();
        peers.retain(|peer| peer.account.is_some() && peer.account == self.session.account);
        peers
    }

    pub fn reached(&mut self, time: Timestamp) -> bool {
        if self.now < time {
            self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
        }
        self.now >= time
    }

    pub fn next_write(&mut self) -> WriteId {
        self.session.counters.writes += 1;
        WriteId(self.session.counters.writes)
    }

    pub fn degrade(&mut self, cause: Cause) {
        if self.session.degraded.is_none() {
            let Cause { reason, detail } = cause.clone();
            self.log(Event::Health { health: Health::Degraded, reason: Some(reason), detail: Some(detail) });
            (self.session.degraded, self.session.degraded_at) = (Some(cause), Some(self.now));
        }
    }

    fn begin(&mut self) {
        self.session.host.clone_from(&self.host.id);
        if self.session.lane.is_some() {
            self.open_lane();
        } else {
            self.act(Effect::Launch);
        }
        self.log(Event::Created { agent: self.session.spec.agent.clone(), mode: self.session.spec.mode });
        if self.session.lane.is_none() {
            self.announce_status();
        }
    }

    fn distrust(&mut self, detail: String, ending_is_lost: bool) {
        if ending_is_lost {
            self.session.goal = Goal::Rest(Reason::RecordsLost);
        }
        self.degrade(Cause::new(Reason::RecordsLost, detail));
        self.set_auto(false);
        // The holder remembers write ids that we may not, and would ignore them.
        let unused = u64::try_from(self.now.as_millisecond()).unwrap_or(0);
        self.session.counters.writes = self.session.counters.writes.max(unused);
    }

    pub fn restore_health(&mut self, cured: &[Reason]) {
        if self.session.degraded.take_if(|cause| cured.contains(&cause.reason)).is_some() {
            self.log(Event::Health { health: Health::Ok, reason: None, detail: None });
        }
    }

    /// Effects are implied by the state, so a crash between commit and act loses none.
    pub fn repeat_open_effects(&mut self) {
        match &self.session.run.phase {
            Phase::Live if self.session.run.awaits_launch() => {
                self.session.run.grace_from = self.now;
                self.act(Effect::Launch);
            }
            Phase::Live => self.act(Effect::Probe),
            Phase::Ending { .. } | Phase::Over(EndedRun { stage: Stage::Clearing, .. }) => {
                self.act(Effect::Clear)
            }
            Phase::Over(EndedRun { stage: Stage::Inspecting, .. }) => self.act(Effect::Inspect),
            Phase::Over(_) => {}
        }
        if !self.session.run.is_over() {
            self.forget_screen();
        }
        // Caps aren't kept for a run that is ending, so its pause may be out of date.
        if self.session.run.phase == Phase::Live {
            self.session.run.cap_state.open_effect().into_iter().for_each(|effect| self.act(effect));
        }
    }

    fn advance(&mut self) {
        if self.removal_in_the_way().is_some() {
            return;
        }
        if self.session.is_remote(self.host) {
            return self.leave_to_its_host();
        }
        self.keep_family();
        self.keep_stop_time();
        match self.session.run.phase {
            Phase::Live => {
                self.watch_over_run();
                self.give_up_on_report();
                self.wind_up_turn();
                self.end_streaks_at_rest();
                self.answer_for_resume();
                self.answer_for_team();
                self.renew_lingering_request();
                self.keep_caps();
                self.watch_for_wedge();
                self.heal();
            }
            Phase::Ending { .. } | Phase::Over(_) => self.recover(),
        }
        self.forget_erased_prompt();
        self.review_own_prompt();
        self.review_pending_reactions();
        self.abandon_carried_messages();
        self.turn_away_asks();
        self.hand_back_replies();
        self.wait_out_limit();
        self.wake_for_message();
        self.judge();
        self.wind_down();
        self.nudge();
        self.doze_off();
        self.renew_outdated_lane();
        self.give_up_slot();
        self.watch_wait_for_slot();
        if self.can_write() && !self.session.is_only_watched() {
            self.submit_unsent_text();
            self.offer_control();
            self.deliver();
        }
    }

    fn finish(mut self, before: &Session) -> Decision {
        let messages = &mut self.session.messages;
        // Both lists are in the order of their numbers.
        let is_unchanged = |message: &Message| {
            let place = before.messages.binary_search_by_key(&message.number, |old| old.number);
            place.is_ok_and(|place| before.messages[place] == *message)
        };
        let changed = messages.iter().filter(|message| !is_unchanged(message)).cloned().collect();
        messages.retain(Message::is_open);
        let Self { session, events, actors, used, effects, wake_at, depends_on_peers, .. } = self;
        Decision { session, messages: changed, events, actors, used, effects, wake_at, depends_on_peers }
    }
}
