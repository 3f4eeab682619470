//! `daemon`.

use std::path::Path;
use std::time::Duration;

use dogwatch_config::programs::Programs;
use dogwatch_daemon::{Start, StartError};
use dogwatch_remote::environment::Refresh;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::arguments::{DaemonCommand, Format};
use crate::client::connection::Connection;
use crate::client::upgrade;
use crate::failure::{Failure, Outcome};
use crate::output::render::clock;
use crate::output::terminal::{printable, say, say_json};

const TO_HAND_OVER: Duration = Duration::from_secs(30);
const BETWEEN_TRIES: Duration = Duration::from_millis(25);

pub fn fit_image(file: &Path) -> Outcome {
    Ok(dogwatch_daemon::fit_image(file)?)
}

pub async fn run(connection: &Connection, command: DaemonCommand) -> Outcome {
    match command {
        DaemonCommand::Start => start(connection).await,
        DaemonCommand::Stop => {
            let was_running = connection.stop_daemon().await?;
            say(if was_running {
                "the daemon has stopped; agents run on, unwatched"
            } else {
                "the daemon is not running"
            });
            Ok(())
        }
        DaemonCommand::Restart => {
            let turn = upgrade::take_turn(&connection.paths).await;
            connection.stop_daemon().await?;
            if connection.may_start {
                connection.save_environment(Refresh::All);
                connection.bring_up(&Programs::of_command(&connection.paths)?, None).await?;
            }
            drop(turn);
            start(connection).await
        }
        DaemonCommand::Replace => upgrade::replace(connection).await,
        DaemonCommand::Run { .. } if std::env::var_os(dogwatch_config::variables::RUN_VARIABLE).is_some() => {
            Err(Failure::new("a session can't run the daemon, which would end with it; a person can"))
        }
        // Some programs end all that descends from them as they quit, and the holders descend from the daemon.
        DaemonCommand::Run { orphan: true, .. } => {
            let mut daemon = std::process::Command::new(dogwatch_os::own_program()?);
            Ok(daemon.args(["daemon", "run", "--detached"]).spawn().map(drop)?)
        }
        DaemonCommand::Run { service: true, .. } => serve_as_service(connection).await,
        DaemonCommand::Run { detached, .. } => {
            if !detached {
                connection.save_environment(Refresh::All);
            }
            let start = if detached { Start::Detached } else { Start::Foreground };
            match dogwatch_daemon::serve(connection.paths.clone(), start).await {
                // Whoever spawned this one wants a daemon, and there is one.
                Err(StartError::AlreadyRunning(_)) if detached => Ok(()),
                served => Ok(served?),
            }
        }
        DaemonCommand::Status(format) => status(connection, format).await,
    }
}

/// Takes over from any other daemon. Failing instead would have the manager restart this one for ever.
async fn serve_as_service(connection: &Connection) -> Outcome {
    let deadline = Instant::now() + TO_HAND_OVER;
    loop {
        match dogwatch_daemon::serve(connection.paths.clone(), Start::Detached).await {
            Err(StartError::AlreadyRunning(_)) if Instant::now() < deadline => {
                if !connection.stop_daemon().await? {
                    sleep(BETWEEN_TRIES).await;
                }
            }
            served => return Ok(served?),
        }
    }
}

async fn start(connection: &Connection) -> Outcome {
    connection.save_environment(Refresh::All);
    let daemon = connection.live().await?.daemon().await?;
    say(&format!("the daemon is running as process {}", daemon.pid));
    Ok(())
}

async fn status(connection: &Connection, format: Format) -> Outcome {
    let daemon = connection.daemon().await?;
    let paths = &connection.paths;
    if format.json {
        let mut fields = daemon.as_ref().map_or_else(|| json!({"pid": null}), |daemon| json!(daemon));
        fields["running"] = json!(daemon.is_some());
        for (name, path) in
            [("socket", paths.socket()), ("config", paths.config.clone()), ("log", paths.log())]
        {
            fields[name] = json!(path.to_string_lossy());
        }
        say_json(&fields);
    } else if let Some(daemon) = &daemon {
        say(&format!(
            "running as process {} since {}, version {}",
            daemon.pid,
            clock(daemon.started_at),
            daemon.version
        ));
        say(&printable(&format!("state in {}", paths.state.display())));
        daemon.config_error.iter().chain(&daemon.store_error).for_each(|error| say(&printable(error)));
    } else {
        say("not running");
    }
    daemon.map(drop).ok_or(Failure::Reported)
}
