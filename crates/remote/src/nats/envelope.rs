//! Remote messages and receipts through the hub's stream. The subject says whom each is from, and the payload
//! has no say.

use std::convert::Infallible;
use std::time::Duration;

use async_nats::jetstream::consumer::{PullConsumer, pull};
use dogwatch_api::Receipt;
use dogwatch_core::{RemoteOrigin, parse_host_name};
use futures_util::StreamExt;
use serde::Serialize;

use super::Outage;
use super::hub::{Hub, LARGEST_PAYLOAD, POST};
use crate::context::Context;
use crate::outbox::OutboxReader;

const LETTER: &str = "letter";
const RECEIPT: &str = "receipt";
const PROBE: &str = "probe";
const ENVELOPES_AT_ONCE: usize = 16;
const TO_ACKNOWLEDGE: Duration = Duration::from_secs(10);
/// The hub's signs of life to a consumer must come more often than its requests expire, which is every 30 s.
const LONGEST_IDLE: Duration = Duration::from_secs(10);

/// Proves the way in and the way out, so that an outage of the stream alone isn't taken to end at each heartbeat.
pub async fn open(hub: &Hub) -> Result<PullConsumer, Outage> {
    let config = pull::Config {
        durable_name: Some(hub.own.clone()),
        filter_subject: format!("{POST}.{}.>", hub.own),
        ack_wait: TO_ACKNOWLEDGE,
        ..pull::Config::default()
    };
    let consumer = hub.envelope.create_consumer(config).await?;
    publish(hub, &hub.own, PROBE, "0", Vec::new()).await.map(|()| consumer)
}

pub async fn receive(context: &Context, hub: &Hub, consumer: PullConsumer) -> Result<Infallible, Outage> {
    let envelopes = consumer.stream().max_messages_per_batch(ENVELOPES_AT_ONCE);
    let mut envelopes = envelopes.heartbeat(hub.timeout.min(LONGEST_IDLE)).messages().await?;
    while let Some(envelope) = envelopes.next().await {
        let envelope = envelope?;
        // Whatever comes of it. If it couldn't be saved, its sender has no receipt, and envelopes it again.
        let _ = take(context, &envelope.subject, &envelope.payload).await;
        envelope.ack().await.map_err(|error| Outage(error.to_string()))?;
    }
    Err(Outage("it no longer delivers".to_owned()))
}

async fn take(context: &Context, subject: &str, payload: &[u8]) -> Option<()> {
    let [_, _, _, from, kind, _] = subject.split('.').collect::<Vec<_>>()[..] else { return None };
    let from = parse_host_name(from).ok().filter(|name| name == from)?;
    match kind {
        LETTER => context.engine.take_envelope_from_hub(from, serde_json::from_slice(payload).ok()?).await,
        RECEIPT => context.engine.take_receipt(from, serde_json::from_slice(payload).ok()?).await,
        _ => return None,
    }
    Some(())
}

pub async fn send_remote_messages(context: &Context, hub: &Hub) -> Result<Infallible, Outage> {
    let mut outbox = OutboxReader::new(context, None, Default::default());
    while let Some((host, envelope)) = outbox.next().await {
        publish(hub, &host, LETTER, &envelope.id, json(&envelope)).await?;
    }
    std::future::pending().await
}

/// One that is lost on the way is asked for again.
pub async fn send_receipts(context: &Context, hub: &Hub) -> Result<Infallible, Outage> {
    let (owed, mut changes) = (&context.receipts, context.receipts.subscribe());
    loop {
        let first = changes.borrow_and_update().first_key_value().map(|(to, it)| (to.clone(), it.clone()));
        let Some((remote_origin @ RemoteOrigin { .. }, receipt)) = first else {
            let _ = changes.changed().await;
            continue;
        };
        publish(hub, &remote_origin.host, RECEIPT, &remote_origin.remote, fitted(receipt.clone())).await?;
        owed.send_if_modified(|owed| {
            owed.get(&remote_origin) == Some(&receipt) && owed.remove(&remote_origin).is_some()
        });
    }
}

async fn publish(hub: &Hub, to: &str, kind: &str, id: &str, payload: Vec<u8>) -> Result<(), Outage> {
    let subject = format!("{POST}.{to}.{}.{kind}.{id}", hub.own);
    Ok(hub.jetstream.publish(subject, payload.into()).await?.await.map(drop)?)
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

fn fitted(mut receipt: Receipt) -> Vec<u8> {
    const CUT: &str = "\n[dogwatch cut this short, to get it through the hub]";
    loop {
        let payload = json(&receipt);
        let texts = [&mut receipt.reply, &mut receipt.detail].into_iter().flatten();
        match texts.max_by_key(|text| text.len()) {
            Some(text) if payload.len() > LARGEST_PAYLOAD => {
                text.replace_range(text.floor_char_boundary(text.len() * 7 / 8).., CUT)
            }
            _ => return payload,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_reply_gets_through_and_says_that_it_was_cut() {
        let receipt = Receipt { reply: Some("\u{1}é".repeat(1 << 18)), ..Receipt::default() };
        let payload = fitted(receipt);
        let reply = serde_json::from_slice::<Receipt>(&payload).unwrap().reply.unwrap();
        assert!(payload.len() <= LARGEST_PAYLOAD && reply.matches("cut this short").count() == 1);
    }
}
