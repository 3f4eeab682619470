//! Requests about another host. Each becomes a remote message, is passed on over SSH, or is answered from the roster.

use std::time::Duration;

use crate::http::routes;
use axum::Json;
use axum::body::{Body, Bytes, to_bytes};
use axum::response::{IntoResponse, Response};
use dogwatch_api::{
    AcceptJobs, AdvicePart, Code, JobRevision, LARGEST_ANSWER, LARGEST_BODY, NewMessage, NewSession,
};
use dogwatch_core::{MessageId, Power};
use dogwatch_remote::roster::Via;
use dogwatch_remote::{NOTHING_SENT, environment, qualify};
use http_body_util::Full;
use hyper::{Method, Request, header};
use serde::de::DeserializeOwned;

use super::address::Address;
use super::{messages, mirror};
use crate::http::{Api, ClientPid, NO_SUCH_ROUTE};
use crate::problem::Problem;

/// How long a request that acts waits for ssh to connect.
const ACTION_TIMEOUT: Duration = Duration::from_secs(20);
/// After this, a read is answered from what was last seen.
pub const READ_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn answer(
    api: &Api,
    pid: ClientPid,
    method: Method,
    mut address: Address,
    body: Body,
) -> Result<Response, Problem> {
    // That host takes every caller from here for a person.
    if address.route() == ["search"] && api.authorize(pid, Power::ReadOtherConversations, None).await.is_err()
    {
        address.query.retain(|(key, _)| key != "sessions_only");
        address.query.push(("sessions_only".to_owned(), "true".to_owned()));
    }
    let body = to_bytes(body, LARGEST_BODY).await.map_err(|_| Problem::too_large())?;
    let (host, route) = (address.host.clone(), address.route());
    // A remote message outlasts its host's entry.
    if let ["messages", id, rest @ ..] = &route[..]
        && let id = MessageId(address.in_full(id))
        && api.stored_remote_message(&id).is_ok()
    {
        return match (&method, rest) {
            (&Method::GET, []) => json(messages::read(api, &id, query(&address)?).await),
            (&Method::DELETE, []) => json(messages::unsend(api, pid, id).await),
            (&Method::POST, ["collect"]) => json(messages::collect(api, pid, id, parsed(&body)?).await),
            _ => Err(no_such_route()),
        };
    }
    let via = api.await_host(&host).await?;
    let refusal = match method {
        Method::GET => None,
        _ => api.authorize(pid, Power::ActOnOtherHosts, None).await.err(),
    };
    let is_behind_remote_messages = |name: &str| {
        let (key, name) = (parsed::<NewMessage>(&body)?.key, address.in_full(name));
        let known = api.roster().peer(&host, |peer| peer.session(&name))?;
        api.is_behind_remote_messages(known.as_ref().map_or(&name, |session| &session.name), key.as_deref())
    };
    // A remote message carries only text, and an older release would take the text and drop the files, or give
    // a command to the model.
    if let (&Method::POST, ["sessions", name, "messages"]) = (&method, &route[..])
        && parsed::<NewMessage>(&body).is_ok_and(|new| new.command || !new.attachments.is_empty())
    {
        refusal.clone().map_or(Ok(()), Err)?;
        if via == Via::Fleet {
            return Err(Problem::only_by_ssh(&host));
        } else if is_behind_remote_messages(name)? {
            return Err(Problem::Busy(format!(
                "files and commands can't be sent to {host} until earlier messages have arrived"
            )));
        }
        check_knows_newer_fields(api, &host).await?;
    }
    match (&method, &route[..], via) {
        _ if address.has_second_host() => {
            Err(Problem::Invalid(format!("{host} doesn't pass requests on to other hosts; name one host")))
        }
        (&Method::POST, ["teams", team, "ask"], _) => {
            json(messages::ask(api, pid, team.to_string(), host, parsed(&body)?).await)
        }
        (&Method::POST, ["sessions", name, "messages"], _)
            if via == Via::Fleet || refusal.is_some() || is_behind_remote_messages(name)? =>
        {
            json(messages::send(api, pid, name.to_string(), host, parsed(&body)?).await)
        }
        (_, ["teams", ..], _) => Err(Problem::Invalid(format!(
            "a team on another host can only be asked; its lanes are sessions of {host}"
        ))),
        (_, ["daemon" | "hosts" | "post" | "caller" | "stream" | "launches", ..] | ["pool", "health"], _) => {
            Err(Problem::Invalid("that route is only for this host".to_owned()))
        }
        // A host that doesn't know these fields would start the agent in the main checkout.
        (&Method::POST, ["sessions" | "launch-plans"], _)
            if parsed::<NewSession>(&body).is_ok_and(|new| new.wants_worktree()) =>
        {
            Err(Problem::Invalid(format!(
                "a worktree is made only on this host; use `dogwatch run --host {host} --worktree`"
            )))
        }
        (&Method::GET, _, Via::Fleet) => {
            mirror::read(api, &address).await.unwrap_or(Err(Problem::only_by_ssh(&host)))
        }
        (_, _, Via::Fleet) => Err(Problem::only_by_ssh(&host)),
        (&Method::GET, _, Via::Ssh) => match read(api, &address).await {
            Err(lost @ (Problem::Unreachable(_) | Problem::Cut(_))) => {
                mirror::read(api, &address).await.unwrap_or(Err(lost))
            }
            answered => answered,
        },
        (_, ["sessions", name, "attach"], Via::Ssh) => Err(Problem::Invalid(format!(
            "its terminal is on {host}; `dogwatch attach {name}@{host}` goes there"
        ))),
        (_, _, Via::Ssh) => {
            refusal.map_or(Ok(()), Err)?;
            if has_condition(&route, &body) {
                check_knows_newer_fields(api, &host).await?;
            }
            let body = environment::replaced(&body, Default::default);
            let answered = pass_on(api, method, &address, body, ACTION_TIMEOUT).await;
            // Its daemon may have been started for this.
            api.roster().peer(&host, |peer| (!peer.is_reachable()).then(|| peer.live.retry.notify_one()))?;
            answered.map_err(|problem| match problem {
                Problem::Unreachable(why) => Problem::Unreachable(why + NOTHING_SENT),
                other => other,
            })
        }
    }
}

