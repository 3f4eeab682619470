//! Other hosts. The [`Roster`] has what is known of each, and a task for each SSH host and one for the hub feed it.
//!
//! Nothing in it is ever acted on: a host's own daemon is the only judge of its sessions.

mod courier;
pub mod environment;
mod link;
mod peer;
pub mod qualify;
mod review;
mod roster;
mod shelf;
pub mod ssh;

use std::collections::HashMap;
use std::sync::Arc;

use dogwatch_api::Client;
use tokio::task::{AbortHandle, JoinSet};

pub(crate) use self::courier::Courier;
pub(crate) use self::peer::{Peer, Via};
pub(crate) use self::roster::{Roster, Scope};
use crate::Paths;
use crate::config::{Fleet, HostName, SshHost};
use crate::engine::handle::Handle;

/// Ends the error of an act on a host that can't be reached.
pub const NOTHING_SENT: &str = " (nothing was sent)";

/// What the tasks share.
#[derive(Clone)]
pub(crate) struct Context {
    pub paths: Paths,
    pub roster: Arc<Roster>,
    pub engine: Handle,
    /// Of this daemon, about this host alone.
    pub api: Client,
}

#[derive(Clone, PartialEq)]
enum Duty {
    Review,
    Link(String, SshHost),
    /// With the hosts that it has no say about. When one of them is removed, the hub is read afresh.
    Hub(Fleet, Vec<HostName>),
}

/// Keeps a task running for each duty that the config implies. With no other hosts there is none.
pub(crate) async fn keep(context: Context) {
    let (mut changes, mut tasks) = (context.roster.settings(), JoinSet::new());
    let mut running: HashMap<tokio::task::Id, (Duty, AbortHandle)> = HashMap::new();
    loop {
        let config = changes.borrow_and_update().clone();
        let links = config.hosts.iter().map(|(name, host)| Duty::Link(name.0.clone(), host.clone()));
        let hub = config
            .fleet
            .url
            .is_some()
            .then(|| Duty::Hub(config.fleet.clone(), config.hosts.keys().cloned().collect()));
        let duties: Vec<Duty> =
            links.chain(hub).chain(config.has_other_hosts().then_some(Duty::Review)).collect();
        running.extract_if(|_, (duty, _)| !duties.contains(duty)).for_each(|(_, (_, task))| task.abort());
        while tasks.try_join_next().is_some() {}
        for duty in duties {
            if running.values().all(|(other, _)| *other != duty) {
                let task = match (duty.clone(), context.clone()) {
                    (Duty::Review, context) => tasks.spawn(review::keep(context)),
                    (Duty::Link(name, host), context) => tasks.spawn(link::keep(context, name, host)),
                    (Duty::Hub(fleet, _), context) => tasks.spawn(crate::fleet::keep(context, fleet)),
                };
                running.insert(task.id(), (duty, task));
            }
        }
        if changes.changed().await.is_err() {
            return;
        }
    }
}
