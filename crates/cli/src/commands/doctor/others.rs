//! Other hosts and the hub, as the daemon last found them. Nothing is dialled from here.

use dogwatch_api::Host;
use dogwatch_config as config;

use super::{Finding, Status, exposure};
use crate::client::connection::Connection;
use crate::output::render::counted;

const CHECK: &str = "hosts";

pub async fn examine(connection: &Connection) -> Vec<Finding> {
    let config = config::load(&connection.paths.config).unwrap_or_default().config;
    if !config.has_other_hosts() {
        return Vec::new();
    }
    let hosts = match connection.daemon().await {
        Ok(Some(_)) => connection.client.hosts().await.unwrap_or_default(),
        _ => Vec::new(),
    };
    let trouble = |host: &Host| {
        let detail = format!("{}: {}", host.name, host.detail.as_ref()?);
        Some(Finding::with_fix(
            CHECK,
            Status::Warning,
            detail,
            "it is tried again; `dogwatch hosts` shows how it goes",
        ))
    };
    let reachable = hosts.iter().skip(1).filter(|host| host.detail.is_none()).count() as u64;
    let count = (reachable > 0)
        .then(|| Finding::ok(CHECK, format!("{} can be reached", counted(reachable, "other host"))));
    let secrets =
        [&config.fleet.credentials, &config.fleet.key_file].into_iter().flatten().map(|file| file.resolved());
    let exposed = secrets.filter_map(|file| exposure::of(CHECK, &file, "lets its reader speak as this host"));
    count.into_iter().chain(hosts.iter().filter_map(trouble)).chain(exposed).collect()
}