/// An older release would overlook it, and act regardless.
fn has_condition(route: &[&str], body: &Bytes) -> bool {
    match route {
        ["jobs", _, "revisions"] => parsed::<JobRevision>(body).is_ok_and(|it| it.key.is_some()),
        ["sessions"] => parsed::<NewSession>(body).is_ok_and(|it| it.command == Some(true)),
        ["job-acceptances"] => parsed::<AcceptJobs>(body).is_ok_and(|it| it.commit.is_some()),
        _ => false,
    }
}

/// A message's `attachments` and `command`, a revision's `key` and an acceptance's `commit` came in one release.
async fn check_knows_newer_fields(api: &Api, host: &str) -> Result<(), Problem> {
    let link = api.link_to(host, ACTION_TIMEOUT).await?;
    match link.daemon().await {
        Ok(daemon) if daemon.takes_attachments => Ok(()),
        Ok(_) => Err(Problem::too_old(host)),
        Err(_) => Err(Problem::Unreachable(format!("the daemon on {host} doesn't answer{NOTHING_SENT}"))),
    }
}

async fn read(api: &Api, address: &Address) -> Result<Response, Problem> {
    let waits =
        address.route().last() == Some(&"wait") || address.query.contains(&("wait".into(), "true".into()));
    let has_failed = api.roster().peer(&address.host, |peer| peer.live.fault.is_some())?;
    let reading = pass_on(
        api,
        Method::GET,
        address,
        Vec::new(),
        if has_failed { Duration::ZERO } else { READ_TIMEOUT },
    );
    let slow = || Problem::Cut(format!("{} is slow to answer", address.host));
    match (waits, mirror::serves(address)) {
        (false, true) => tokio::time::timeout(READ_TIMEOUT, reading).await.map_err(|_| slow())?,
        (false, false) => reading.await,
        // The work goes on at that host, so the client should retry its wait.
        (true, _) => reading.await.map_err(|lost| match lost {
            Problem::Unreachable(why) => Problem::Cut(why),
            other => other,
        }),
    }
}

async fn pass_on(
    api: &Api,
    method: Method,
    address: &Address,
    body: Vec<u8>,
    timeout: Duration,
) -> Result<Response, Problem> {
    let host = &address.host;
    let qualifier = routes::qualifier(&method, &address.route()).ok_or_else(no_such_route)?;
    let request =
        Request::builder().method(method).uri(address.uri()).header(header::CONTENT_TYPE, "application/json");
    let request =
        request.body(Full::new(body.into())).map_err(|error| Problem::Invalid(error.to_string()))?;
    let cut =
        || Problem::Cut(format!("the connection to {host} broke off, so this may or may not have been done"));
    let response = api.link_to(host, timeout).await?.pass_on(request).await.map_err(|_| cut())?;
    let status = response.status();
    let body = to_bytes(Body::new(response.into_body()), LARGEST_ANSWER).await.map_err(|_| cut())?;

    if !status.is_success() {
        let theirs: dogwatch_api::Problem = qualify::parse(&body, host).ok_or_else(cut)?;
        // `Unreachable` and `Cut` come from that host's bridge, and are about its way to its own daemon.

        return if theirs.is(Code::Unreachable) {
            Err(Problem::Unreachable(format!("{host} can't be reached: {}", theirs.error)))
        } else if theirs.is(Code::Cut) {
            Err(cut())
        } else if address.is_about_jobs() && theirs.error.starts_with(NO_SUCH_ROUTE) {
            Err(Problem::lacks_jobs(host))
        } else if theirs.error.starts_with(NO_SUCH_ROUTE) {
            // This release has the route, or the request would not have been passed on.
            Err(Problem::too_old(host))
        } else {
            let advice = AdvicePart::join(&theirs.parts).unwrap_or_else(|| theirs.error.into());
            let ours = dogwatch_api::Problem::with_advice(
                theirs.code,
                dogwatch_core::advice![format!("on {host}: "), advice],
            );
            Ok((status, Json(ours)).into_response())
        };
    }
    let answer = qualifier(&body, host).ok_or_else(cut)?;
    Ok((status, [(header::CONTENT_TYPE, "application/json")], answer).into_response())
}

fn no_such_route() -> Problem {
    Problem::NotFound(NO_SUCH_ROUTE.to_owned())
}

pub fn json(reply: Result<impl serde::Serialize, Problem>) -> Result<Response, Problem> {
    reply.map(|reply| Json(reply).into_response())
}

pub fn query<T: DeserializeOwned>(address: &Address) -> Result<T, Problem> {
    serde_urlencoded::from_str(&address.query_string())
        .map_err(|error| Problem::Invalid(format!("bad query: {error}")))
}

fn parsed<T: DeserializeOwned>(body: &Bytes) -> Result<T, Problem> {
    serde_json::from_slice(body).map_err(|error| Problem::Invalid(format!("bad body: {error}")))
}
