//! Takes envelopes out of the outbox as they fall due, for one connection.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use dogwatch_api::Envelope;
use dogwatch_core::{MessageId, RemoteMessage, ResendSchedule};
use jiff::Timestamp;
use tokio::sync::{Notify, watch};

use crate::context::{Context, RemoteOutbox};
use crate::roster::Via;

pub struct OutboxReader {
    context: Context,
    /// Its SSH host. Without one, it serves all hosts of the fleet.
    only: Option<String>,
    remote_messages: watch::Receiver<RemoteOutbox>,
    /// The recipient has progress to tell of.
    news: Arc<Notify>,
    rounds: BTreeMap<String, ResendSchedule>,
    due: VecDeque<MessageId>,
}

impl OutboxReader {
    pub fn new(context: &Context, only: Option<String>, news: Arc<Notify>) -> Self {
        let (context, remote_messages) = (context.clone(), context.outbox.clone());
        Self { context, only, remote_messages, news, rounds: BTreeMap::new(), due: VecDeque::new() }
    }

    /// An envelope with its host. `None` once the daemon is stopping.
    pub async fn next(&mut self) -> Option<(String, Envelope)> {
        let mut changes = self.context.roster.changes();
        loop {
            while let Some(id) = self.due.pop_front() {
                if let Some(envelope) = self.context.engine.envelope_for(id).await {
                    return Some(envelope);
                }
            }
            changes.mark_unchanged();
            let wait = self.plan();
            tokio::select! {
                () = tokio::time::sleep(wait) => {}
                changed = self.remote_messages.changed() => changed.ok()?,
                _ = changes.changed(), if !self.rounds.is_empty() => {}
                () = self.news.notified() => self.rounds.values_mut().for_each(ResendSchedule::inquire_again),
            }
        }
    }

    /// Returns how long until more is due.
    fn plan(&mut self) -> Duration {
        let (remote_messages, now) = (self.remote_messages.borrow_and_update(), Timestamp::now());
        let mut by_host: BTreeMap<&str, Vec<&RemoteMessage>> = BTreeMap::new();
        remote_messages.values().for_each(|remote| by_host.entry(&remote.host).or_default().push(remote));
        self.rounds.retain(|host, _| by_host.contains_key(host.as_str()));
        let (roster, mut wait) = (&self.context.roster, Duration::MAX);
        let heartbeat = roster.config().fleet.heartbeat.0;
        for (host, remote_messages) in by_host {
            // A host that isn't known just now may be by the next look.
            let round = self.rounds.entry(host.to_owned()).or_default();
            let Ok((via, is_reachable)) = roster.peer(host, |peer| (peer.via, peer.is_reachable())) else {
                continue;
            };
            if self.only.as_ref().map_or(via == Via::Fleet, |only| only == host) {
                let (due, again_at) = round.due(&remote_messages, is_reachable, heartbeat, now);
                self.due.extend(due);
                wait = again_at.map_or(wait, |at| wait.min(at.duration_since(now).unsigned_abs()));
            }
        }
        if self.due.is_empty() { wait } else { Duration::ZERO }
    }
}
