//! Remote messages from other hosts. Each makes one message at most, however often it comes.

use std::collections::BTreeMap;

use dogwatch_api::{self as api, Delivery, Envelope, HOSTS_PROTOCOL, USER};
use dogwatch_core::{
    Actor, Arrival, Command, DEEPEST_CHAIN, EnvelopeKind, Fit, Intake, Message, Receipt, Relayed,
    RemoteMessageKind, RemoteOrigin, Sender, check_chain, check_name, parse_host_name, relayed_ask,
    relayed_message, returning,
};
use dogwatch_remote::environment;
use dogwatch_remote::qualify::{self, LONGEST_ADDRESS};
use jiff::Timestamp;

use super::asks::refused;
use crate::engine::Engine;
use crate::engine::caller::Caller;
use crate::engine::sessions::commands::check_text;
use crate::problem::{Problem, word};

const LONGEST_ID: usize = 64;
/// A refusal is kept for months, and may quote what its sender wrote.
const LONGEST_REFUSAL: usize = 500;

/// How an envelope came.
enum Way {
    /// `accept` applies.
    Hub,
    /// From somebody who can log in, with the environment of that login.
    Ssh(BTreeMap<String, String>),
}

impl Engine {
    pub fn instance(&self) -> Result<String, Problem> {
        Ok(self.store.read().instance()?)
    }

    pub fn take_envelope_from_hub(&mut self, host: String, envelope: Envelope) -> Result<(), Problem> {
        let remote_origin = RemoteOrigin { host, remote: envelope.id.clone(), is_by_hub: true };
        if let Some(receipt) = self.take_envelope(&remote_origin, envelope, Way::Hub)? {
            self.owe_receipt(remote_origin, receipt);
        }
        Ok(())
    }

    pub fn take_delivery(
        &mut self,
        Delivery { envelope, env }: Delivery,
    ) -> Result<Option<api::Receipt>, Problem> {
        let host = parse_host_name(&envelope.host).map_err(|bad| Problem::Invalid(bad.to_string()))?;
        let remote_origin = RemoteOrigin { host, remote: envelope.id.clone(), is_by_hub: false };
        Ok(self
            .take_envelope(&remote_origin, envelope, Way::Ssh(env))?
            .map(|receipt| wire(remote_origin.remote, receipt)))
    }

    /// After each commit. Over SSH the sender hears of progress from the event stream.
    pub fn tell_senders(&self, changed: &[Message]) {
        for message in changed.iter().filter(|_| self.config.fleet.url.is_some()) {
            if let Some(remote_origin) = message.remote_origin.as_ref().filter(|it| it.is_by_hub) {
                self.owe_receipt(remote_origin.clone(), Arrival::Taken(message.clone().into()).receipt());
            }
        }
    }

    fn owe_receipt(&self, remote_origin: RemoteOrigin, receipt: Receipt) {
        let receipt = wire(remote_origin.remote.clone(), receipt);
        self.handle.receipts.send_modify(|owed| _ = owed.insert(remote_origin, receipt));
    }

    /// Without a receipt, its sender envelopes it again.
    fn take_envelope(
        &mut self,
        remote_origin: &RemoteOrigin,
        envelope: Envelope,
        way: Way,
    ) -> Result<Option<Receipt>, Problem> {
        let is_id = (1..=LONGEST_ID).contains(&envelope.id.len())
            && envelope.id.bytes().all(|it| it.is_ascii_alphanumeric());
        if !is_id || envelope.protocol != HOSTS_PROTOCOL {
            return Err(Problem::Invalid(format!("this is no post of protocol {HOSTS_PROTOCOL}")));
        }
        let kind = word("post", envelope.kind.as_str(), EnvelopeKind::ALL, EnvelopeKind::as_str)?;
        let (reader, now) = (self.store.read(), Timestamp::now());
        let arrival = reader.arrival(remote_origin)?;
        let earlier = envelope.after.clone().map(|remote| RemoteOrigin { remote, ..remote_origin.clone() });
        let is_in_turn = earlier.map_or(Ok(true), |earlier| {
            reader.arrival(&earlier).map(|it| it.is_some_and(|it| it.makes_way()))
        })?;
        let is_for_these_records =
            envelope.instance == reader.instance()? && envelope.host == remote_origin.host;
        match Intake::of(kind, arrival.as_ref(), Fit { is_for_these_records, is_in_turn }) {
            Intake::Ignore => return Ok(None),
            Intake::Answer(receipt) => return Ok(Some(receipt)),
            Intake::Forestall => {
                self.store.turn_away(remote_origin, None, now).map_err(Problem::not_saved)?
            }
            // It may have gone out this instant, and then its receipt says so.
            Intake::Withdraw(id) => _ = self.unsend(&Actor::Dogwatch, id),
            Intake::Take => match self.open_remote_message(remote_origin, envelope, way) {
                Ok(()) => {}
                Err(Problem::Unavailable(_) | Problem::Busy(_)) => return Ok(None),
                Err(refusal) => {
                    let mut refusal = refusal.to_string();
                    refusal.truncate(refusal.floor_char_boundary(LONGEST_REFUSAL));
                    self.store.turn_away(remote_origin, Some(&refusal), now).map_err(Problem::not_saved)?;
                }
            },
        }
        Ok(self.store.read().arrival(remote_origin)?.map(|arrival| arrival.receipt()))
    }

