//! Becoming the one daemon of a home, and serving until told to stop.

use std::os::unix::process::CommandExt;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use dogwatch_config::programs::{Build, Programs};
use dogwatch_config::{Paths, THIS_HOST, downtime};
use dogwatch_os::{files, socket};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::log::Log;
use crate::start_error::StartError;
use crate::{engine, http, remote};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Logs to standard error.
    Foreground,
    /// Logs to a file, and lets go of its standard streams once it is serving.
    Detached,
}

pub async fn serve(paths: Paths, start: Start) -> Result<(), StartError> {
    let in_state = |cause| StartError::Io { path: paths.state.clone(), cause };
    files::create_private_dir(&paths.state).map_err(in_state)?;
    let lock = files::try_lock(&paths.lock()).map_err(in_state)?;
    let lock = lock.ok_or_else(|| StartError::AlreadyRunning(paths.state.clone()))?;
    start_logging(&paths, start);
    // Read now, before an upgrade can put another file in its place.
    Build::own();
    // Each live run takes two file descriptors.
    dogwatch_os::open_files::raise_limit();

    let mut terminate = signal(SignalKind::terminate()).map_err(in_state)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(in_state)?;
    let (engine, mut ended) = engine::start(paths.clone(), &lock)?;
    let listener = listen(&paths).map_err(in_state)?;
    downtime::note_start(&paths);
    let api = Arc::new(http::Api::live(paths.clone(), engine.clone()));
    let own_api = http::client_of(api.clone()).on_host(Some(THIS_HOST.to_owned()));
    let context = remote::context(paths.clone(), &engine, own_api);
    tracing::info!(pid = std::process::id(), "serving");
    if start == Start::Detached {
        dogwatch_os::detach::release_standard_streams().map_err(in_state)?;
    }

    let connections = async {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let peer = stream.peer_cred().ok().and_then(|peer| u32::try_from(peer.pid()?).ok());
                    tokio::spawn(http::serve_connection(api.clone(), stream, peer));
                }
                Err(error) => {
                    tracing::error!(%error, "can't accept a connection");
                    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                }
            }
        }
    };
    let mut restarts = false;
    tokio::select! {
        () = connections => {}
        () = dogwatch_remote::run(context) => {}
        () = api.stop.notified() => {}
        () = api.restart.notified() => restarts = true,
        _ = terminate.recv() => downtime::note_signal(&paths),
        _ = interrupt.recv() => {}
        // The home may belong to another daemon by now, so its socket is left alone.
        _ = &mut ended => return Ok(()),
    }
    // A missing socket tells waiting clients that this was no crash.
    if !restarts {
        let _ = fs::remove_file(paths.socket());
    }
    engine.roster.save_all();
    engine.stop();
    let _ = ended.await;
    tracing::info!("stopped");
    if restarts { Err(become_kept_program(&paths)) } else { Ok(()) }
}

/// Runs the kept program in this process. The pid and the environment stay, so a service manager sees no exit.
fn become_kept_program(paths: &Paths) -> StartError {
    if let Some(limit) = dogwatch_os::open_files::inherited_limit() {
        dogwatch_os::open_files::set_limit(limit);
    }
    let path = Programs::kept(paths).dogwatch;
    let cause = std::process::Command::new(&path).args(std::env::args_os().skip(1)).exec();
    StartError::Io { path, cause }
}

fn listen(paths: &Paths) -> io::Result<tokio::net::UnixListener> {
    // Bound under another name and moved, so that the path never goes missing between two daemons.
    let draft = paths.socket().with_added_extension("new");
    let _ = fs::remove_file(&draft);
    let listener = socket::bind(&draft)?;
    fs::rename(&draft, paths.socket())?;
    listener.set_nonblocking(true)?;
    tokio::net::UnixListener::from_std(listener)
}

fn start_logging(paths: &Paths, start: Start) {
    let logger = tracing_subscriber::fmt().with_target(false).log_internal_errors(false);
    // The NATS client would log an outage at every retry, and the daemon already reports it once.
    let quiet = Targets::new().with_default(LevelFilter::INFO).with_target("async_nats", LevelFilter::OFF);
    match start {
        Start::Foreground => logger.with_writer(io::stderr).finish().with(quiet).init(),
        Start::Detached => {
            if let Ok(file) = Log::open(paths.log()) {
                logger.with_writer(Mutex::new(file)).finish().with(quiet).init();
            }
            std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
        }
    }
}
