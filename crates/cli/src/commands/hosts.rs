//! `hosts`.

use dogwatch_api::{HealthStatus, Host, Reach, RemoteMessageKind, Via};
use dogwatch_config::{HostName, SshHost};
use dogwatch_remote::environment::Refresh;
use toml_edit::{Table, value};

use crate::arguments::{Format, Hosts, HostsCommand};
use crate::client::connection::Connection;
use crate::config_edit::{Draft, Section};
use crate::failure::{Failure, Outcome};
use crate::output::render::age;
use crate::output::terminal::{Tint, brief, say, say_json, table, warn};

pub async fn hosts(connection: &Connection, hosts: Hosts) -> Outcome {
    match hosts.command.unwrap_or(HostsCommand::Ls(hosts.format)) {
        HostsCommand::Ls(format) => list(connection, format).await,
        HostsCommand::Add { name, ssh, command } => add(connection, &name, ssh, command).await,
        HostsCommand::Rm { name } => remove(connection, &name.to_lowercase()).await,
    }
}

async fn list(connection: &Connection, format: Format) -> Outcome {
    let hosts = connection.reader().await.hosts().await?;
    if format.json {
        say_json(&hosts);
        return Ok(());
    }
    let heading = ["HOST", "VIA", "STATE", "SEEN", "HEALTH", "SESSIONS", "NOTE"];
    say(&table(heading, hosts.iter().map(row).collect()).join("\n"));
    // A table cuts its last column, and these say what to do.
    for host in hosts.iter().filter(|host| host.state != Reach::Connecting) {
        host.detail.iter().for_each(|detail| say(&format!("\n{}: {}", host.name, brief(detail, usize::MAX))));
    }
    if matches!(&hosts[..], [only] if only.address.is_none()) {
        warn("there are no other hosts; `dogwatch hosts add NAME --ssh DEST` adds one");
    }
    Ok(())
}

fn row(host: &Host) -> [(String, Tint); 7] {
    let is_heard = host.health != HealthStatus::default();
    let health = match &host.health_reason {
        Some(reason) => (format!("{} ({reason})", host.health), Tint::Yellow),
        None => (if is_heard { host.health.as_str() } else { "-" }.to_owned(), Tint::Plain),
    };
    let accepted: Vec<&str> = host.accept.iter().map(RemoteMessageKind::as_str).collect();
    let notes = [
        host.address.clone().filter(|_| host.via != Via::Fleet),
        (host.outbox > 0).then(|| format!("{} in the outbox", host.outbox)),
        (is_heard && host.version != env!("CARGO_PKG_VERSION")).then(|| format!("version {}", host.version)),
        (host.via != Via::Ssh && !host.accept.is_empty()).then(|| format!("accepts {}", accepted.join(", "))),
        host.health_detail.clone(),
    ];
    [
        (host.name.clone(), Tint::Bold),
        (host.via.to_string(), Tint::Plain),
        (host.state.to_string(), if host.state == Reach::Reachable { Tint::Green } else { Tint::Yellow }),
        (host.seen_at.map_or_else(|| "-".to_owned(), |at| format!("{} ago", age(at))), Tint::Plain),
        health,
        (if is_heard { host.sessions.to_string() } else { "-".to_owned() }, Tint::Plain),
        (brief(&notes.into_iter().flatten().collect::<Vec<_>>().join("; "), 300), Tint::Plain),
    ]
}

async fn add(connection: &Connection, typed: &str, ssh: String, command: Option<String>) -> Outcome {
    let refused = |why: String| Failure::new(format!("can't add the host {typed}: {why}"));
    let HostName(name) = typed.to_owned().try_into().map_err(refused)?;
    let mut draft = Draft::open(&connection.paths.config)?;
    let before = draft.config()?;
    let mut keys = Table::new();
    keys["ssh"] = value(ssh.trim());
    keys.extend(command.as_deref().map(|command| ("command", command.trim())));
    // The same again only tries it again.
    let is_same = |host: &SshHost| {
        host.ssh.0 == ssh.trim() && host.command.as_ref().map(|it| &it.0) == command.as_ref()
    };
    match before.hosts.get(name.as_str()) {
        Some(host) if is_same(host) => drop(draft),
        Some(_) => {
            return Err(refused(format!("there is one already; `dogwatch hosts rm {name}` removes it")));
        }
        None if name == before.fleet.own_name() => {
            return Err(refused("that is this host's own name".to_owned()));
        }
        None => {
            draft.add(Section::Hosts, &name, keys).map_err(refused)?;
            draft.save()?;
        }
    }
    connection.save_environment(Refresh::Ssh);
    let host = connection.live().await?.reach_host(&name).await?;
    match host.detail {
        None => say(&format!(
            "{name} added: dogwatch {}, with {} running",
            host.version,
            crate::output::render::counted(host.sessions as u64, "session")
        )),
        Some(why) => {
            say(&format!("{name} added"));
            warn(&format!("it can't be reached yet, and is tried again: {why}"));
        }
    }
    Ok(())
}

async fn remove(connection: &Connection, name: &str) -> Outcome {
    let mut draft = Draft::open(&connection.paths.config)?;
    let is_of_ssh = draft.config()?.hosts.contains_key(name);
    connection.live().await?.forget_host(name).await?;
    if is_of_ssh {
        draft.remove(Section::Hosts, name);
        draft.save()?;
        // This has the daemon read the config before the next command asks it.
        connection.client.caller(&Default::default()).await?;
    }
    say(&format!("{name} removed; its sessions run on"));
    Ok(())
}
