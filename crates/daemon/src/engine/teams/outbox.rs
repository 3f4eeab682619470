//! What is still to go out to other hosts, as the tasks that send it see it.

use dogwatch_api as api;
use dogwatch_config::Config;
use dogwatch_core::{Arrival, Message, MessageId, Receipt, RemoteMessage, RemoteOrigin};
use dogwatch_remote::{Receipts, RemoteOutbox};
use dogwatch_store::Reader;
use jiff::Timestamp;
use tokio::sync::watch;

#[derive(Default)]
pub struct Outbox {
    /// A copy of the open rows of the store.
    messages: watch::Sender<RemoteOutbox>,
    /// For the hub. They aren't stored, since a sender that misses one asks again.
    receipts: watch::Sender<Receipts>,
}

impl Outbox {
    pub fn load(&self, store: &Reader) {
        match store.open_remote_messages() {
            Ok(open) => {
                _ = self.messages.send_replace(open.into_iter().map(|it| (it.message.number, it)).collect())
            }
            Err(error) => tracing::error!(%error, "can't read the outbox"),
        }
    }

    pub fn subscribe(&self) -> watch::Receiver<RemoteOutbox> {
        self.messages.subscribe()
    }

    pub fn receipts(&self) -> watch::Sender<Receipts> {
        self.receipts.clone()
    }

    pub fn open(&self) -> watch::Ref<'_, RemoteOutbox> {
        self.messages.borrow()
    }

    pub fn due(&self, now: Timestamp) -> Vec<MessageId> {
        self.open().values().filter(|it| it.is_due(now)).map(|it| it.message.id.clone()).collect()
    }

    /// After its commit.
    pub fn note(&self, remote: RemoteMessage) {
        self.messages.send_modify(|open| match remote.is_open() {
            true => _ = open.insert(remote.message.number, remote),
            false => _ = open.remove(&remote.message.number),
        });
    }

    /// For the messages that a commit has changed. Over SSH the sender hears of progress from the event stream.
    pub fn queue_receipts(&self, changed: &[Message], config: &Config) {
        for message in changed.iter().filter(|_| config.fleet.url.is_some()) {
            if let Some(origin) = message.remote_origin.clone().filter(|origin| origin.is_by_hub) {
                self.queue_receipt(origin, Arrival::Taken(message.clone().into()).receipt());
            }
        }
    }

    /// It replaces an earlier one for the same message.
    pub fn queue_receipt(&self, origin: RemoteOrigin, receipt: Receipt) {
        let receipt = wire_receipt(origin.remote.clone(), receipt);
        self.receipts.send_modify(|pending| _ = pending.insert(origin, receipt));
    }
}

pub fn wire_receipt(
    id: String,
    Receipt { status, detail, reply, is_refusal, is_dismissed }: Receipt,
) -> api::Receipt {
    api::Receipt { id, status: status.into(), detail, reply, is_refusal, is_dismissed }
}
