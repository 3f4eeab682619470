//! A decision in the making: the session, the time, and the events, effects and timers so far.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::peers::{Host, PeerSummary};
use super::state::{Degradation, Session};
use crate::model::{
    Actor, CLOCK_SLACK, Cause, Effect, Event, Health, Message, Policy, Reason, RunNumber, Usage, after,
};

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

impl Decision {
    /// Whether there is anything to commit.
    pub fn is_news(&self, before: &Session) -> bool {
        self.session != *before || !self.events.is_empty() || !self.messages.is_empty()
    }
}

/// Every rule takes one.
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
    pub(super) fn new(session: Session, policy: &'a Policy, host: &'a Host, now: Timestamp) -> Self {
        Self {
            session,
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
        }
    }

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

    pub fn degrade(&mut self, cause: Cause) {
        if self.session.degradation.is_none() {
            let Cause { reason, detail } = cause.clone();
            self.log(Event::Health { health: Health::Degraded, reason: Some(reason), detail: Some(detail) });
            self.session.degradation = Some(Degradation { cause, since: Some(self.now) });
        }
    }

    pub fn restore_health(&mut self, cured: &[Reason]) {
        if self.session.degradation.take_if(|it| cured.contains(&it.cause.reason)).is_some() {
            self.log(Event::Health { health: Health::Ok, reason: None, detail: None });
        }
    }

    pub(super) fn finish(mut self, before: &Session) -> Decision {
        let (earlier, messages) = (before.messages(), self.session.messages());
        // Both lists are in the order of their numbers.
        let is_unchanged = |message: &Message| {
            let place = earlier.binary_search_by_key(&message.number, |old| old.number);
            place.is_ok_and(|place| earlier[place] == *message)
        };
        let changed = messages.iter().filter(|message| !is_unchanged(message)).cloned().collect();
        self.session.delivery.drop_closed_messages();
        let Self { session, events, actors, used, effects, wake_at, depends_on_peers, .. } = self;
        Decision { session, messages: changed, events, actors, used, effects, wake_at, depends_on_peers }
    }
}
