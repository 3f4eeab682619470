//! Requests about messages to other hosts. They translate between the wire and the core's `coordinator/outbox.rs`.

use std::time::Duration;

use dogwatch_api::{self as api, Envelope, HOSTS_PROTOCOL, NewMessage};
use dogwatch_core::{
    EnvelopeKind, MessageId, NoteRefusalTold, OutgoingEnvelope, PrepareEnvelope, Receipt, Recipient,
    RemoteMessageKind, ReviewRemoteMessage, SendRemote, TakeReceipt, leaving, split_address,
};
use dogwatch_remote::roster::{Roster, Via};
use jiff::Timestamp;

use crate::engine::Engine;
use crate::engine::caller::Lineage;
use crate::engine::schedule::{MAX_WAIT, RETRY};
use crate::problem::{Problem, why_unreachable};

/// `to` is a session's name or id.
pub fn send(
    engine: &mut Engine,
    lineage: &Lineage,
    to: &str,
    host: String,
    NewMessage { text, key, .. }: NewMessage,
) -> Result<MessageId, Problem> {
    // The outbox is searched by the session's name, so an id is translated.
    let address = format!("{to}@{host}");
    let name = engine.roster.peer(&host, |peer| Some(peer.sessions.get(&address)?.name.clone()))?;
    engine.coordinate(SendRemote {
        sender: engine.callers().sender(lineage),
        to: name.as_deref().and_then(split_address).map_or(to, |(name, _)| name).to_owned(),
        to_id: name.is_some().then(|| to.to_owned()),
        recipient: recipient(&engine.roster, &host, &text)?,
        unused_id: unused_id(&host),
        host,
        text,
        key,
    })
}

pub fn note_refusal_told(engine: &mut Engine, lineage: &Lineage, id: MessageId) -> Result<(), Problem> {
    let caller = engine.callers().session_around(lineage).map(|session| session.id.clone());
    engine.coordinate(NoteRefusalTold { id, caller })
}

/// What is to go out about a message, with its host.
pub fn envelope_for(engine: &mut Engine, id: MessageId) -> Result<Option<(String, Envelope)>, Problem> {
    let Some(OutgoingEnvelope { kind, about, after }) = engine.coordinate(PrepareEnvelope(id))? else {
        return Ok(None);
    };
    let header = Envelope {
        protocol: HOSTS_PROTOCOL,
        kind: kind.into(),
        id: without_host(&about.message.id),
        host: about.written_on.clone(),
        instance: about.instance,
        ..Envelope::default()
    };
    let envelope = match kind {
        EnvelopeKind::Inquiry | EnvelopeKind::Recall => header,
        EnvelopeKind::Message => Envelope {
            message_kind: about.message_kind.into(),
            to: about.to_id.unwrap_or(about.to),
            from: about.message.sender.to_string(),
            text: about.message.text.to_string(),
            chain: leaving(&about.message.chain, &about.written_on),
            after: after.as_ref().map(without_host),
            ..header
        },
    };
    Ok(Some((about.host, envelope)))
}

/// If it can't be saved, the next inquiry brings another.
pub fn take_receipt(engine: &mut Engine, host: &str, receipt: api::Receipt) {
    let api::Receipt { id, status, detail, reply, is_refusal, is_dismissed } = receipt;
    let Some(status) = status.to_core() else { return };
    let receipt = Receipt { status, detail, reply, is_refusal, is_dismissed };
    let _ = engine.coordinate(TakeReceipt { id: MessageId(format!("{id}@{host}")), receipt });
}

/// Gives up what is too old, and delivers the replies that are in. Returns how long until there may be more.
pub fn tend(engine: &mut Engine) -> Option<Duration> {
    let due = engine.outbox.due(Timestamp::now());
    match due.into_iter().filter_map(|id| engine.coordinate(ReviewRemoteMessage(id)).err()).count() {
        0 => engine.outbox.open().values().any(|it| it.expires_at().is_some()).then_some(MAX_WAIT),
        _ => Some(RETRY),
    }
}

pub fn recipient(roster: &Roster, host: &str, text: &str) -> Result<Recipient, Problem> {
    Ok(roster.peer(host, |peer| {
        let is_of_fleet = peer.via == Via::Fleet;
        let kinds = RemoteMessageKind::ALL.iter().copied();
        let accepted = kinds.filter(|&kind| peer.beat.accept.contains(&kind.into()));
        Recipient {
            instance: peer.beat.instance.clone(),
            trouble: why_unreachable(peer),
            mismatch: peer.mismatch(),
            accepts: (is_of_fleet && peer.is_reachable()).then(|| accepted.collect()),
            size_on_hub: is_of_fleet.then(|| serde_json::json!(text).to_string().len()),
        }
    })?)
}

pub fn unused_id(host: &str) -> MessageId {
    MessageId(format!("{:016x}@{host}", uuid::Uuid::new_v4().as_u64_pair().1))
}

fn without_host(id: &MessageId) -> String {
    split_address(&id.0).map_or(&*id.0, |(id, _)| id).to_owned()
}
