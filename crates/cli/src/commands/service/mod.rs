//! `service`: installing and removing the daemon's service, and what the dashboard's shares with it.

mod dashboard;
mod status;

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use dogwatch_config::Paths;
use dogwatch_config::programs::Programs;
use dogwatch_os::{Native, Processes, files};
use dogwatch_remote::environment::Refresh;

use crate::arguments::ServiceCommand;
use crate::client::connection::Connection;
use crate::client::service::{Call, Definition, Installed, Role, Service};
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{printable, say, warn};

const TO_HAND_OVER: Duration = Duration::from_secs(30);

pub async fn run(connection: &Connection, command: ServiceCommand) -> Outcome {
    let (daemon, web) = (Service::of_this_user(Role::Daemon)?, Service::of_this_user(Role::Web)?);
    let paths = &connection.paths;
    match command {
        ServiceCommand::Status(format) => status::status(paths, [&daemon, &web], format).await,
        _ if !connection.may_start => Err(Failure::new("a session can't change the service; a person can")),
        ServiceCommand::Install { dashboard, dry_run } => {
            let previous = to_replace(&daemon, paths)?;
            let plan = dashboard.settings()?.map(|it| dashboard::Plan::new(&web, paths, it)).transpose()?;
            install(connection, &daemon, previous.as_deref(), dry_run).await?;
            match plan {
                Some(plan) => plan.install(connection, dry_run).await,
                None => Ok(()),
            }
        }
        ServiceCommand::Uninstall { web: true, dry_run } if is_to_remove(&web, paths)? => {
            dashboard::uninstall(connection, &web, dry_run).await
        }
        ServiceCommand::Uninstall { web: true, .. } => {
            say("the dashboard's service is not installed");
            Ok(())
        }
        ServiceCommand::Uninstall { web: false, dry_run } => {
            // A person's own unit for the dashboard is no reason to keep the daemon's.
            let (has_daemon, has_web) =
                (is_to_remove(&daemon, paths)?, is_to_remove(&web, paths).unwrap_or(false));
            if has_web {
                dashboard::uninstall(connection, &web, dry_run).await?;
            }
            if has_daemon {
                uninstall(connection, &daemon, dry_run).await?;
            } else if !has_web {
                say("the service is not installed");
            }
            Ok(())
        }
    }
}

/// The contents of its file, if it has one.
fn to_replace(service: &Service, paths: &Paths) -> Outcome<Option<String>> {
    match service.installed(paths)? {
        Installed::Nothing => Ok(None),
        Installed::ForThisHome { contents } => Ok(Some(contents)),
        Installed::ForAnotherHome => Err(Failure::new(format!(
            "{} serves another dogwatch home; `dogwatch service uninstall` removes it",
            service.file.display()
        ))),
        Installed::NotByDogwatch => Err(not_ours(service)),
    }
}

fn is_to_remove(service: &Service, paths: &Paths) -> Outcome<bool> {
    match service.installed(paths)? {
        Installed::Nothing => Ok(false),
        Installed::ForThisHome { .. } | Installed::ForAnotherHome => Ok(true),
        Installed::NotByDogwatch => Err(not_ours(service)),
    }
}

fn not_ours(service: &Service) -> Failure {
    let file = service.file.display();
    Failure::new(format!("dogwatch didn't write {file}, and leaves it alone; move it away first"))
}

