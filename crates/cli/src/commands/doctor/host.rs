//! dogwatch's own parts: its programs, config, daemon, service and state folder.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use dogwatch_api::ListQuery;
use dogwatch_config::programs::Programs;
use dogwatch_config::{self as config, Paths};

use super::{Finding, Status};
use crate::client::connection::Connection;
use crate::client::service::{Installed, Role, Service};
use crate::client::{stored_state, web_servers};
use crate::output::render::directory;

/// Enough for a night of spools and transcripts.
const AMPLE_BYTES: u64 = 1 << 30;
const SCANT_BYTES: u64 = 50 << 20;

pub async fn examine(connection: &Connection) -> Vec<Finding> {
    let paths = &connection.paths;
    let mut findings = vec![holder(paths), settings(paths), daemon(connection).await];
    findings.extend(service(paths).await);
    findings.extend(dashboard(paths));
    findings.extend([permissions(&paths.state), disk(&paths.state)]);
    findings
}

fn holder(paths: &Paths) -> Finding {
    match Programs::installed().and_then(|programs| programs.checked_holder()) {
        Ok(_) if Programs::kept(paths).holder.is_symlink() => Finding::with_fix(
            "holder",
            Status::Warning,
            format!(
                "{} can't hold a copy, so removing this version would break sessions",
                directory(&paths.state)
            ),
            "put DOGWATCH_HOME on a disk that has room and lets programs run",
        ),
        Ok(program) => Finding::ok("holder", directory(&program)),
        Err(error) => {
            Finding::with_fix("holder", Status::Problem, error.to_string(), "install dogwatch again")
        }
    }
}

fn settings(paths: &Paths) -> Finding {
    match config::load(&paths.config) {
        Ok(loaded) if loaded.exists => {
            Finding::ok("config", format!("{} is valid", directory(&paths.config)))
        }
        Ok(_) => Finding::ok("config", "none, so the defaults apply"),
        Err(error) => Finding::with_fix(
            "config",
            Status::Problem,
            error.to_string(),
            "edit it, then `dogwatch config check`",
        ),
    }
}

async fn daemon(connection: &Connection) -> Finding {
    let finding = |status, detail: String, fix: &str| Finding::with_fix("daemon", status, detail, fix);
    let daemon = match connection.current().await {
        Ok(Some(daemon)) => daemon,
        Ok(None) => {
            let stored = stored_state::client(&connection.paths);
            return match stored.sessions(&ListQuery::default()).await.map(|sessions| sessions.len()) {
                Ok(0) => Finding::ok("daemon", "not running, and not needed yet"),
                Ok(count) => finding(
                    Status::Problem,
                    format!("not running, so nothing watches {count} of your sessions"),
                    "dogwatch daemon start",
                ),
                Err(error) => finding(Status::Problem, error.to_string(), "dogwatch daemon start"),
            };
        }
        Err(barred) if !connection.client.is_reachable() && !connection.client.is_surely_down() => {
            return finding(
                Status::Problem,
                barred.into_sentence(),
                "run `dogwatch doctor` in your own terminal",
            );
        }
        Err(_) => {
            let fix = format!("read {}, and end the daemon's process", directory(&connection.paths.log()));
            return finding(Status::Problem, "it doesn't answer".to_owned(), &fix);
        }
    };
    match daemon.store_error {
        Some(error) => finding(Status::Problem, error, "free some space, and it catches up by itself"),
        None if daemon.version != env!("CARGO_PKG_VERSION") => finding(
            Status::Warning,
            format!("it is version {}, and this isn't", daemon.version),
            "use the newer of the two; `dogwatch daemon restart` changes to this one",
        ),
        None if daemon.has_keychain == Some(false) => finding(
            Status::Warning,
            "it was started outside the desktop's login, as over SSH, so agents can't read the Keychain"
                .to_owned(),
            "run `dogwatch service install` in a terminal on the Mac's own screen",
        ),
        None => Finding::ok("daemon", format!("running as process {}", daemon.pid)),
    }
}

