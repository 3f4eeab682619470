//! What the tasks for other hosts need from the daemon.

use std::collections::BTreeMap;
use std::sync::Arc;

use dogwatch_api::{Client, Envelope, Receipt};
use dogwatch_config::Paths;
use dogwatch_core::{Event, MessageId, RemoteMessage, RemoteOrigin};
use futures_util::future::BoxFuture;
use tokio::sync::watch;

use crate::roster::Roster;

/// The remote messages that are open, by number.
pub type RemoteOutbox = BTreeMap<u64, RemoteMessage>;
/// The receipts that are still to go out through the hub.
pub type Receipts = BTreeMap<RemoteOrigin, Receipt>;

/// This host's engine. What it fails to save is sent again by the other host, so taking something can't fail.
pub trait Engine: Send + Sync {
    /// The id of this host's database, which tells it from another machine of the same name.
    fn instance(&self) -> BoxFuture<'_, Result<String, String>>;

    /// What is to go out about a remote message now, with the host that it is for.
    fn envelope_for(&self, id: MessageId) -> BoxFuture<'_, Option<(String, Envelope)>>;

    fn take_envelope_from_hub(&self, host: String, envelope: Envelope) -> BoxFuture<'_, ()>;

    fn take_receipt(&self, host: String, receipt: Receipt) -> BoxFuture<'_, ()>;

    /// Logs the events, and has the roster's incidents looked at again.
    fn note_hosts(&self, events: Vec<Event>);
}

#[derive(Clone)]
pub struct Context {
    pub paths: Paths,
    pub roster: Arc<Roster>,
    pub engine: Arc<dyn Engine>,
    pub outbox: watch::Receiver<RemoteOutbox>,
    /// A task takes out each one that it has sent.
    pub receipts: watch::Sender<Receipts>,
    /// Of this daemon, about this host alone.
    pub api: Client,
}
