//! The one connection to an SSH host: its changes come in over it, and requests and remote messages go out.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use crate::qualify::Qualify;
use dogwatch_api::{Client, Delivery, Error, EventKind, StreamQuery, Update};
use dogwatch_config::SshHost;
use dogwatch_core::MISSED_BEATS;
use tokio::sync::Notify;
use tokio::time::error::Elapsed;
use tokio::time::sleep;

use super::{Login, Ssh, is_denial};
use crate::context::Context;
use crate::outbox::OutboxReader;
use crate::roster::{Peer, Via};
use crate::{environment, qualify};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// In heartbeats.
const LONGEST_PAUSE: u32 = 6;
/// Servers ban an address that keeps failing to log in.
const AFTER_A_DENIAL: Duration = Duration::from_mins(5);
/// Its daemon may have to start first.
const FOR_THE_FIRST_UPDATE: Duration = Duration::from_secs(30);
const FOR_A_LAST_LOOK: Duration = Duration::from_millis(500);

struct Link {
    context: Context,
    name: String,
    retry: Arc<Notify>,
}

pub async fn run(context: Context, name: String, host: SshHost) {
    let Ok(retry) = context.roster.peer(&name, |peer| peer.live.retry.clone()) else { return };
    let (link, mut pause) = (Link { context, name, retry }, FIRST_PAUSE);
    loop {
        let seen_at = link.peer(|peer| peer.contact.seen_at);
        let fault = link.run_connection(&host).await;
        let longest = link.context.roster.config().fleet.heartbeat.0 * LONGEST_PAUSE;
        pause = match link.peer(|peer| peer.contact.seen_at) == seen_at {
            _ if is_denial(&fault) => AFTER_A_DENIAL,
            true => (pause * 2).min(longest),
            false => FIRST_PAUSE,
        };
        link.context.roster.update(&link.name, Via::Ssh, |peer| peer.live.client = None);
        link.context.roster.note_fault(&link.name, fault);
        link.rest(pause).await;
    }
}

impl Link {
    fn peer<T: Default>(&self, read: impl FnOnce(&Peer) -> T) -> T {
        self.context.roster.peer(&self.name, read).unwrap_or_default()
    }

    async fn rest(&self, pause: Duration) {
        let _ = tokio::time::timeout(pause, self.retry.notified()).await;
    }

    /// Returns why the connection ended, or never began.
    async fn run_connection(&self, host: &SshHost) -> String {
        let env = environment::for_ssh(&self.context.paths).unwrap_or_default();
        let (ssh, pipes) = match Ssh::open(host, &[], Login::Unattended, |ssh| _ = ssh.envs(env)).await {
            Ok(opened) => opened,
            Err(fault) => return fault,
        };
        let Ok((client, connection)) = Client::sharing(pipes).await else { return ssh.why_it_ended().await };
        self.context.roster.update(&self.name, Via::Ssh, |peer| peer.live.client = Some(client.clone()));
        let news = Arc::new(Notify::new());
        tokio::select! {
            biased;
            () = connection => ssh.why_it_ended().await,
            silence = self.follow(&client, &news) => silence,
            () = self.carry(&client, news.clone()) => "the daemon is stopping".to_owned(),
        }
    }

    /// Outlasts the restarts of its daemon. Returns only once it has fallen silent.
    async fn follow(&self, client: &Client, news: &Notify) -> String {
        loop {
            let mut timeout = FOR_THE_FIRST_UPDATE;
            let fault = match within(timeout, client.stream(&StreamQuery::default())).await {
                Ok(Ok(mut updates)) => loop {
                    match within(timeout, updates.next::<Update>()).await {
                        Ok(Ok(Some(update))) => self.take(update, news),
                        Ok(Ok(None)) => break None,
                        Ok(Err(error)) => break Some(error),
                        Err(_) => return "it has fallen silent".to_owned(),
                    }
                    timeout = self.peer(Peer::heartbeat) * MISSED_BEATS;
                },
                Ok(Err(error)) => Some(error),
                Err(_) => return "its daemon doesn't answer".to_owned(),
            };
            let (fault, pause) = match fault {
                None | Some(Error::Cut(_) | Error::Unreachable(_) | Error::Barred(_)) => {
                    ("its daemon went away".to_owned(), FIRST_PAUSE)
                }
                Some(Error::Garbled(cause)) => {
                    (format!("its daemon can't be understood ({cause})"), self.peer(Peer::heartbeat))
                }
                Some(Error::Refused(problem)) => (problem.error, self.peer(Peer::heartbeat)),
            };
            self.context.roster.note_fault(&self.name, qualify::plain(&fault));
            self.rest(pause).await;
        }
    }

    fn take(&self, mut update: Update, news: &Notify) {
        let events = std::mem::take(&mut update.events);
        let is_remote_id =
            |event: &dogwatch_api::Event| matches!(event.kind(), EventKind::Message | EventKind::Removed);
        if update.whole || events.iter().any(is_remote_id) {
            news.notify_one();
        }
        let Update { seq, at, .. } = update;
        if update != (Update { seq, at, ..Update::default() }) {
            let update = update.qualified(&self.name);
            self.context.roster.update(&self.name, Via::Ssh, |peer| apply(update, peer));
        }
        self.context.roster.hear(&self.name, Via::Ssh);
    }

    async fn carry(&self, client: &Client, news: Arc<Notify>) {
        let mut outbox = OutboxReader::new(&self.context, Some(self.name.clone()), news);
        while let Some((host, envelope)) = outbox.next().await {
            match client.deliver(&Delivery { envelope, env: BTreeMap::new() }).await {
                Ok(Some(receipt)) => self.context.engine.take_receipt(host, receipt).await,
                Ok(None) => {}
                // The outbox's next round repeats it.
                Err(_) => sleep(FIRST_PAUSE).await,
            }
        }
    }
}

/// If it was this process that was held up, its timer fires before it has read what came meanwhile.
async fn within<T>(timeout: Duration, work: impl Future<Output = T>) -> Result<T, Elapsed> {
    let mut work = pin!(work);
    match tokio::time::timeout(timeout, &mut work).await {
        Err(_) => tokio::time::timeout(FOR_A_LAST_LOOK, work).await,
        done => done,
    }
}

fn apply(update: Update, peer: &mut Peer) {
    peer.live.tries += u64::from(update.whole);
    peer.sessions.retain(|id, _| !update.whole && !update.removed.contains(id));
    update.sessions.into_iter().for_each(|session| peer.take_session(session));
    if update.whole {
        (peer.jobs, peer.batches) = Default::default();
    }
    update.removed_jobs.iter().for_each(|name| drop(peer.jobs.remove(name)));
    update.jobs.into_iter().for_each(|job| peer.take_job(job));
    if let Some(batches) = update.batches {
        peer.batches = batches;
    }
    if let Some(inbox) = update.inbox {
        peer.inbox = inbox;
    }
    if let Some(mut beat) = update.hosts.into_iter().flatten().next() {
        (peer.teams, peer.beat) = (std::mem::take(&mut beat.teams), beat);
    }
}
