//! This host's entries in the bucket. They follow the same stream of updates as a dashboard does.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;
use std::hash::Hasher;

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
pub const BATCHES: &str = "batches";
/// Jobs are spread over 256 such keys, so that a change resends few of them and the bucket's keys stay bounded.
pub const JOB_SHARD: &str = "jobs.";
/// Of a question, a command or a description.
const LONGEST_TEXT: usize = 2 << 10;
const MOST_ITEMS: usize = 200;
const PUTS_AT_ONCE: usize = 32;

/// Sessions and shards that it doesn't list are gone, whatever became of their keys.
#[derive(Serialize, Deserialize)]
pub struct Index {
    pub sessions: Vec<String>,
    pub teams: Vec<api::Team>,
    #[serde(default)]
    pub job_shards: BTreeSet<u8>,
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
    /// By shard and name.
    jobs: BTreeMap<u8, BTreeMap<String, api::Job>>,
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
            // No conversation crosses the hub.
            (session.tool, session.last_words) = (None, None);
            self.set(format!("{SESSION}{}", session.id), &session);
        }
        update.removed.iter().for_each(|id| self.unset(format!("{SESSION}{id}")));
        self.take_jobs(update.jobs, update.removed_jobs);
        if let Some(mut batches) = update.batches {
            batches.truncate(MOST_ITEMS);
            self.set(BATCHES.to_owned(), &batches);
        }
        if let Some(mut inbox) = update.inbox {
            inbox.truncate(MOST_ITEMS);
            for item in &mut inbox {
                // Nothing is answered through the hub, and a form can be long.
                item.questions.clear();
                item.later_questions.clear();
                // It can be large, and only a host that is reached over SSH takes an answer.
                item.patch = None;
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
        let (teams, job_shards) = (self.teams.clone(), self.jobs.keys().copied().collect());
        self.set(INDEX.to_owned(), &Index { sessions: sessions.collect(), teams, job_shards });
    }

    fn take_jobs(&mut self, changed: Vec<api::Job>, removed: Vec<String>) {
        let names = changed.iter().map(|job| &job.name).chain(&removed);
        let touched: BTreeSet<u8> = names.map(|name| shard_of(name)).collect();
        for name in removed {
            self.jobs.entry(shard_of(&name)).or_default().remove(&name);
        }
        for mut job in changed {
            shorten(&mut job.detail);
            job.after.truncate(MOST_ITEMS);
            self.jobs.entry(shard_of(&job.name)).or_default().insert(job.name.clone(), job);
        }
        for shard in touched {
            let key = format!("{JOB_SHARD}{shard}");
            match self.jobs.remove(&shard).filter(|jobs| !jobs.is_empty()) {
                Some(jobs) => {
                    self.set(key, &Vec::from_iter(jobs.values()));
                    self.jobs.insert(shard, jobs);
                }
                None => self.unset(key),
            }
        }
    }

    fn unset(&mut self, key: String) {
        self.entries.remove(&key);
        self.unpublished.insert(key);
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

/// It must never change, since an observer takes a job that leaves a shard for gone.
fn shard_of(name: &str) -> u8 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(name.as_bytes());
    hasher.finish() as u8
}

fn shorten(text: &mut String) {
    if text.len() > LONGEST_TEXT {
        text.replace_range(text.floor_char_boundary(LONGEST_TEXT).., "…");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::roster::Peer;

    fn job(number: usize, state: &str) -> api::Job {
        let job = json!({
            "name": format!("job-{number}"), "batch": "b", "state": state, "detail": "", "title": "", "after": [],
            "since": "2026-01-01T00:00:00Z", "priority": 0, "agent": "claude", "repository": "/", "branch": "",
            "batch_branch": "", "rounds": 0, "check": {"result": "pending"}, "flags": [], "next": "",
            "usage": {"input_tokens": 0, "output_tokens": 0},
        });
        serde_json::from_value(job).unwrap()
    }

    /// Returns how many jobs went to the hub.
    fn carry(mirror: &mut Mirror, update: Update, peer: &mut Peer) -> usize {
        mirror.take(update);
        let send = |key: String| {
            let shard = key.strip_prefix(JOB_SHARD)?.parse().unwrap();
            let jobs: Vec<api::Job> = serde_json::from_slice(&mirror.entries[&key]).unwrap();
            let count = jobs.len();
            peer.take_job_shard(shard, jobs);
            Some(count)
        };
        std::mem::take(&mut mirror.unpublished).into_iter().filter_map(send).sum()
    }

    #[test]
    fn a_change_to_one_of_ten_thousand_jobs_resends_few() {
        let (mut mirror, mut peer) = (Mirror::default(), Peer::default());
        let jobs = (0..10_000).map(|number| job(number, "waiting")).collect();
        assert_eq!(carry(&mut mirror, Update { jobs, ..Update::default() }, &mut peer), 10_000);

        let (jobs, removed_jobs) = (vec![job(1, "running")], vec!["job-2".to_owned()]);
        assert!(carry(&mut mirror, Update { jobs, removed_jobs, ..Update::default() }, &mut peer) < 150);
        assert_eq!((peer.jobs.len(), &peer.jobs["job-1"].state), (9_999, &api::JobState::Running));
    }
}
