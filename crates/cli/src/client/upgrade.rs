//! Replacing a daemon that is older than this command, so that no command has to speak to one.

use std::fs::{self, File, TryLockError};
use std::process::Stdio;
use std::time::Duration;

use dogwatch_api::{Daemon, Error};
use dogwatch_config::Paths;
use dogwatch_config::programs::{Build, Programs};
use dogwatch_config::variables::HOME_VARIABLE;
use dogwatch_os::{Native, Processes, desktop, files};
use tokio::process::Command;
use tokio::time::{Instant, sleep};

use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::warn;

const TO_FINISH: Duration = Duration::from_secs(60);
const BETWEEN_TRIES: Duration = Duration::from_millis(25);

/// Waits for any other command that is starting or replacing the daemon, and keeps the next one waiting until the
/// result is dropped. `None` if the state folder can't be locked, or that command is stuck.
pub async fn take_turn(paths: &Paths) -> Option<File> {
    // The folder itself, since a full disk has no room for a new file.
    let (folder, deadline) = (File::open(&paths.state).ok()?, Instant::now() + TO_FINISH);
    loop {
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => sleep(BETWEEN_TRIES).await,
            locked => return locked.ok().map(|()| folder),
        }
    }
}

pub fn is_due(paths: &Paths, daemon: &Daemon) -> bool {
    is_outdone(daemon, Build::own(), desktop::has_keychain)
        && !fs::read_to_string(paths.not_replaced()).is_ok_and(|tried| tried == attempt(daemon))
}

/// On macOS, the agents of a daemon that was started over SSH are logged out, whoever asks for them.
fn is_outdone(daemon: &Daemon, own: &Build, has_keychain: impl FnOnce() -> Option<bool>) -> bool {
    Build::new(&daemon.version, daemon.built_at) < *own
        || daemon.has_keychain == Some(false) && has_keychain() == Some(true)
}

fn attempt(daemon: &Daemon) -> String {
    format!("{} {} by {:?}", daemon.pid, daemon.started_at, Build::own())
}

/// In a process of its own, so that a Ctrl-C between the stop and the start can't leave the sessions unwatched.
pub async fn replace_apart(paths: &Paths) -> Outcome {
    let mut command = Command::new(Programs::of_command(paths)?.dogwatch);
    command.args(["daemon", "replace"]).envs(paths.home.as_ref().map(|home| (HOME_VARIABLE, home)));
    let said = command.stdin(Stdio::null()).output().await?.stderr;
    String::from_utf8_lossy(&said).lines().for_each(|line| warn(line.trim_start_matches("dogwatch: ")));
    Ok(())
}

pub async fn replace(connection: &Connection) -> Outcome {
    let paths = &connection.paths;
    let _turn = take_turn(paths).await;
    let Some(old) = connection.daemon().await?.filter(|daemon| is_due(paths, daemon)) else { return Ok(()) };
    // An agent would choose the program that rules it. Asked first, since 0.2.0 stops for anybody.
    if !connection.may_start || connection.client.caller(&Default::default()).await?.session.is_some() {
        return Ok(());
    }
    let cause = match hand_over(connection, &old).await {
        Ok(new) if !is_due(paths, &new) => {
            warn("the daemon was replaced with an up-to-date one; no agent was ended");
            return Ok(());
        }
        Ok(_) => "what starts it brought the same one back".to_owned(),
        Err(failure) => failure.into_sentence(),
    };
    // Or every command would try again.
    if let Ok(Some(left)) = connection.daemon().await {
        let _ = files::write_durably(&paths.not_replaced(), attempt(&left).as_bytes());
    }
    Err(Failure::new(format!("can't replace the daemon, version {}: {cause}", old.version)))
}

async fn hand_over(connection: &Connection, old: &Daemon) -> Outcome<Daemon> {
    let programs = Programs::newest(&connection.paths)?;
    programs.checked_holder()?;
    let is_in_background = |words: &[String]| words.iter().any(|it| it == "--detached" || it == "--service");
    let would_lose_keychain = old.has_keychain == Some(true) && desktop::has_keychain() != Some(true);
    match Native.invocation(old.pid).filter(|it| is_in_background(&it.words) && !would_lose_keychain) {
        Some(invocation) => {
            connection.stop_daemon().await?;
            // With the old one's environment, which says where the agents' homes are.
            connection.bring_up(&programs, Some(invocation.env)).await
        }
        // Its end would be a container's too, and no other daemon could take its place under an init system.
        None => {
            programs.keep(&connection.paths)?;
            restart_in_place(connection, old).await
        }
    }
}

async fn restart_in_place(connection: &Connection, old: &Daemon) -> Outcome<Daemon> {
    match connection.client.restart_daemon().await {
        Ok(_) | Err(Error::Cut(_)) => {}
        Err(_) => return Err(Failure::new("restart `dogwatch daemon run` where you started it")),
    }
    let deadline = Instant::now() + TO_FINISH;
    while Instant::now() < deadline {
        match connection.daemon().await {
            Ok(Some(new)) if new.started_at != old.started_at => return Ok(new),
            _ => sleep(BETWEEN_TRIES).await,
        }
    }
    Err(Failure::new("it didn't come back; see the output of `dogwatch daemon run`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_with_the_keychain_replaces_a_daemon_without_it() {
        let replaces = |daemons: Option<bool>, ours| {
            let daemon = serde_json::json!({
                "pid": 1, "version": "1.0.0", "started_at": "2026-01-01T00:00:00Z", "hosts_protocol": 1,
                "has_keychain": daemons
            });
            is_outdone(&serde_json::from_value(daemon).unwrap(), &Build::new("1.0.0", None), || ours)
        };
        assert!(replaces(Some(false), Some(true)));
        assert!(!replaces(Some(false), Some(false)) && !replaces(Some(true), Some(false)));
        assert!(!replaces(Some(true), Some(true)) && !replaces(None, None));
    }
}
