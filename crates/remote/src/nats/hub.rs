//! One connection to the hub, with its bucket and its stream.

use std::time::Duration;

use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy, Stream};
use async_nats::jetstream::{self, kv};
use async_nats::{ConnectErrorKind, Event, ServerError};
use dogwatch_config::Fleet;
use dogwatch_core::REMOTE_MESSAGE_TTL;
use tokio::sync::mpsc;

use super::{Outage, login};

/// Its keys are `HOST.beat`, `HOST.index`, `HOST.inbox` and `HOST.session.ID`.
const BUCKET: &str = "dogwatch";
const ENVELOPE_STREAM: &str = "dogwatch_post";
/// Followed by `.TO.FROM.letter.ID` or `.TO.FROM.receipt.ID`.
pub const POST: &str = "dogwatch.post";
/// NATS's usual limit.
pub const LARGEST_PAYLOAD: usize = 1 << 20;
/// A host renews its entries long before, so this only clears out those that have left for good.
pub const ENTRY_LASTS: Duration = Duration::from_hours(30 * 24);
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Hub {
    /// This host's name.
    pub own: String,
    pub heartbeat: Duration,
    /// For any one answer.
    pub timeout: Duration,
    pub jetstream: jetstream::Context,
    pub bucket: kv::Store,
    /// The revision of its newest entry at the start, or 0 if it had none. What has a higher one is live.
    pub history_ends: u64,
    pub envelope: Stream,
}

impl Hub {
    /// What goes wrong in the background is sent to `faults`.
    pub async fn connect(settings: &Fleet, faults: mpsc::Sender<String>) -> Result<Self, Outage> {
        let (own, heartbeat) = (settings.own_name(), settings.heartbeat.0);
        let timeout = (2 * heartbeat).max(SHORTEST_TIMEOUT);
        let url = settings.url.clone().map(String::from).unwrap_or_default();
        let options = login::options(settings)?
            .name(format!("dogwatch on {own}"))
            // Its own, so that permissions can keep other hosts from its answers.
            .custom_inbox_prefix(format!("_INBOX_{own}"))
            .connection_timeout(timeout)
            .ping_interval(timeout)
            .ignore_discovered_servers()
            .max_reconnects(1)
            .event_callback(move |event| {
                fault_of(event).into_iter().for_each(|fault| drop(faults.try_send(fault)));
                async {}
            });
        let client = options.connect(&url).await.map_err(|error| match error.kind() {
            ConnectErrorKind::AuthorizationViolation => {
                Outage(format!("{url} refused this host's credentials"))
            }
            _ if error.to_string().contains("UnknownIssuer") => Outage(format!(
                "the certificate of {url} is from an unknown authority; name yours in `ca_file`"
            )),
            _ => Outage(format!("can't connect to {url}: {error}")),
        })?;
        match client.server_info() {
            server if !server.jetstream => return Err(Outage(format!("{url} has JetStream switched off"))),
            server if server.max_payload < LARGEST_PAYLOAD => {
                return Err(Outage(format!("the max_payload of {url} is below 1MB")));
            }
            _ => {}
        }
        let mut jetstream = jetstream::new(client);
        jetstream.set_timeout(timeout);
        let mirror = stream(&jetstream, mirror_stream()).await?;
        let envelope = stream(&jetstream, envelope_stream()).await?;
        let state = &mirror.cached_info().state;
        let history_ends = if state.messages == 0 { 0 } else { state.last_sequence };
        let bucket = jetstream.get_key_value(BUCKET).await?;
        Ok(Self { own, heartbeat, timeout, jetstream, bucket, history_ends, envelope })
    }
}

fn fault_of(event: Event) -> Option<String> {
    match event {
        Event::Disconnected | Event::Closed => Some("the connection was lost".to_owned()),
        Event::SlowConsumer(_) => Some("this host has fallen behind the hub".to_owned()),
        Event::ServerError(ServerError::Other(words)) => {
            Some(format!("it says: {}", crate::qualify::plain(&words)))
        }
        _ => None,
    }
}

/// As a key-value bucket's, but without the roll-ups and direct reads through which one host could touch
/// another's keys.
fn mirror_stream() -> stream::Config {
    stream::Config {
        name: format!("KV_{BUCKET}"),
        subjects: vec![format!("$KV.{BUCKET}.>")],
        max_messages_per_subject: 1,
        max_age: ENTRY_LASTS,
        discard: DiscardPolicy::New,
        deny_delete: true,
        ..stream::Config::default()
    }
}

/// An envelope takes the place of the last about the same remote message, so repeats don't pile up for a host
/// that is away.
fn envelope_stream() -> stream::Config {
    stream::Config {
        name: ENVELOPE_STREAM.to_owned(),
        subjects: vec![format!("{POST}.>")],
        retention: RetentionPolicy::WorkQueue,
        max_messages_per_subject: 1,
        max_age: REMOTE_MESSAGE_TTL,
        ..stream::Config::default()
    }
}

/// Whichever host comes first makes it, and could make it so that it speaks for others.
async fn stream(jetstream: &jetstream::Context, wanted: stream::Config) -> Result<Stream, Outage> {
    let name = wanted.name.clone();
    let made = jetstream.get_or_create_stream(wanted.clone()).await;
    let stream = made.map_err(|error| Outage(format!("can't open the stream {name}: {error}")))?;
    let found = &stream.cached_info().config;
    let is_fed_otherwise = found.republish.is_some() || found.mirror.is_some() || found.sources.is_some();
    match found.subjects == wanted.subjects && !is_fed_otherwise {
        true => Ok(stream),
        false => {
            Err(Outage(format!("its stream {name} has other subjects or sources than dogwatch's; delete it")))
        }
    }
}
