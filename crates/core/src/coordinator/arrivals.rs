//! Messages from other hosts. Each is queued once at most, however often it comes.
//!
//! The record of its arrival is committed with the message that it becomes, and with the lane that it may open.

use super::Operation;
use super::lanes::{pair_of, ready_lane};
use super::messages::{WithdrawMessage, check_text};
use super::rejection::Rejection;
use super::traffic::{check_route, check_traffic};
use super::transaction::{Change, Halt, Transaction};
use crate::fleet::{
    Arrival, EnvelopeAction, EnvelopeKind, EnvelopeMatch, LONGEST_ADDRESS, Receipt, RemoteMessageKind,
    returning,
};
use crate::model::{
    Actor, Command, MessageId, Relayed, RemoteOrigin, is_unsafe_to_show, relayed_ask, relayed_message,
};
use crate::teams::{Caller, DEEPEST_CHAIN};

/// A refusal is kept for months, and may quote what its sender wrote.
const LONGEST_REFUSAL: usize = 500;

/// Its output is the receipt for the sender. Without one, the sender repeats the envelope.
pub struct AcceptEnvelope {
    pub origin: RemoteOrigin,
    pub kind: EnvelopeKind,
    /// The name that the sender had when it wrote the message.
    pub written_on: String,
    /// The database that it was written for.
    pub instance: String,
    /// The sender's id of the message that must have come first.
    pub after: Option<String>,
    /// Only an envelope of the kind [`EnvelopeKind::Message`] needs one.
    pub message: Result<IncomingMessage, Rejection>,
}

/// As the other host wrote it, and not yet checked.
pub struct IncomingMessage {
    pub kind: RemoteMessageKind,
    pub from: String,
    pub to: String,
    pub text: String,
    pub chain: Vec<String>,
}

impl Operation for AcceptEnvelope {
    type Output = Option<Receipt>;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<Self::Output, Halt> {
        let (view, origin) = (transaction.view, &self.origin);
        let is_in_turn = match self.after.clone() {
            Some(remote) => {
                view.arrival(&RemoteOrigin { remote, ..origin.clone() })?.is_some_and(|it| it.makes_way())
            }
            None => true,
        };
        let is_for_these_records = self.instance == view.instance()? && self.written_on == origin.host;
        let fit = EnvelopeMatch { is_for_these_records, is_in_turn };
        let arrival = match EnvelopeAction::of(self.kind, view.arrival(origin)?.as_ref(), fit) {
            EnvelopeAction::Ignore => return Ok(None),
            EnvelopeAction::Answer(receipt) => return Ok(Some(receipt)),
            EnvelopeAction::RecordRecall => self.turn_away(transaction, None),
            EnvelopeAction::Withdraw(id) => {
                let withdraw = WithdrawMessage { actor: Actor::Dogwatch, id: id.clone() };
                // It may have gone out this instant, and then its receipt says so.
                _ = transaction.attempt(|transaction| withdraw.decide(transaction)).map_err(Halt::Needs)?;
                taken(transaction, &id)?
            }
            EnvelopeAction::Take => {
                match transaction.attempt(|transaction| self.queue(transaction)).map_err(Halt::Needs)? {
                    Ok(id) => taken(transaction, &id)?,
                    Err(rejection) if rejection.is_transient() => return Ok(None),
                    Err(rejection) => self.turn_away(transaction, Some(rejection)),
                }
            }
        };
        Ok(Some(arrival.receipt()))
    }
}

impl AcceptEnvelope {
    fn queue(&self, transaction: &mut Transaction<'_>) -> Result<MessageId, Halt> {
        let IncomingMessage { kind, from, to, text, chain } = self.message.as_ref().map_err(Clone::clone)?;
        let (view, host) = (transaction.view, &self.origin.host);
        if self.origin.is_by_hub && !view.accepts_from_hub(*kind) {
            return Err(Rejection::NotAccepted { host: view.host_name(), kind: *kind }.into());
        }
        check_text(text)?;
        let caller = Caller::on_host(from, host).ok_or(Rejection::BadSender)?;
        let relayed = |quote: fn(&str, &str) -> String, chain| Relayed {
            text: caller
                .title()
                .map_or_else(|| text.clone(), |it| quote(&format!("{it} on host {host}"), text)),
            key: None,
            sender: caller.sender.clone(),
            chain,
            remote_origin: Some(self.origin.clone()),
        };
        match kind {
            RemoteMessageKind::Send => {
                let relay = Command::Relay(relayed(relayed_message, Vec::new()));
                transaction.enqueue(&Actor::Dogwatch, &view.session_named(to)?.id, relay)
            }
            RemoteMessageKind::Ask => {
                let chain = local_chain(chain, &caller, &view.host_name());
                let pair = pair_of(transaction, &caller, to)?;
                check_route(&chain, &pair.to)?;
                check_traffic(transaction, None, &chain, &pair)?;
                let lane = ready_lane(transaction, &caller, &pair)?;
                let ask = Command::Ask { ask: relayed(relayed_ask, chain), reply_to: None };
                transaction.enqueue(&Actor::Dogwatch, &lane, ask)
            }
        }
    }

    fn turn_away(&self, transaction: &mut Transaction<'_>, rejection: Option<Rejection>) -> Arrival {
        let refusal = rejection.map(|rejection| clipped(&rejection.to_string(), LONGEST_REFUSAL).to_owned());
        transaction.add(Change::TurnedAway { origin: self.origin.clone(), refusal: refusal.clone() });
        refusal.map_or(Arrival::Recalled, Arrival::Refused)
    }
}

fn taken(transaction: &Transaction<'_>, id: &MessageId) -> Result<Arrival, Rejection> {
    Ok(transaction.message(id)?.map_or(Arrival::Forgotten, |(_, message)| Arrival::Taken(message.into())))
}

/// The sender's chain, bounded and safe to show, with this host's teams under their own names.
fn local_chain(written: &[String], caller: &Caller, own_name: &str) -> Vec<String> {
    let is_unsafe = |character: char| character.is_control() || is_unsafe_to_show(character);
    let links = written.iter().take(DEEPEST_CHAIN + 1);
    let links: Vec<String> =
        links.map(|link| clipped(link, LONGEST_ADDRESS).replace(is_unsafe, " ")).collect();
    let mut chain = returning(&links, own_name);
    // The last link is the caller, whose host is known better from the way that the message came.
    chain.pop();
    chain.push(caller.from.clone());
    chain
}

fn clipped(text: &str, longest: usize) -> &str {
    &text[..text.floor_char_boundary(longest)]
}
