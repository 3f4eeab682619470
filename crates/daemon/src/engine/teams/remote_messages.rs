//! The outbox: messages and asks for other hosts.

use std::time::Duration;

use dogwatch_api::{self as api, Envelope, HOSTS_PROTOCOL, NewAsk, NewMessage};
use dogwatch_core::{
    Actor, EnvelopeKind, MOST_OPEN_REMOTE_MESSAGES, Message, MessageId, Receipt, Relayed, RemoteMessage,
    RemoteMessageKind, SessionId, Transmission, check_chain, leaving, split_address,
};
use dogwatch_remote::qualify::LONGEST_ADDRESS;
use dogwatch_remote::roster::{Peer, Via};
use jiff::Timestamp;

use super::asks::Waiter;
use super::replies::key_of_reply;
use crate::engine::Engine;
use crate::engine::caller::Lineage;
use crate::engine::schedule::{MAX_WAIT, RETRY};
use crate::engine::sessions::commands::{check_key, check_text};
use crate::problem::Problem;

/// As JSON, and so that an envelope with all its other fields fits a hub's usual limit.
const LARGEST_REMOTE_MESSAGE: usize = 1000 << 10;

struct Draft<'a> {
    message_kind: RemoteMessageKind,
    to: &'a str,
    to_id: Option<String>,
    host: &'a str,
    relayed: Relayed,
    reply_to: Option<SessionId>,
}

impl Engine {
    pub fn load_remote_messages(&mut self) {
        match self.store.read().open_remote_messages() {
            Ok(open) => {
                _ = self
                    .remote_messages
                    .send_replace(open.into_iter().map(|it| (it.message.number, it)).collect())
            }
            Err(error) => tracing::error!(%error, "can't read the outbox"),
        }
    }

    pub fn send_abroad(
        &mut self,
        lineage: &Lineage,
        to: &str,
        host: &str,
        new: NewMessage,
    ) -> Result<MessageId, Problem> {
        let (sender, address) = (self.callers().sender(lineage), format!("{to}@{host}"));
        // By its name, which is what its ledger here is asked for by.
        let name = self.roster.peer(host, |peer| Some(peer.sessions.get(&address)?.name.clone()))?;
        let to_id = name.is_some().then(|| to.to_owned());
        let to = name.as_deref().and_then(split_address).map_or(to, |(name, _)| name);
        let relayed =
            Relayed { text: new.text, key: new.key, sender, chain: Vec::new(), remote_origin: None };
        self.queue_remote_message(Draft {
            message_kind: RemoteMessageKind::Send,
            to,
            to_id,
            host,
            relayed,
            reply_to: None,
        })
    }

    pub fn ask_abroad(
        &mut self,
        lineage: &Lineage,
        to: &str,
        host: &str,
        ask: NewAsk,
    ) -> Result<(MessageId, Waiter), Problem> {
        let caller = self.caller(lineage, &ask.claim)?;
        let (chain, waits) = (self.chain_of(&caller)?, ask.timeout_ms != Some(0));
        check_chain(&chain, &format!("{to}@{host}"))
            .map_err(|impasse| super::asks::refused(&chain, &format!("{to}@{host}"), impasse))?;
        let reply_to = self.taker_of_replies(caller.session.as_ref()).filter(|_| !waits);
        let relayed =
            Relayed { text: ask.text, key: ask.key, sender: caller.sender, chain, remote_origin: None };
        let id = self.queue_remote_message(Draft {
            message_kind: RemoteMessageKind::Ask,
            to,
            to_id: None,
            host,
            relayed,
            reply_to,
        })?;
        let waiter = if waits {
            self.collect_remote(lineage, &id, true)?
        } else {
            self.waiter(caller.session, None, false)
        };
        Ok((id, waiter))
    }

    /// Takes up an earlier ask. A reply that is fetched is not delivered as well.
    pub fn collect_remote(
        &mut self,
        lineage: &Lineage,
        id: &MessageId,
        waits: bool,
    ) -> Result<Waiter, Problem> {
        let caller = self.callers().session_around(lineage).map(|session| session.id.clone());
        let is_over = !self.remote(id)?.message.is_on_its_way();
        if let Some(caller) = caller.as_ref().filter(|_| waits || is_over) {
            self.call_off_reply_to(caller, id)?;
        }
        Ok(self.waiter(caller, None, true))
    }

    fn call_off_reply_to(&mut self, caller: &SessionId, id: &MessageId) -> Result<(), Problem> {
        self.change_remote(id, |remote| remote.call_off_reply_to(caller))?;
        self.withdraw_reply(id, caller)
    }

