//! Following the bucket. A key says whose an entry is, since that is what the hub's permissions go by.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use crate::qualify::Qualify;
use async_nats::jetstream::kv::{Entry, Operation, Watch};
use dogwatch_api as api;
use dogwatch_config::{HEARTBEATS, THIS_HOST};
use dogwatch_core::{MISSED_BEATS, NameClaim, parse_host_name};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout, timeout_at};

use super::echoes::{Echo, Echoes};
use super::hub::Hub;
use super::publish::{BATCHES, BEAT, INBOX, INDEX, Index, JOB_SHARD, SESSION};
use super::{Outage, note_outage};
use crate::context::Context;
use crate::qualify;
use crate::roster::{Peer, Via};

pub struct Observer<'a> {
    context: &'a Context,
    hub: &'a Hub,
    watch: Watch,
    echoes: &'a Echoes,
    ours: NameClaim,
    /// In any connection so far.
    has_seen_name_clash: &'a mut bool,
}

impl<'a> Observer<'a> {
    pub async fn start(
        context: &'a Context,
        hub: &'a Hub,
        echoes: &'a Echoes,
        has_seen_name_clash: &'a mut bool,
    ) -> Result<Self, Outage> {
        let instance = context.engine.instance().await.map_err(Outage)?;
        Ok(Self {
            context,
            hub,
            watch: hub.bucket.watch_all_from_revision(1).await?,
            echoes,
            ours: NameClaim { started_at: Some(context.roster.started_at), instance },
            has_seen_name_clash,
        })
    }

    /// Reads what the bucket holds. If that has another machine under this host's name, it waits to hear it.
    pub async fn catch_up(&mut self) -> Result<(), Outage> {
        let (mut is_done, mut namesake) = (self.hub.history_ends == 0, None);
        while !is_done {
            let entry = timeout(self.hub.timeout, self.next()).await.map_err(|_| silent())??;
            is_done = entry.seen_current || entry.revision >= self.hub.history_ends;
            let is_suspect =
                |beat: &api::Host| self.ours.suspects(&claim_of(beat), *self.has_seen_name_clash);
            namesake = self.take(entry).filter(is_suspect).or(namesake);
        }
        let Some(beat) = namesake else { return Ok(()) };
        let heartbeat = Duration::from_millis(beat.heartbeat_ms).min(*HEARTBEATS.end());
        let deadline = Instant::now() + heartbeat * MISSED_BEATS;
        while let Ok(entry) = timeout_at(deadline, self.next()).await {
            if self.take(entry?).is_some_and(|beat| claim_of(&beat) != self.ours) {
                return Err(self.name_is_taken());
            }
        }
        Ok(())
    }

    /// Its own heartbeat coming back proves the whole way: the connection, the bucket and this watch.
    pub async fn follow(&mut self) -> Result<Infallible, Outage> {
        let timeout = self.hub.heartbeat + 2 * self.hub.timeout;
        let mut deadline = Instant::now() + timeout;
        loop {
            let entry = timeout_at(deadline, self.next()).await.map_err(|_| silent())??;
            match self.take(entry).map(|beat| claim_of(&beat)) {
                Some(claim) if claim == self.ours => {
                    deadline = Instant::now() + timeout;
                    note_outage(self.context, None);
                }
                Some(claim) if self.ours.gives_way_to(&claim) => return Err(self.name_is_taken()),
                Some(_) | None => {}
            }
        }
    }

    async fn next(&mut self) -> Result<Entry, Outage> {
        if self.echoes.is_full() {
            return Err(Outage(format!("its bucket has more keys of {} than any host writes", self.hub.own)));
        }
        Ok(self.watch.next().await.ok_or_else(silent)??)
    }

    fn name_is_taken(&mut self) -> Outage {
        *self.has_seen_name_clash = true;
        Outage(format!("another machine is on the hub as {}; give this one its own `host`", self.hub.own))
    }

    /// Returns a heartbeat that bears this host's own name.
    fn take(&self, entry: Entry) -> Option<api::Host> {
        let (host, key) = entry.key.split_once('.')?;
        let is_deleted = entry.operation != Operation::Put;
        if host == self.hub.own {
            self.echoes.add(key, Echo { revision: entry.revision, is_deleted });
            let beat = serde_json::from_slice(&entry.value).ok().filter(|_| key == BEAT);
            return beat.filter(|beat: &api::Host| !beat.instance.is_empty());
        }
        parse_host_name(host).ok().filter(|name| name == host && name != THIS_HOST)?;
        let roster = &self.context.roster;
        let update = |change: &mut dyn FnMut(&mut Peer)| roster.update(host, Via::Fleet, change);
        match (key, key.strip_prefix(SESSION).map(|id| qualify::address(id, host))) {
            (_, Some(id)) if is_deleted => update(&mut |peer| drop(peer.sessions.remove(&id))),
            (_, Some(id)) => {
                let session = api::Session { id, ..read(&entry, host)? };
                roster.update(host, Via::Fleet, |peer| peer.take_session(session));
            }
            _ if let Some(shard) = key.strip_prefix(JOB_SHARD) => {
                let (shard, jobs) =
                    (shard.parse().ok()?, if is_deleted { Vec::new() } else { read(&entry, host)? });
                roster.update(host, Via::Fleet, |peer| peer.take_job_shard(shard, jobs));
            }
            (BATCHES, _) => {
                let batches = if is_deleted { Vec::new() } else { read(&entry, host)? };
                roster.update(host, Via::Fleet, |peer| peer.batches = batches);
            }
            (INBOX, _) => {
                let inbox = read(&entry, host)?;
                roster.update(host, Via::Fleet, |peer| peer.inbox = inbox);
            }
            (INDEX, _) => {
                let Index { sessions, teams, job_shards } = read(&entry, host)?;
                let listed: HashSet<String> = sessions.into_iter().collect();
                roster.update(host, Via::Fleet, |peer| {
                    peer.sessions.retain(|id, _| listed.contains(id));
                    for gone in (0..=u8::MAX).filter(|shard| !job_shards.contains(shard)) {
                        peer.take_job_shard(gone, Vec::new());
                    }
                    peer.teams = teams;
                });
            }
            (BEAT, _) => {
                let beat = read::<api::Host>(&entry, host).filter(|beat| beat.protocol > 0)?;
                if !roster.peer(host, |peer| peer.beat == beat).unwrap_or(false) {
                    roster.update(host, Via::Fleet, |peer| peer.beat = beat);
                }
                // One that the hub has kept says nothing about now.
                if entry.revision > self.hub.history_ends {
                    roster.hear(host, Via::Fleet);
                }
            }
            // It is a newer release's.
            _ => {}
        }
        None
    }
}

fn claim_of(beat: &api::Host) -> NameClaim {
    NameClaim { started_at: beat.started_at, instance: beat.instance.clone() }
}

fn read<T: DeserializeOwned + Qualify>(entry: &Entry, host: &str) -> Option<T> {
    qualify::parse(&entry.value, host)
}

fn silent() -> Outage {
    Outage("it has fallen silent".to_owned())
}
