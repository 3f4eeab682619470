//! The fleet: a NATS hub that every host dials out to. Only this folder knows async-nats.
//!
//! The hub is trusted with nothing that can't be sent again, because JetStream acknowledges before it syncs and forgets
//! message ids after two minutes. Any fault ends the connection, and a new one begins from the local truth: it makes
//! the streams if they are gone, mirrors every session, and sends every open remote message.

mod echoes;
mod envelope;
mod hub;
mod login;
mod observe;
mod publish;

use std::convert::Infallible;
use std::time::Duration;

use dogwatch_config::Fleet;
use dogwatch_core::Event;
use jiff::Timestamp;
use tokio::sync::mpsc;

use self::echoes::Echoes;
use self::hub::Hub;
use self::observe::Observer;
use crate::context::Context;

const FIRST_PAUSE: Duration = Duration::from_millis(250);

/// Why the hub can't be used. It holds no secret.
struct Outage(String);

impl<E: std::error::Error> From<E> for Outage {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

pub async fn run(context: Context, settings: Fleet) {
    let (mut pause, mut has_seen_name_clash) = (FIRST_PAUSE, false);
    loop {
        let (report, mut faults) = mpsc::channel(1);
        let Outage(error) = tokio::select! {
            biased;
            Some(fault) = faults.recv() => Outage(fault),
            Err(outage) = run_connection(&context, &settings, report, &mut has_seen_name_clash) => outage,
        };
        let is_new = note_outage(&context, Some(error));
        pause = if is_new { FIRST_PAUSE } else { (pause * 2).min(settings.heartbeat.0) };
        // Apart, so that a hub that comes back isn't met by all its hosts at once.
        tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
    }
}

async fn run_connection(
    context: &Context,
    settings: &Fleet,
    faults: mpsc::Sender<String>,
    has_seen_name_clash: &mut bool,
) -> Result<Infallible, Outage> {
    let hub = Hub::connect(settings, faults).await?;
    let echoes = Echoes::default();
    let mut observer = Observer::start(context, &hub, &echoes, has_seen_name_clash).await?;
    observer.catch_up().await?;
    let consumer = envelope::open(&hub).await?;
    context.roster.note_hub(|hub| hub.listening_since = Some(Timestamp::now()));
    context.roster.note_change();
    tokio::select! {
        outage = observer.follow() => outage,
        outage = publish::mirror(context, &hub, &echoes) => outage,
        outage = envelope::receive(context, &hub, consumer) => outage,
        outage = envelope::send_remote_messages(context, &hub) => outage,
        outage = envelope::send_receipts(context, &hub) => outage,
    }
}

/// Tells of an outage's start and of its end, and of nothing between. Returns whether it was either.
fn note_outage(context: &Context, error: Option<String>) -> bool {
    let mut earlier = None;
    context.roster.note_hub(|hub| {
        earlier = std::mem::replace(&mut hub.error, error.clone());
        match error {
            Some(_) => hub.listening_since = None,
            None => hub.contact.hear(Timestamp::now()),
        }
    });
    if earlier != error {
        context.roster.note_change();
    }
    let is_turn = earlier.is_some() != error.is_some();
    if is_turn {
        match &error {
            Some(error) => tracing::error!("can't publish to the hub, and will catch up: {error}"),
            None => tracing::info!("the hub works again"),
        }
        context.engine.note_hosts(vec![Event::Hub { error }]);
    }
    is_turn
}