    /// The ask as it stands when its caller stops waiting, and whether the reply will follow as a message.
    pub fn stop_waiting_for_remote(
        &mut self,
        id: &MessageId,
        waiter: Waiter,
    ) -> Result<(RemoteMessage, bool), Problem> {
        let caller = self.taker_of_replies(waiter.caller.as_ref());
        let Some(caller) = caller else { return Ok((self.remote(id)?, false)) };
        self.change_remote(id, |remote| remote.owe_reply_to(&caller))?;
        let remote = self.remote(id)?;
        if waiter.fetches && !remote.message.is_on_its_way() {
            return self.call_off_reply_to(&caller, id).map(|()| (remote, false));
        }
        let will_be_delivered = remote.reply_to.as_ref() == Some(&caller)
            || (!waiter.fetches && self.store.read().message_with_key(&caller, &key_of_reply(id))?.is_some());
        Ok((remote, will_be_delivered))
    }

    pub fn unsend_remote(&mut self, actor: &Actor, id: &MessageId) -> Result<(), Problem> {
        actor.may_withdraw(&self.remote(id)?.message.sender, None)?;
        let address = self.remote(id)?.address();
        let unsent = self.change_remote(id, |remote| remote.unsend(Timestamp::now()))?;
        unsent.map_err(|refusal| Problem::Conflict(format!("{address} {refusal}")))
    }

    pub fn hand_over_refusal(&mut self, lineage: &Lineage, id: &MessageId) -> Result<(), Problem> {
        self.collect_remote(lineage, id, true)?;
        self.change_remote(id, RemoteMessage::note_refusal_told)
    }

    pub fn give_up_messages_to(&mut self, host: &str) -> Result<(), Problem> {
        let ids: Vec<_> = self
            .remote_messages
            .borrow()
            .values()
            .filter(|it| it.host == host)
            .map(|it| it.message.id.clone())
            .collect();
        let why = format!("{host} was removed");
        ids.iter().try_for_each(|id| self.change_remote(id, |remote| remote.give_up(&why, Timestamp::now())))
    }

    /// What is to go out about a remote message, with its host. That it may have left is on disk by then.
    pub fn envelope_for(&mut self, id: &MessageId) -> Result<Option<(String, Envelope)>, Problem> {
        self.change_remote(id, RemoteMessage::note_transmission)?;
        let remote = self.remote(id)?;
        let Some(kind) = remote.envelope() else { return Ok(None) };
        let about = Envelope {
            protocol: HOSTS_PROTOCOL,
            kind: kind.into(),
            id: bare(id),
            host: remote.written_on.clone(),
            instance: remote.instance.clone(),
            ..Envelope::default()
        };
        let envelope = match kind {
            EnvelopeKind::Inquiry | EnvelopeKind::Recall => about,
            EnvelopeKind::Message => Envelope {
                message_kind: remote.message_kind.into(),
                to: remote.to_id.as_ref().unwrap_or(&remote.to).clone(),
                from: remote.message.sender.to_string(),
                text: remote.message.text.to_string(),
                chain: leaving(&remote.message.chain, &remote.written_on),
                after: remote
                    .follows(self.remote_messages.borrow().values())
                    .map(|earlier| bare(&earlier.message.id)),
                ..about
            },
        };
        Ok(Some((remote.host, envelope)))
    }

    /// If it can't be saved, the next inquiry brings another.
    pub fn take_receipt(&mut self, host: &str, receipt: api::Receipt) {
        let api::Receipt { id, status, detail, reply, is_refusal, is_dismissed } = receipt;
        let Some(status) = status.to_core() else { return };

        let receipt = Receipt { status, detail, reply, is_refusal, is_dismissed };
        let _ = self.change_remote(&MessageId(format!("{id}@{host}")), |it| {
            it.take_receipt(receipt, Timestamp::now())
        });
    }

    /// Gives up what is too old, and hands back the replies that are in. Returns how long until there may be more.
    pub fn review_remote_messages(&mut self) -> Option<Duration> {
        let now = Timestamp::now();
        let has_reply = |remote: &RemoteMessage| remote.reply_to.is_some() && !remote.message.is_on_its_way();
        let is_due =
            |remote: &&RemoteMessage| has_reply(remote) || remote.expires_at().is_some_and(|at| at <= now);
        let due: Vec<_> =
            self.remote_messages.borrow().values().filter(is_due).map(|it| it.message.id.clone()).collect();
        let mut tend =
            |id| self.change_remote(id, |it| it.expire(now)).and_then(|()| self.return_remote_reply(id));
        match due.iter().filter_map(|id| tend(id).err()).count() {
            0 => {
                self.remote_messages.borrow().values().any(|it| it.expires_at().is_some()).then_some(MAX_WAIT)
            }
            _ => Some(RETRY),
        }
    }

