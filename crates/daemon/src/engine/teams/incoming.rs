//! Envelopes from other hosts. They are translated from the wire for the core's `coordinator/arrivals.rs`.

use dogwatch_api::{self as api, Delivery, Envelope, HOSTS_PROTOCOL};
use dogwatch_core::{
    AcceptEnvelope, EnvelopeKind, IncomingMessage, Receipt, Rejection, RemoteMessageKind, RemoteOrigin,
    parse_host_name,
};

use super::outbox::wire_receipt;
use crate::engine::Engine;
use crate::engine::launch_settings::LaunchSettings;
use crate::engine::launch_settings::lanes::LaneEnvironment;
use crate::problem::{Problem, word};

const MAX_ID_BYTES: usize = 64;

pub fn take_from_hub(engine: &mut Engine, host: String, envelope: Envelope) -> Result<(), Problem> {
    let origin = RemoteOrigin { host, remote: envelope.id.clone(), is_by_hub: true };
    if let Some(receipt) = take(engine, origin.clone(), envelope, LaneEnvironment::Lent)? {
        engine.outbox.queue_receipt(origin, receipt);
    }
    Ok(())
}

/// From somebody who can log in, with the environment of that login.
pub fn take_over_ssh(
    engine: &mut Engine,
    Delivery { envelope, env }: Delivery,
) -> Result<Option<api::Receipt>, Problem> {
    let host = parse_host_name(&envelope.host).map_err(|bad| Problem::Invalid(bad.to_string()))?;
    let id = envelope.id.clone();
    let origin = RemoteOrigin { host, remote: id.clone(), is_by_hub: false };
    let environment = LaneEnvironment::OfRequest { session: None, env, attributes: Default::default() };
    Ok(take(engine, origin, envelope, environment)?.map(|receipt| wire_receipt(id, receipt)))
}

/// Without a receipt, the sender repeats the envelope.
fn take(
    engine: &mut Engine,
    origin: RemoteOrigin,
    envelope: Envelope,
    environment: LaneEnvironment,
) -> Result<Option<Receipt>, Problem> {
    let Envelope { protocol, kind, id, host, instance, after, message_kind, from, to, text, chain } =
        envelope;
    let is_id = (1..=MAX_ID_BYTES).contains(&id.len()) && id.bytes().all(|it| it.is_ascii_alphanumeric());
    if !is_id || protocol != HOSTS_PROTOCOL {
        return Err(Problem::Invalid(format!("this is no post of protocol {HOSTS_PROTOCOL}")));
    }
    let kind = word("post", kind.as_str(), EnvelopeKind::ALL, EnvelopeKind::as_str)?;
    if kind == EnvelopeKind::Message {
        // Its team, or the permission to send, may have been added a moment ago.
        engine.reload_config();
    }
    let message = word("errand", message_kind.as_str(), RemoteMessageKind::ALL, RemoteMessageKind::as_str)
        .map(|kind| IncomingMessage { kind, from, to, text, chain })
        .map_err(Rejection::from);
    let accept = AcceptEnvelope { origin, kind, written_on: host, instance, after, message };
    match engine.coordinate_with(accept, LaunchSettings::for_new_lane(environment)) {
        Err(Problem::Unavailable(_)) => Ok(None),
        taken => taken,
    }
}