async fn install(
    connection: &Connection,
    service: &Service,
    previous: Option<&str>,
    dry_run: bool,
) -> Outcome {
    let Service { manager, file, .. } = service;
    let contents = manager.render(&Definition::from_environment(&connection.paths, service.role)?);
    if dry_run {
        say_installation(service, &contents);
        say_calls(manager.linger());
        return Ok(());
    }
    manager.ping().run().await.map_err(|error| {
        Failure::new(format!(
            "nothing was installed, because {} can't be reached ({error}); use a full login, or have your \
             own init system run `dogwatch daemon run`",
            manager.name()
        ))
    })?;

    connection.save_environment(Refresh::IfNeeded);
    let was_running = connection.current().await?.is_some();
    Programs::newest(&connection.paths)?.keep(&connection.paths)?;
    let pid = match activate(connection, service, &contents, previous).await {
        Ok(pid) => pid,
        Err(error) => {
            let undone = match previous {
                Some(previous) => activate(connection, service, previous, None).await.map(drop),
                None => remove(service).await,
            };
            if let Err(error) = undone {
                warn(&format!("can't put the service back as it was: {error}"));
            }
            let _ = keep_watching(connection, was_running).await;
            return Err(Failure::new(format!("can't install the service: {error}")));
        }
    };
    say(&printable(&format!("installed {}; its daemon is running as process {pid}", file.display())));
    if let Some(linger) = manager.linger() {
        match linger.run().await {
            Ok(_) => say("lingering is now on, so the service starts at boot and outlasts a logout"),
            Err(error) => warn(&format!(
                "until you run `sudo loginctl enable-linger $USER`, the service waits for a login, and a \
                 logout ends it and its agents ({error})"
            )),
        }
    }
    Ok(())
}

/// Returns its pid. A service that already runs from the same contents is not restarted.
async fn activate(
    connection: &Connection,
    service: &Service,
    contents: &str,
    previous: Option<&str>,
) -> io::Result<u32> {
    let Service { manager, file, .. } = service;
    let is_current = previous == Some(contents) && matches!(service.process().await, Ok(Some(_)));
    if !is_current {
        // launchd opens the log before the daemon can make its folder.
        files::create_private_dir(&connection.paths.state)
            .map_err(failed("create", &connection.paths.state))?;
        let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
        folder
            .and_then(|()| files::write_durably(file, contents.as_bytes()))
            .map_err(failed("write", file))?;
        stop(service).await?;
    }
    for call in manager.enable(file) {
        // launchd refuses to load what it has loaded.
        call.run().await.map(drop).or_else(|error| if is_current { Ok(()) } else { Err(error) })?;
    }
    service.start(connection).await
}

async fn uninstall(connection: &Connection, service: &Service, dry_run: bool) -> Outcome {
    let Service { manager, file, .. } = service;
    if dry_run {
        say_removal(service);
        return Ok(());
    }
    if let Err(error) = manager.ping().run().await {
        warn(&format!("{} can't be told, so only the file is removed ({error})", manager.name()));
    }
    let was_running = connection.daemon().await?.is_some();
    remove(service).await?;
    say(&printable(&format!("removed {}; agents run on", file.display())));
    keep_watching(connection, was_running).await
}

async fn remove(service: &Service) -> io::Result<()> {
    let Service { manager, file, .. } = service;
    stop(service).await?;
    // These two only tidy up: without its file, the service never starts again.
    if let Some(disable) = manager.disable() {
        let _ = disable.run().await;
    }
    match fs::remove_file(file) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failed("remove", file)(error)),
        _ => {}
    }
    if let Some(forget) = manager.forget() {
        let _ = forget.run().await;
    }
    Ok(())
}

/// Both managers refuse to stop a service that they don't know, so a refusal counts only if it runs.
async fn stop(service: &Service) -> io::Result<()> {
    let process = service.process().await.ok().flatten();
    let stopped = service.manager.stop().run().await;
    let Some(process) = process else { return Ok(()) };
    stopped?;
    // launchd doesn't wait for the exit.
    Native.wait_for_exit(&process, TO_HAND_OVER);
    Ok(())
}

async fn keep_watching(connection: &Connection, was_running: bool) -> Outcome {
    if was_running {
        connection.start().await?;
    }
    Ok(())
}

fn say_installation(Service { manager, file, .. }: &Service, contents: &str) {
    say(&printable(&format!("would write {}:\n\n{contents}", file.display())));
    say_calls(manager.enable(file).into_iter().chain([manager.start()]));
}

fn say_removal(Service { manager, file, .. }: &Service) {
    say_calls([manager.stop()].into_iter().chain(manager.disable()));
    say(&printable(&format!("would remove {}", file.display())));
    say_calls(manager.forget());
}

fn say_calls(calls: impl IntoIterator<Item = Call>) {
    calls.into_iter().for_each(|call| say(&printable(&format!("would run {call}"))));
}

fn failed(action: &str, path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::other(format!("can't {action} {}: {error}", path.display()))
}