    fn return_remote_reply(&mut self, id: &MessageId) -> Result<(), Problem> {
        let remote = self.remote(id)?;
        let Some(caller) = &remote.reply_to else { return Ok(()) };
        self.deliver_reply(caller, remote.address(), remote.message.clone())?;
        self.change_remote(id, RemoteMessage::note_reply_handed_back)
    }

    fn queue_remote_message(
        &mut self,
        Draft { message_kind, to, to_id, host, relayed, reply_to }: Draft<'_>,
    ) -> Result<MessageId, Problem> {
        let Relayed { text, key, sender, chain, .. } = relayed;
        check_text(&text)?;
        check_key(key.as_deref())?;
        if !(1..=LONGEST_ADDRESS).contains(&to.len()) {
            return Err(Problem::Invalid(format!(
                "the name before @{host} must have 1 to {LONGEST_ADDRESS} bytes"
            )));
        }
        let earlier =
            key.iter().map(|key| self.store.read().remote_messages_with_key(&format!("{to}@{host}"), key));
        let mut earlier = earlier.collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
        if let Some(RemoteMessage { message, .. }) =
            earlier.find(|it| it.message_kind == message_kind && it.message.sender == sender)
        {
            return crate::engine::sessions::commands::same_message(message, &text);
        }
        let instance = self.roster.peer(host, |peer| instance_for(peer, message_kind, &text))??;
        if self.remote_messages.borrow().values().filter(|remote| remote.host == host).count()
            >= MOST_OPEN_REMOTE_MESSAGES
        {
            return Err(Problem::Conflict(format!(
                "{MOST_OPEN_REMOTE_MESSAGES} messages to {host} are open, which is the limit"
            )));
        }
        let (id, number) = (
            MessageId(format!("{:016x}@{host}", uuid::Uuid::new_v4().as_u64_pair().1)),
            self.store.read().next_remote_number()?,
        );
        let remote = RemoteMessage {
            message: Message {
                key,
                chain,
                ..Message::queued(id.clone(), number, sender, text, Timestamp::now())
            },
            message_kind,
            to: to.to_owned(),
            to_id,
            host: host.to_owned(),
            instance,
            written_on: self.config.fleet.own_name(),
            transmission: Transmission::Unsent,
            is_recalled: false,
            reply_to,
        };
        self.save_remote_message(remote, true).map(|()| id)
    }

    fn remote(&self, id: &MessageId) -> Result<RemoteMessage, Problem> {
        self.store.read().remote(id)?.ok_or_else(|| Problem::no_message(&id.0))
    }

    fn change_remote<T>(
        &mut self,
        id: &MessageId,
        change: impl FnOnce(&mut RemoteMessage) -> T,
    ) -> Result<T, Problem> {
        let before = self.remote(id)?;
        let mut remote = before.clone();
        let outcome = change(&mut remote);
        if remote != before {
            let has_moved = remote.message.status != before.message.status;
            self.save_remote_message(remote, has_moved)?;
        }
        Ok(outcome)
    }

    fn save_remote_message(&mut self, remote: RemoteMessage, is_logged: bool) -> Result<(), Problem> {
        let event = is_logged.then(|| remote.event());
        self.store
            .save_remote_message(&remote, event.as_ref(), Timestamp::now())
            .map_err(Problem::not_saved)?;
        self.remote_messages.send_modify(|open| match remote.is_open() {
            true => _ = open.insert(remote.message.number, remote),
            false => _ = open.remove(&remote.message.number),
        });
        self.note_hosts(Vec::new());
        Ok(())
    }
}

/// Refuses what the host is known to turn away. Whether it does is still for it to say.
fn instance_for(peer: &Peer, message_kind: RemoteMessageKind, text: &str) -> Result<String, Problem> {
    let (name, is_of_fleet) = (&peer.name, peer.via == Via::Fleet);
    if let Some(mismatch) = peer.mismatch() {
        Err(Problem::Conflict(format!("{name} can't be written to: {mismatch}")))
    } else if peer.beat.instance.is_empty() {
        Err(Problem::unreachable(peer))
    } else if is_of_fleet && peer.is_reachable() && !peer.beat.accept.contains(&message_kind.into()) {
        Err(Problem::not_accepted(name, message_kind))
    } else if is_of_fleet && serde_json::json!(text).to_string().len() > LARGEST_REMOTE_MESSAGE {
        Err(Problem::Invalid(format!(
            "as JSON the text is over the hub's limit of {} KiB",
            LARGEST_REMOTE_MESSAGE >> 10
        )))
    } else {
        Ok(peer.beat.instance.clone())
    }
}

fn bare(id: &MessageId) -> String {
    split_address(&id.0).map_or(&*id.0, |(id, _)| id).to_owned()
}