async fn service(paths: &Paths) -> Vec<Finding> {
    let warning = |detail: &str, fix: &str| Finding::with_fix("service", Status::Warning, detail, fix);
    let Ok(service) = Service::of_this_user(Role::Daemon) else {
        return vec![warning("there is no home folder", "set HOME")];
    };
    let (file, install) = (directory(&service.file), "dogwatch service install");
    let installed = match service.installed(paths) {
        Ok(Installed::ForThisHome { .. }) => match service.process().await {
            Ok(Some(_)) => {
                Finding::ok("service", format!("installed with {}, and running", service.manager.name()))
            }
            Ok(None) => warning("installed, but not running", "dogwatch daemon restart"),
            Err(error) => warning(&format!("installed, but {error}"), install),
        },
        Ok(Installed::Nothing) => {
            return vec![warning("not installed, so nothing is resumed after a reboot", install)];
        }
        Ok(Installed::ForAnotherHome) => return vec![warning("it serves another DOGWATCH_HOME", install)],
        Ok(Installed::NotByDogwatch) => {
            return vec![Finding::ok("service", format!("{file} is your own, and wasn't checked"))];
        }
        Err(_) => return vec![warning(&format!("can't read {file}"), "check its permissions")],
    };
    let lingering = service.manager.linger().map(|call| {
        let detail = "off, so the service waits for a login, and a logout ends it and its agents";
        Finding::with_fix("lingering", Status::Warning, detail, call.to_string())
    });
    let is_on = cfg!(target_os = "linux").then(|| Finding::ok("lingering", "on"));
    [installed].into_iter().chain(lingering.or(is_on)).collect()
}

/// Its service is optional, so there is no finding without one.
fn dashboard(paths: &Paths) -> Option<Finding> {
    let service = Service::of_this_user(Role::Web).ok()?;
    let Ok(Installed::ForThisHome { .. }) = service.installed(paths) else { return None };
    Some(match web_servers::of_service(paths) {
        Some(server) => Finding::ok("dashboard", format!("served at {}", server.origin())),
        None => Finding::with_fix(
            "dashboard",
            Status::Warning,
            format!("its service is installed, but serves nothing; see {}", service.manager.log(paths)),
            "run `dogwatch service install --web` again, with the same options",
        ),
    })
}

fn permissions(state: &Path) -> Finding {
    let place = directory(state);
    let quoted = shlex::try_quote(&state.to_string_lossy()).map_or(place.clone(), Into::into);
    let problem =
        |detail: String, fix: String| Finding::with_fix("permissions", Status::Problem, detail, fix);
    match state.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Finding::ok("permissions", format!("{place} will be made private"))
        }
        Err(error) => problem(
            format!("can't look at {place}: {error}"),
            "set DOGWATCH_HOME to a folder of yours".to_owned(),
        ),
        Ok(folder) if folder.uid() != dogwatch_os::user_id() => {
            problem(format!("{place} belongs to another user"), format!("sudo chown -R \"$USER\" {quoted}"))
        }
        Ok(folder) if folder.mode() & 0o777 != 0o700 => problem(
            format!("{place} holds keys, and has mode {:o}", folder.mode() & 0o777),
            format!("chmod 700 {quoted}"),
        ),
        Ok(_) => Finding::ok("permissions", format!("{place} is private")),
    }
}

fn disk(state: &Path) -> Finding {
    let fix = "free some space, or set DOGWATCH_HOME to another disk";
    match state.ancestors().find_map(|folder| dogwatch_os::files::free_space(folder).ok()) {
        None => {
            Finding::with_fix("disk", Status::Warning, "its free space can't be read", "check it with `df`")
        }
        Some(free @ AMPLE_BYTES..) => Finding::ok("disk", format!("{} GiB free", free >> 30)),
        Some(free) => {
            let status = if free < SCANT_BYTES { Status::Problem } else { Status::Warning };
            Finding::with_fix("disk", status, format!("only {} MiB free", free >> 20), fix)
        }
    }
}
