//! The dashboard as its service runs it: in the environment that was saved, and always as the newest release.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use dogwatch_config::Paths;
use dogwatch_config::programs::Programs;
use dogwatch_config::variables::HOME_VARIABLE;
use dogwatch_config::web_service::WebService;
use notify::{RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::environment;
use crate::arguments::web::Options;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};

const AGENT_SOCKET: &str = "SSH_AUTH_SOCK";
/// Only where the system gives no notice of a change.
const BETWEEN_LOOKS: Duration = Duration::from_secs(10);

pub async fn run(connection: &Connection, is_restored: bool) -> Outcome {
    let paths = &connection.paths;
    if !connection.may_start {
        return Err(Failure::new("a session can't serve the dashboard; a person can"));
    }
    let program = Programs::kept(paths).dogwatch;
    let mut again = Command::new(&program);
    again.args(["web", "service", "--restored"]);
    if is_restored {
        let settings = WebService::read(paths).map_err(unreadable(&paths.web_service()))?;
        environment::LaunchEnvironment::of_shell("dogwatch service install --web", settings.installed_at)
            .choose();
        settings.attributes.apply();
        let options = Options::of_service(settings);
        tokio::select! {
            biased;
            () = replaced(&program) => {}
            served = super::run(connection, &options, false) => return served,
        }
    } else {
        let saved = saved_environment(paths).map_err(unreadable(&paths.web_environment()))?;
        // The shell may have named its home by a relative path.
        again.env_clear().envs(saved).envs(paths.home.as_ref().map(|home| (HOME_VARIABLE, home)));
    }
    // The pid stays, so the manager sees no exit.
    Err(Failure::new(format!("can't run {}: {}", program.display(), again.exec())))
}

fn saved_environment(paths: &Paths) -> io::Result<BTreeMap<String, String>> {
    let mut saved: BTreeMap<String, String> = serde_json::from_slice(&fs::read(paths.web_environment())?)?;
    // An ssh-agent's socket often moves with a reboot, and the manager may know where to.
    if let Some(socket) = saved.get_mut(AGENT_SOCKET)
        && !Path::new(socket).exists()
        && let Ok(current) = env::var(AGENT_SOCKET)
    {
        *socket = current;
    }
    Ok(saved)
}

fn unreadable(file: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |error| {
        Failure::new(format!("can't read {}: {error}; run `dogwatch service install --web`", file.display()))
    }
}

/// Returns once another file has taken the program's place, as when a newer command replaces the daemon.
async fn replaced(program: &Path) {
    let identity = || program.metadata().ok().map(|file| (file.ino(), file.mtime()));
    let (first, changed) = (identity(), Arc::new(Notify::new()));
    let tell = changed.clone();
    let watcher = notify::recommended_watcher(move |_| tell.notify_one()).and_then(|mut watcher| {
        watcher.watch(program.parent().unwrap_or(program), RecursiveMode::NonRecursive).map(|()| watcher)
    });
    while identity().is_none_or(|now| Some(now) == first) {
        match &watcher {
            Ok(_) => changed.notified().await,
            Err(_) => tokio::time::sleep(BETWEEN_LOOKS).await,
        }
    }
}
