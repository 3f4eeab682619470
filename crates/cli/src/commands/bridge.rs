//! The far end of an SSH connection from another host.

use std::convert::Infallible;
use std::io::Write;
use std::path::Path;

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::response::{IntoResponse, Response};
use clap::Parser;
use dogwatch_api::{Code, Error, HOST_HEADER, LARGEST_BODY, NewSession, Problem};
use dogwatch_config::{Profile, THIS_HOST, downtime};
use dogwatch_holder::folder::Size;
use dogwatch_remote::environment::{self, Refresh};
use dogwatch_remote::ssh;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode, header};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use tokio::io::AsyncReadExt;
use tokio::task::{LocalSet, spawn_local};

use super::launch::{self, Launched};
use super::remote::Order;
use super::screen::Screen;
use super::{attach, choices, run};
use crate::arguments::{Arguments, Bridge, Command};
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::failure::{Failure, Outcome};
use crate::output::advice;
use crate::output::terminal::say_json_line;

/// Each wait of each command on the other host is one.
const MOST_REQUESTS: u32 = 1024;

pub async fn bridge(connection: &Connection, command: Option<Bridge>) -> Outcome {
    match command {
        None => greet().map(|()| LocalSet::new())?.run_until(carry_api(connection)).await,
        Some(Bridge::Run { known_as }) => {
            advice::set_host_name(known_as);
            greet()?;
            run_order(connection).await
        }
        Some(Bridge::Launch { known_as }) => {
            advice::set_host_name(known_as);
            greet()?;
            let new = read_input().await?;
            say_json_line(&launch_here(connection, new).await);
            Ok(())
        }
        Some(Bridge::Choices) => {
            greet()?;
            say_json_line(&choices::gather(connection, connection.reader().await, own_environment()).await);
            Ok(())
        }
        Some(Bridge::Attach { known_as, name }) => {
            advice::set_host_name(known_as);
            attach::attach(connection, &name).await
        }
        Some(Bridge::Terminal { session, cols, rows }) => {
            let screen = Screen::open(connection, &session, Size { cols, rows }).await?;
            let mut holder = screen.connect().await?;
            greet()?;
            let (mut from_holder, mut to_holder) = holder.split();
            let (mut input, mut output) = (tokio::io::stdin(), tokio::io::stdout());
            tokio::select! {
                _ = tokio::io::copy(&mut input, &mut to_holder) => {}
                _ = tokio::io::copy(&mut from_holder, &mut output) => {}
            }
            screen.close().await
        }
    }
}

fn greet() -> Outcome {
    let mut output = std::io::stdout();
    Ok(output.write_all(ssh::greeting().as_bytes()).and_then(|()| output.flush())?)
}

async fn read_input<T: DeserializeOwned>() -> Outcome<T> {
    let mut json = Vec::new();
    tokio::io::stdin().take(LARGEST_BODY as u64).read_to_end(&mut json).await?;
    Ok(serde_json::from_slice(&json)?)
}

async fn launch_here(connection: &Connection, new: NewSession) -> Result<Launched, Problem> {
    let unavailable = |failure: Failure| Problem::new(Code::Unavailable, failure.into_sentence());
    launch::check_config(connection).map_err(unavailable)?;
    connection.live().await.map_err(unavailable)?;
    let launched = launch::detached(connection, new, own_environment()).await;
    launched.map_err(|problem| Problem::new(problem.code.clone(), advice::error(problem)))
}

async fn run_order(connection: &Connection) -> Outcome {
    let Order { args, message, stop_at, cwd_from_home, profile } = read_input().await?;
    let profile = profile.as_deref().map(Profile::from_toml).transpose().map_err(Failure::new)?;
    let Command::Run(mut run) = Arguments::parse_from(args).command else {
        return Err(Failure::Usage("that is not a `run`".to_owned()));
    };
    (run.host, run.stop_at, run.opening.detach) = (None, stop_at, true);
    if run.launch.cwd.as_ref().is_some_and(|cwd| !cwd.exists()) {
        run.launch.cwd = cwd_from_home;
    }
    run::run_here(connection, *run, message, profile).await
}

#[derive(Clone)]
struct OnThisThread;

impl<Work: Future + 'static> hyper::rt::Executor<Work> for OnThisThread {
    fn execute(&self, work: Work) {
        spawn_local(work);
    }
}

/// As HTTP/2, so that one connection serves any number of requests at a time.
async fn carry_api(connection: &Connection) -> Outcome {
    // Each request reports any trouble with the daemon.
    let _ = connection.current().await;
    let connection = connection.clone();
    let service = hyper::service::service_fn(move |request| {
        let connection = connection.clone();
        async move { Ok::<_, Infallible>(pass_on(&connection, request).await.unwrap_or_else(refusal)) }
    });
    let pipes = TokioIo::new(tokio::io::join(tokio::io::stdin(), tokio::io::stdout()));
    let mut server = hyper::server::conn::http2::Builder::new(OnThisThread);
    // An error here is the other host going away.
    let _ = server.max_concurrent_streams(MOST_REQUESTS).serve_connection(pipes, service).await;
    Ok(())
}

async fn pass_on(connection: &Connection, request: Request<Incoming>) -> Result<Response, Problem> {
    let unreachable = |why: String| Problem::new(Code::Unreachable, why);
    let (given, body) = request.into_parts();
    let body =
        to_bytes(Body::new(body), LARGEST_BODY).await.map_err(|error| unreachable(error.to_string()))?;
    let body = environment::replaced(&body, own_environment);
    let body = if given.uri.path().ends_with("/jobs") { with_absolute_cwd(body) } else { body };
    let request = Request::builder()
        .method(&given.method)
        .uri(given.uri.path_and_query().map_or("/", |path| path.as_str()))
        .header(header::HOST, "dogwatch")
        .header(header::CONTENT_TYPE, "application/json")
        // The hosts that this one knows are not the other's business.
        .header(HOST_HEADER, THIS_HOST)
        .body(Full::new(body.into()))
        .map_err(|error| Problem::new(Code::Invalid, error))?;
    // A daemon that was stopped on purpose is started only by a person's act.
    let is_act = given.method != Method::GET && !given.uri.path().ends_with("/post");
    if !connection.client.is_reachable() && (is_act || downtime::is_unintended(&connection.paths)) {
        connection.save_environment(Refresh::IfNeeded);
        connection.start().await.map_err(|failure| unreachable(failure.into_sentence()))?;
    }
    match connection.client.pass_on(request).await {
        Ok(response) => Ok(response.map(Body::new)),
        Err(Error::Unreachable(_)) => Err(unreachable("its daemon is not running".to_owned())),
        Err(error) => Err(Problem::new(Code::Cut, error)),
    }
}

/// The other host doesn't know this one's home, which is where ssh starts a command.
fn with_absolute_cwd(body: Vec<u8>) -> Vec<u8> {
    let rewritten = || {
        let mut request: serde_json::Value = serde_json::from_slice(&body).ok()?;
        let typed = Path::new(request["cwd"].as_str()?);
        let cwd = std::env::home_dir()?.join(typed.strip_prefix("~").unwrap_or(typed));
        request["cwd"] = cwd.to_str()?.into();
        serde_json::to_vec(&request).ok()
    };
    rewritten().unwrap_or(body)
}

fn refusal(problem: Problem) -> Response {
    (StatusCode::BAD_GATEWAY, Json(problem)).into_response()
}
