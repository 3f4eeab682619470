//! A home and a daemon that last for one command.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use dogwatch_api::{Auto, Client, Control, ListQuery};
use dogwatch_config::{Config, Paths};
use tokio::signal::unix::{SignalKind, signal};

use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::warn;

/// However `work` ends, even by a signal, its sessions, the daemon and the home are gone afterwards.
/// So it must print nothing: a closed pipe would end the program first.
pub async fn in_scratch_home<T>(
    mut config: Config,
    work: impl AsyncFnOnce(&Connection) -> Outcome<T>,
) -> Outcome<T> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let home =
        tempfile::Builder::new().prefix("dogwatch-").permissions(Permissions::from_mode(0o700)).tempdir()?;
    let connection = Connection::to(Paths::under(home.path()));
    // The user's own sessions are no business of this daemon.
    config.watch.discover = false;
    // Nor is what happens here any business of their phone.
    config.notify = Default::default();
    dogwatch_os::files::write_durably(&connection.paths.config, config.to_toml_with_secrets().as_bytes())?;
    connection.live().await?;
    let outcome = tokio::select! {
        outcome = work(&connection) => outcome,
        _ = interrupt.recv() => Err(Failure::Interrupted),
        _ = terminate.recv() => Err(Failure::Interrupted),
        _ = hangup.recv() => Err(Failure::Reported),
    };
    if matches!(outcome, Err(Failure::Interrupted | Failure::Reported)) {
        // A request that was cut off could still start a session after the listing below.
        connection.stop_daemon().await?;
    }
    // The daemon may have died meanwhile, and its agents would run on.
    stop_sessions(connection.live().await?).await?;
    connection.stop_daemon().await?;
    home.close()?;
    outcome
}

async fn stop_sessions(client: &Client) -> Outcome {
    // Or a job would start another.
    client.set_auto(Auto { on: false }).await?;
    for session in client.sessions(&ListQuery { all: true }).await? {
        if let Err(error) = client.control(&session.name, Control::Stop).await {
            warn(&format!("can't stop {}: {error}", session.name));
        }
    }
    Ok(())
}