    fn open_remote_message(
        &mut self,
        remote_origin: &RemoteOrigin,
        envelope: Envelope,
        way: Way,
    ) -> Result<(), Problem> {
        self.reload_config();
        let (message_kind, own) = (
            word(
                "errand",
                envelope.message_kind.as_str(),
                RemoteMessageKind::ALL,
                RemoteMessageKind::as_str,
            )?,
            self.config.fleet.own_name(),
        );
        if matches!(way, Way::Hub) && !self.config.fleet.accepts(message_kind) {
            return Err(Problem::not_accepted(&own, message_kind));
        }
        check_text(&envelope.text)?;
        let caller = caller(&envelope.from, &remote_origin.host)?;
        let title = caller.title().map(|title| format!("{title} on host {}", remote_origin.host));
        let wrap = if message_kind == RemoteMessageKind::Ask { relayed_ask } else { relayed_message };
        let text = title.map_or_else(|| envelope.text.clone(), |from| wrap(&from, &envelope.text));
        let (sender, remote_origin) = (caller.sender.clone(), Some(remote_origin.clone()));
        let mut relayed = Relayed { text, key: None, sender, chain: Vec::new(), remote_origin };
        if message_kind == RemoteMessageKind::Send {
            return self
                .enqueue(&Actor::Dogwatch, &self.id_of(&envelope.to)?, Command::Relay(relayed))
                .map(drop);
        }
        let links = envelope.chain.iter().take(DEEPEST_CHAIN + 1);
        let links = links.map(|link| qualify::plain(&link[..link.floor_char_boundary(LONGEST_ADDRESS)]));
        relayed.chain = returning(&Vec::from_iter(links), &own);
        // Its last link is the caller, whom the postmark names.
        relayed.chain.pop();
        relayed.chain.push(caller.from.clone());
        let pair = self.pair(&caller, &envelope.to)?;
        check_chain(&relayed.chain, &pair.to)
            .and_then(|()| self.check_traffic(None, &pair))
            .map_err(|impasse| refused(&relayed.chain, &pair.to, impasse))?;
        let env = match way {
            Way::Ssh(env) => Some(env),
            Way::Hub => {
                environment::for_lanes(&self.paths).or_else(|| self.lane(&pair).map(|_| BTreeMap::new()))
            }
        };
        let unlent =
            || format!("{own} has no environment for its lanes; run `dogwatch daemon start` there once");
        let lane = self.ready_lane(&caller, &pair, env.ok_or_else(|| Problem::Conflict(unlent()))?)?;
        self.enqueue(&Actor::Dogwatch, &lane, Command::Ask { ask: relayed, reply_to: None }).map(drop)
    }
}

/// Nobody on another host counts as the person of this one, who alone brings back what they have stopped.
fn caller(from: &str, host: &str) -> Result<Caller, Problem> {
    let is_session =
        |name: &str| name.split("->").flat_map(|end| end.split(['@', ':'])).all(|it| check_name(it).is_ok());
    let (end, sender) = match from.split_once(':') {
        None if from == USER => (from, Sender::Person),
        Some(("team", team)) if check_name(team).is_ok() => (team, Sender::Team(team.to_owned())),
        Some(("session", name)) if name.len() <= LONGEST_ADDRESS && is_session(name) => {
            (from, Sender::Session(name.to_owned()))
        }
        _ => return Err(Problem::Invalid("its sender is not a person, a team or a session".to_owned())),
    };
    Ok(Caller {
        from: format!("{end}@{host}"),
        sender,
        session: None,
        is_person: false,
        attributes: Default::default(),
    })
}

fn wire(id: String, Receipt { status, detail, reply, is_refusal, is_dismissed }: Receipt) -> api::Receipt {
    api::Receipt { id, status: status.into(), detail, reply, is_refusal, is_dismissed }
}
