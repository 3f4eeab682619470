//! Asks from one team to another, and who is waiting for which.

use std::sync::Arc;

use dogwatch_api::NewAsk;
use dogwatch_core::{
    Command, Impasse, MessageId, Pair, Relayed, Session, SessionId, Traffic, check_chain, relayed_ask,
};

use crate::engine::Engine;
use crate::engine::caller::{Caller, Lineage};
use crate::engine::sessions::commands::{check_key, check_text};
use crate::problem::Problem;
use crate::runner::waits::Wait;

/// An ask that has been made of a lane on this host.
pub struct Ticket {
    pub lane: SessionId,
    pub message: MessageId,
    pub waiter: Waiter,
}

/// The caller of an ask, who counts as waiting for as long as this is kept.
pub struct Waiter {
    pub caller: Option<SessionId>,
    /// A reply that is there is taken, and so not delivered as well.
    pub fetches: bool,
    _kept: Arc<()>,
}

impl Engine {
    pub fn ask(&mut self, lineage: &Lineage, team: &str, ask: NewAsk) -> Result<Ticket, Problem> {
        check_text(&ask.text)?;
        check_key(ask.key.as_deref())?;
        let caller = self.caller(lineage, &ask.claim)?;
        let (pair, waits) = (self.pair(&caller, team)?, ask.timeout_ms != Some(0));
        let text = caller.title().map_or_else(|| ask.text.clone(), |from| relayed_ask(&from, &ask.text));
        if let Some(lane) = self.lane(&pair)
            && let Some(earlier) = self.sent_before(&lane.id, ask.key.as_deref(), &text)?
        {
            return match waits {
                true => self.collect(lineage, earlier, waits),
                false => Ok(self.ticket(lane.id.clone(), earlier, caller.session, false)),
            };
        }

        let asker = caller.session.as_ref().map(|id| self.session(id)).transpose()?;
        let chain = self.chain_of(&caller)?;
        check_chain(&chain, &pair.to)
            .and_then(|()| self.check_traffic(asker.filter(|_| waits), &pair))
            .map_err(|impasse| refused(&chain, &pair.to, impasse))?;
        let reply_to = self.taker_of_replies(caller.session.as_ref()).filter(|_| !waits);
        let lane = self.ready_lane(&caller, &pair, ask.env)?;
        let actor = self.callers().actor_behind(&caller);
        let ask = Relayed { text, key: ask.key, sender: caller.sender, chain, remote_origin: None };
        let message = self.enqueue(&actor, &lane, Command::Ask { ask, reply_to })?;
        Ok(self.ticket(lane, message, caller.session, waits))
    }

    /// Takes up an earlier ask. A reply that is fetched is not delivered as well.
    pub fn collect(&mut self, lineage: &Lineage, id: MessageId, waits: bool) -> Result<Ticket, Problem> {
        let (lane, message) = self.store.read().message(&id)?.ok_or_else(|| Problem::no_message(&id.0))?;
        let no_ask = || Problem::Invalid(format!("message {id} is not one to a team"));
        let pair = &self.session(&lane)?.lane.as_ref().ok_or_else(no_ask)?.pair;
        let asker = self.callers().session_around(lineage);
        if waits && message.is_on_its_way() {
            self.check_traffic(asker, pair).map_err(|impasse| refused(&message.chain, &pair.to, impasse))?;
        }
        let caller = asker.map(|session| session.id.clone());
        if let Some(caller) = caller.as_ref().filter(|_| waits || !message.is_on_its_way()) {
            self.call_off_delivery(&lane, &id, caller)?;
        }
        Ok(self.ticket(lane, id, caller, true))
    }

    fn ticket(
        &mut self,
        lane: SessionId,
        message: MessageId,
        caller: Option<SessionId>,
        fetches: bool,
    ) -> Ticket {
        let waiter = self.waiter(caller, Some((lane.clone(), message.clone())), fetches);
        Ticket { lane, message, waiter }
    }

    pub fn waiter(
        &mut self,
        caller: Option<SessionId>,
        on: Option<(SessionId, MessageId)>,
        fetches: bool,
    ) -> Waiter {
        let kept = Arc::new(());
        if let Some(asker) = caller.as_ref().and_then(|id| self.sessions.get_mut(id)) {
            asker.add_wait(on, &kept);
        }
        Waiter { caller, fetches, _kept: kept }
    }

    /// The teams that an ask of this caller's has come through, the caller last.
    pub fn chain_of(&self, caller: &Caller) -> Result<Vec<String>, Problem> {
        let asker = caller.session.as_ref().map(|id| self.session(id)).transpose()?;
        Ok([asker.map_or(&[][..], Session::chain), std::slice::from_ref(&caller.from)].concat())
    }

    /// `waiter` is the session that would be blocked meanwhile. Only a lane blocks others in turn.
    pub fn check_traffic(&self, waiter: Option<&Session>, pair: &Pair) -> Result<(), Impasse> {
        let in_pool = || self.sessions.values().filter(|it| it.session.is_in_pool());
        let awaited = |wait: &Wait| {
            wait.on.as_ref().and_then(|(lane, ask)| self.session(lane).ok().filter(|it| it.is_still_on(ask)))
        };
        let waits = in_pool()
            .flat_map(|it| it.waits().filter_map(awaited).map(|lane| (&it.session, lane.name.clone())));
        let new = waiter.filter(|it| it.is_in_pool()).map(|waiter| (waiter, pair.to_string()));
        let traffic = Traffic {
            max_processes: self.config.pool.max_processes as usize,
            in_pool: in_pool().map(|it| it.session.name.clone()).collect(),
            waits: waits.chain(new).map(|(waiter, lane)| (waiter.name.clone(), lane)).collect(),
        };
        traffic.check(&pair.to_string())
    }
}

pub fn refused(chain: &[String], to: &str, impasse: Impasse) -> Problem {
    Problem::Conflict(format!("the chain {}->{to} {impasse}", chain.join("->")))
}
