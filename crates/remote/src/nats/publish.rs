//! This host's entries in the bucket. They follow the same stream of updates as a dashboard does.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;

use crate::qualify::{Addresses, Qualify};
use bytes::Bytes;
use dogwatch_api::{self as api, StreamQuery, Update};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::{MissedTickBehavior, interval};

use super::Outage;
use super::echoes::{Echo, Echoes};
use super::hub::{ENTRY_LASTS, Hub, LARGEST_PAYLOAD};
use crate::context::Context;

pub const BEAT: &str = "beat";
pub const INDEX: &str = "index";
pub const INBOX: &str = "inbox";
pub const SESSION: &str = "session.";
/// Of a question, a command or a description.
const LONGEST_TEXT: usize = 2 << 10;
const MOST_ITEMS: usize = 200;
const PUTS_AT_ONCE: usize = 32;

/// Sessions that it doesn't list are gone, whatever became of their keys.
#[derive(Serialize, Deserialize)]
pub struct Index {
    pub sessions: Vec<String>,
    pub teams: Vec<api::Team>,
}

impl Qualify for Index {
    fn qualify(&mut self, host: &str) {
        self.sessions.add_host(host);
        self.teams.qualify(host);
    }
}

#[derive(Default)]
struct Mirror {
    entries: BTreeMap<String, Bytes>,
    teams: Vec<api::Team>,
    /// Of the last write of each key.
    revisions: HashMap<String, u64>,
    unpublished: BTreeSet<String>,
}

pub async fn mirror(context: &Context, hub: &Hub, echoes: &Echoes) -> Result<Infallible, Outage> {
    let mut updates = context.api.stream(&StreamQuery::default()).await?;
    let ended = || Outage("this host's own state can't be read".to_owned());
    let mut mirror = Mirror::default();
    mirror.take(updates.next().await?.ok_or_else(ended)?);
    let (mut beats, mut renewals) = (interval(hub.heartbeat), interval(ENTRY_LASTS / 30));
    beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    beats.reset();
    renewals.reset();
    loop {
        mirror.publish(hub).await?;
        tokio::select! {
            update = updates.next() => mirror.take(update?.ok_or_else(ended)?),
            heard = echoes.take() => heard.into_iter().for_each(|(key, echo)| mirror.check(key, echo)),
            _ = beats.tick() => mirror.unpublished.extend([BEAT.to_owned()]),
            _ = renewals.tick() => mirror.unpublished.extend(mirror.entries.keys().cloned()),
        }
    }
}

impl Mirror {
    fn take(&mut self, update: Update) {
        for mut session in update.sessions {
            [&mut session.detail, &mut session.health_detail].into_iter().flatten().for_each(shorten);
            self.set(format!("{SESSION}{}", session.id), &session);
        }
        for key in update.removed.iter().map(|id| format!("{SESSION}{id}")) {
            self.entries.remove(&key);
            self.unpublished.insert(key);
        }
        if let Some(mut inbox) = update.inbox {
            inbox.truncate(MOST_ITEMS);
            for item in &mut inbox {
                // Nothing is answered through the hub, and a form can be long.
                item.questions.clear();
                let more = item.directory.iter_mut().chain(&mut item.justification);
                item.options.iter_mut().chain([&mut item.detail]).chain(more).for_each(shorten);
            }
            self.set(INBOX.to_owned(), &inbox);
        }
        if let Some(mut beat) = update.hosts.into_iter().flatten().next() {
            self.teams = std::mem::take(&mut beat.teams);
            self.teams.iter_mut().for_each(|team| shorten(&mut team.description));
            beat.health_detail.iter_mut().for_each(shorten);
            self.set(BEAT.to_owned(), &api::Host { detail: None, seen_at: None, ..beat });
        }
        let sessions = self.entries.keys().filter_map(|key| key.strip_prefix(SESSION)).map(str::to_owned);
        self.set(INDEX.to_owned(), &Index { sessions: sessions.collect(), teams: self.teams.clone() });
    }

    fn set(&mut self, key: String, value: &impl Serialize) {
        let json = serde_json::to_vec(value).ok().filter(|json| json.len() <= LARGEST_PAYLOAD);
        let Some(json) = json.map(Bytes::from) else { return tracing::warn!("{key} is too large to mirror") };
        if self.entries.insert(key.clone(), json.clone()) != Some(json) {
            self.unpublished.insert(key);
        }
    }

    /// A write that was held up in an earlier connection can land after a newer one, and a key can be left over.
    fn check(&mut self, key: String, Echo { revision, is_deleted }: Echo) {
        let is_ours = self.revisions.get(&key).is_some_and(|ours| *ours >= revision);
        if is_deleted && !self.entries.contains_key(&key) {
            self.revisions.remove(&key);
        } else if !is_ours && key == INDEX {
            // Observers have dropped whatever it left out.
            self.unpublished.extend(self.entries.keys().cloned());
        } else if !is_ours {
            self.unpublished.insert(key);
        }
    }

    /// The heartbeat goes last, so whoever hears it has had all that came before.
    async fn publish(&mut self, hub: &Hub) -> Result<(), Outage> {
        let mut keys = std::mem::take(&mut self.unpublished);
        let last = [INDEX, BEAT].map(|key| Vec::from_iter(keys.take(key)));
        for keys in [Vec::from_iter(keys)].into_iter().chain(last) {
            let writes: Vec<_> =
                keys.into_iter().map(|key| write(hub, self.entries.get(&key).cloned(), key)).collect();
            let written: Vec<_> = stream::iter(writes).buffer_unordered(PUTS_AT_ONCE).try_collect().await?;
            self.revisions.extend(written.into_iter().flatten());
        }
        Ok(())
    }
}

async fn write(hub: &Hub, value: Option<Bytes>, key: String) -> Result<Option<(String, u64)>, Outage> {
    let whole = format!("{}.{key}", hub.own);
    match value {
        Some(value) => Ok(Some((key, hub.bucket.put(whole, value).await?))),
        None => Ok(hub.bucket.delete(whole).await.map(|()| None)?),
    }
}

fn shorten(text: &mut String) {
    if text.len() > LONGEST_TEXT {
        text.replace_range(text.floor_char_boundary(LONGEST_TEXT).., "…");
    }
}
