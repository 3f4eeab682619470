//! Keeping one task running for each SSH host, one for the hub, and one that judges whether hosts are reachable.

use std::collections::HashMap;

use dogwatch_config::{Fleet, HostName, SshHost};
use tokio::task::{AbortHandle, JoinSet};

use crate::context::Context;
use crate::{liveness, nats, ssh};

#[derive(Clone, PartialEq)]
enum Task {
    Liveness,
    Ssh(String, SshHost),
    /// With the hosts that it has no say about. When one of them is removed, the hub is read afresh.
    Hub(Fleet, Vec<HostName>),
}

/// Keeps each task running that the config implies. With no other hosts there is none.
pub async fn run(context: Context) {
    let (mut changes, mut tasks) = (context.roster.settings(), JoinSet::new());
    let mut running: HashMap<tokio::task::Id, (Task, AbortHandle)> = HashMap::new();
    loop {
        let config = changes.borrow_and_update().clone();
        let by_ssh = config.hosts.iter().map(|(name, host)| Task::Ssh(name.0.clone(), host.clone()));
        let hub = config
            .fleet
            .url
            .is_some()
            .then(|| Task::Hub(config.fleet.clone(), config.hosts.keys().cloned().collect()));
        let wanted: Vec<Task> =
            by_ssh.chain(hub).chain(config.has_other_hosts().then_some(Task::Liveness)).collect();
        running.extract_if(|_, (kind, _)| !wanted.contains(kind)).for_each(|(_, (_, task))| task.abort());
        while tasks.try_join_next().is_some() {}
        for kind in wanted {
            if running.values().all(|(other, _)| *other != kind) {
                let task = match (kind.clone(), context.clone()) {
                    (Task::Liveness, context) => tasks.spawn(liveness::run(context)),
                    (Task::Ssh(name, host), context) => {
                        tasks.spawn(ssh::connection::run(context, name, host))
                    }
                    (Task::Hub(fleet, _), context) => tasks.spawn(nats::run(context, fleet)),
                };
                running.insert(task.id(), (kind, task));
            }
        }
        if changes.changed().await.is_err() {
            return;
        }
    }
}
