//! `dogwatch web`: the dashboard, and the daemon's API over TCP. The daemon itself never listens there.

mod access;
mod app;
mod assets;
mod channel;
pub mod commands;
mod conversation;
pub mod demo;
mod environment;
mod guard;
mod live;
mod markdown;
mod pacing;
mod proxy;
mod screen;
mod service;
mod start;
mod startup;
mod terminal;
mod token;

use std::sync::Arc;
use std::time::Duration;

use axum::routing::get;
use axum::{Router, middleware};
use dogwatch_api::Error;
use dogwatch_config::downtime;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::LocalSet;

use self::guard::Guard;
use self::startup::Listening;
use crate::arguments::web::Options;
use crate::client::connection::Connection;
use crate::commands::follow::alongside;
use crate::failure::{Failure, Outcome};

const MOST_CONNECTIONS: usize = 256;
const FOR_THE_HEADERS: Duration = Duration::from_secs(30);

struct Server {
    connection: Connection,
    guard: Guard,
    pages: mpsc::Sender<live::NewPage>,
    terminals: Semaphore,
    /// Restart requests go to one task, so that many pages start only one daemon.
    restarts: mpsc::Sender<oneshot::Sender<()>>,
}

impl Server {
    /// Starts a daemon that has crashed. One that was stopped on purpose stays stopped, and a request then says so.
    async fn connect(&self) -> &Connection {
        let connection = &self.connection;
        if !connection.client.is_reachable() && downtime::is_unintended(&connection.paths) {
            self.start_daemon().await;
        }
        connection
    }

    async fn start_daemon(&self) {
        let (tell, started) = oneshot::channel();
        if self.restarts.send(tell).await.is_ok() {
            let _ = started.await;
        }
    }

    /// For one request, which needs no look at the daemon first.
    async fn ask_daemon<T, F>(&self, ask: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let answer = ask().await;
        if !matches!(answer, Err(Error::Unreachable(_))) {
            return answer;
        }
        self.connect().await;
        ask().await
    }

    fn explain(error: Error) -> Failure {
        match error {
            Error::Unreachable(_) => {
                Failure::new("the daemon is not running; `dogwatch daemon start` starts it")
            }
            error => error.into(),
        }
    }
}

pub async fn run(connection: &Connection, options: &Options, new_token: bool) -> Outcome {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        served = serve(connection, options, new_token) => served,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}

/// Returns only if it can't begin, or if the service has the port.
pub async fn serve(connection: &Connection, options: &Options, new_token: bool) -> Outcome {
    let Some(Listening { listener, registration: _registration }) =
        startup::listen(connection, options, new_token).await?
    else {
        return Ok(());
    };
    let guard = Guard::new(&connection.paths, listener.local_addr()?, options.url.clone());

    let (pages, wanted) = mpsc::channel(MOST_CONNECTIONS);
    let (restarts, mut asked) = mpsc::channel(MOST_CONNECTIONS);
    let terminals = Semaphore::new(terminal::MOST_TERMINALS);
    let site = Arc::new(Server { connection: connection.clone(), guard, pages, terminals, restarts });
    let router = router(site.clone());
    tokio::spawn(accept(listener, router.clone()));
    let restarting = async {
        while let Some(tell) = asked.recv().await {
            // The request that follows tells of a failure.
            let _ = connection.start().await;
            let _ = tell.send(());
        }
    };
    LocalSet::new().run_until(alongside(live::serve_all(site, router, wanted), restarting)).await;
    Ok(())
}

fn router(site: Arc<Server>) -> Router {
    Router::new()
        .route("/", get(assets::page))
        .route("/assets/{*name}", get(assets::asset))
        .merge(start::routes())
        .route("/live", get(live::upgrade))
        .route("/app/{*name}", get(app::file))
        .merge(access::routes::routes())
        .route("/page/sessions/{name}/log", get(conversation::earlier))
        .fallback(proxy::pass_on)
        .layer(middleware::from_fn_with_state(site.clone(), guard::admit))
        .layer(middleware::map_response(guard::harden))
        .with_state(site)
}

async fn accept(listener: TcpListener, router: Router) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let Ok(place) = room.clone().try_acquire_owned() else { continue };
        let _ = stream.set_nodelay(true);
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(async move {
            let mut server = hyper::server::conn::http1::Builder::new();
            server.timer(TokioTimer::new()).header_read_timeout(FOR_THE_HEADERS);
            // An error here is a client that went away.
            let _ = server.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
            drop(place);
        });
    }
}
