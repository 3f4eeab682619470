//! `(session, inputs, now) → (session, events, effects)`.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    Aftermath, Cause, Command, Effect, Event, Goal, Message, Observation, Phase, Policy, Reason, Refusal,
    RunNumber, Session, Stage, WriteId,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// The first input of a new session.
    Created,
    /// A new daemon has loaded the session, and knows of no effect in progress.
    Loaded,
    /// Records of the session were lost or damaged, and have been rebuilt.
    Rebuilt {
        detail: String,
        /// Its run is over, and whether a person meant that was lost too.
        ending_is_lost: bool,
    },
    Observed(Observation),
    Command(Command),
}

/// To be committed whole. Its effects may start only after that.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub session: Session,
    /// Each message that changed, in its newest form. Closed ones have left the session.
    pub messages: Vec<Message>,
    pub events: Vec<(RunNumber, Event)>,
    pub effects: Vec<Effect>,
    /// The next time at which a step with no inputs would change something.
    pub wake_at: Option<Timestamp>,
}

/// Takes the inputs in order, and then does whatever has become possible or due.
pub fn decide(
    session: &Session,
    inputs: impl IntoIterator<Item = Input>,
    policy: &Policy,
    now: Timestamp,
) -> Result<Decision, Refusal> {
    let mut step = Step {
        session: session.clone(),
        policy,
        now,
        has_probed: false,
        events: Vec::new(),
        effects: Vec::new(),
        wake_at: None,
    };
    for input in inputs {
        match input {
            Input::Created => step.begin(),
            Input::Loaded => step.repeat_open_effects(),
            Input::Rebuilt { detail, ending_is_lost } => step.distrust(detail, ending_is_lost),
            Input::Observed(observation) => step.observe(observation),
            Input::Command(command) => step.obey(command)?,
        }
    }
    step.advance();
    Ok(step.finish(session))
}

/// A decision in the making. The other modules each add their part of the rules to it.
pub(crate) struct Step<'a> {
    pub session: Session,
    pub policy: &'a Policy,
    pub now: Timestamp,
    /// A probe is among this step's inputs.
    pub has_probed: bool,
    events: Vec<(RunNumber, Event)>,
    effects: Vec<Effect>,
    wake_at: Option<Timestamp>,
}

impl Step<'_> {
    pub fn log(&mut self, event: Event) {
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
        self.reached(after(start, span))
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
            self.log(Event::Health { health: "degraded", reason: Some(reason), detail: Some(detail) });
            self.session.degraded = Some(cause);
        }
    }

    fn begin(&mut self) {
        self.log(Event::Created { agent: self.session.spec.agent.clone(), mode: self.session.spec.mode });
        self.announce_status();
        self.act(Effect::Launch);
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
            self.log(Event::Health { health: "ok", reason: None, detail: None });
        }
    }

    /// Effects are implied by the state, so a crash between commit and act loses none.
    fn repeat_open_effects(&mut self) {
        match &self.session.run.phase {
            Phase::Live if self.session.run.holder.is_none() => {
                self.session.run.grace_from = self.now;
                self.act(Effect::Launch);
            }
            Phase::Live => self.act(Effect::Probe),
            Phase::Ending { .. } | Phase::Over(Aftermath { stage: Stage::Clearing, .. }) => {
                self.act(Effect::Clear)
            }
            Phase::Over(Aftermath { stage: Stage::Inspecting, .. }) => self.act(Effect::Inspect),
            Phase::Over(_) => {}
        }
        if !self.session.run.is_over() {
            self.forget_screen();
        }
    }

    fn advance(&mut self) {
        match self.session.run.phase {
            Phase::Live => {
                self.watch_over_run();
                self.wind_up_turn();
                self.renew_lingering_request();
            }
            Phase::Ending { .. } | Phase::Over(_) => self.recover(),
        }
        self.abandon_carried_messages();
        self.judge();
        if self.can_write() {
            self.offer_control();
            self.deliver();
        }
    }

    fn finish(mut self, before: &Session) -> Decision {
        let messages = &mut self.session.messages;
        let is_unchanged = |message: &Message| {
            before.messages.iter().any(|old| old.number == message.number && old == message)
        };
        let changed = messages.iter().filter(|message| !is_unchanged(message)).cloned().collect();
        messages.retain(Message::is_open);
        let Self { session, events, effects, wake_at, .. } = self;
        Decision { session, messages: changed, events, effects, wake_at }
    }
}

pub(crate) fn after(start: Timestamp, span: Duration) -> Timestamp {
    start.checked_add(span).unwrap_or(Timestamp::MAX)
}
