//! Reads about another host that the roster can answer: all that a host of the fleet has, and what is left of one
//! that can't be reached.

use std::sync::Arc;

use axum::response::Response;
use dogwatch_api as api;
use dogwatch_core::ActionKind;
use dogwatch_core::RemoteMessageKind;
use dogwatch_remote::qualify::Qualify;
use dogwatch_remote::roster::{Peer, Scope, Via};
use futures_util::future::join_all;
use jiff::Timestamp;

use super::address::Address;
use super::forward::{READ_TIMEOUT, json, query};
use super::messages;
use crate::http::sessions::reads;
use crate::http::{Api, views};
use crate::problem::Problem;

pub fn serves(address: &Address) -> bool {
    matches!(address.route()[..], ["sessions", _] | ["sessions", _, "why" | "wait"] | ["digest"])
}

/// `None` if only the host itself could answer.
pub async fn read(api: &Api, address: &Address) -> Option<Result<Response, Problem>> {
    Some(match address.route()[..] {
        ["sessions", name] => json(session(api, address, name)),
        ["sessions", name, "why"] => json(why(api, address, name)),
        ["sessions", name, "wait"] => json(wait(api, address, name).await),
        // An SSH host can give all of its messages, so this partial list is only for the fleet.
        ["sessions", name, "messages"]
            if api.roster().peer(&address.host, |peer| peer.via) == Ok(Via::Fleet) =>
        {
            json(ledger(api, address, name))
        }
        ["digest"] => {
            let name = &address.query.iter().find(|(key, _)| key == "session")?.1;
            let found = session(api, address, name);
            json(found.and_then(|session| {
                Ok(api.roster().peer(&address.host, |peer| [partial_digest(peer, &session)])?)
            }))
        }
        _ => return None,
    })
}

/// Each SSH host is asked, all at once. For one that is slow or away, and for the fleet, there is the roster.
pub async fn digests(api: &Api, scope: &Scope, since: Timestamp) -> Vec<api::Digest> {
    let hosts = api.roster().collect(scope, |peer| {
        [(peer.name.clone(), peer.live.client.clone().filter(|_| peer.is_reachable()))]
    });
    let of_host = async |(host, client): (String, Option<api::Client>)| {
        let query = api::PeriodQuery { since: Some(since), session: None };
        if let Some(client) = client
            && let Ok(Ok(entries)) = tokio::time::timeout(READ_TIMEOUT, client.digest(&query)).await
        {
            return entries.qualified(&host);
        }
        api.roster().collect(&Scope::Other(host), |peer| {
            let sessions = peer
                .sessions
                .values()
                .filter(|it| it.attention != api::Attention::Ended || it.since >= since);
            Vec::from_iter(sessions.map(|session| partial_digest(peer, &peer.shown(session))))
        })
    };
    join_all(hosts.into_iter().map(of_host)).await.into_iter().flatten().collect()
}

/// An empty list would say that the host has none.
pub fn why_jobs_are_unknown(api: &Api, host: &str) -> Option<Problem> {
    let why = |peer: &Peer| match peer.contact.seen_at {
        None if !peer.is_reachable() && peer.jobs.is_empty() => Some(Problem::unreachable(peer)),
        _ => peer.lacks_jobs().then(|| Problem::lacks_jobs(host)),
    };
    api.roster().peer(host, why).ok()?
}

/// An SSH host that is named is asked, so that its answer has what a command has just done there.
pub async fn jobs(api: &Api, scope: &Scope, query: &api::JobQuery) -> Vec<api::Job> {
    if let Scope::Other(host) = scope
        && let Ok(Some(client)) =
            api.roster().peer(host, |peer| peer.live.client.clone().filter(|_| peer.is_reachable()))
        && let Ok(Ok(jobs)) = tokio::time::timeout(READ_TIMEOUT, client.jobs(query)).await
    {
        return jobs.qualified(host);
    }
    let known = api.roster().jobs(scope).into_iter().filter(|job| query.all || !job.state.is_closed());
    known.map(Arc::unwrap_or_clone).collect()
}

fn session(api: &Api, address: &Address, name: &str) -> Result<Arc<api::Session>, Problem> {
    let name = address.in_full(name);
    api.roster().peer(&address.host, |peer| match peer.session(&name) {
        Some(session) => Ok(session),
        None if peer.is_reachable() => {
            Err(Problem::no_session(&name, peer.sessions.values().map(|it| it.name.as_str())))
        }
        None => Err(Problem::unreachable(peer)),
    })?
}

fn why(api: &Api, address: &Address, name: &str) -> Result<api::Why, Problem> {
    let session = session(api, address, name)?;
    let why = api.roster().peer(&address.host, |peer| {
        let says =
            peer.trouble().unwrap_or_else(|| "mirrored from its host, which has the evidence".to_owned());
        api::Why {
            evidence: vec![api::Evidence { source: "host".to_owned(), says, since: peer.contact.seen_at }],
            earlier: Vec::new(),
            recent: Vec::new(),
            next: next(peer, &session),
            next_at: None,
            session: Arc::unwrap_or_clone(session),
        }
    });
    Ok(why?)
}

/// A state that was only last seen doesn't count.
async fn wait(api: &Api, address: &Address, name: &str) -> Result<Arc<api::Session>, Problem> {
    let wanted = reads::states(&query(address)?)?;
    let id = session(api, address, name)?.id.clone();
    let look = || {
        let found =
            api.roster().peer(&address.host, |peer| peer.session(&id))?.ok_or_else(Problem::removed)?;
        let snapshot = api.snapshot()?;
        let is_on_its_way = |remote: &dogwatch_core::RemoteMessage| {
            remote.address() == found.name && remote.message.is_on_its_way()
        };
        let has_work_coming = found.queued > 0 || snapshot.remote_messages.iter().any(is_on_its_way);
        let holds = found.state.to_core().is_some_and(|state| wanted.contains(&state))
            && !(found.state == api::State::Idle && has_work_coming);
        Ok((holds && !found.stale).then_some(found))
    };
    api.until(look).await
}

/// What this host has sent it.
fn ledger(api: &Api, address: &Address, name: &str) -> Result<Vec<api::Message>, Problem> {
    let found = session(api, address, name);
    let name = found.as_ref().map_or_else(|_| address.in_full(name), |session| session.name.clone());
    let team = name.split_once("->").map(|(_, team)| team);
    let mut sent = api.read_list(|reader| Ok(reader.remote_messages_to(&name)?))?;
    sent.retain(|remote| remote.message_kind == RemoteMessageKind::Send || found.is_err());
    let asked = api.read_list(|reader| Ok(reader.remote_messages_to(team.unwrap_or_default())?))?;
    sent.extend(asked.into_iter().filter(|remote| messages::lane_name(remote) == name));
    sent.sort_by_key(|remote| remote.message.number);
    found.map(drop).or_else(|missing| if sent.is_empty() { Err(missing) } else { Ok(()) })?;
    let (all, total) = (sent.iter().map(messages::view), sent.len());
    Ok(match query(address)? {
        api::LedgerQuery { id: Some(id), .. } => all.filter(|message| message.id == id).collect(),
        api::LedgerQuery { last: Some(last), .. } => {
            views::end_of_ledger(all.skip(total.saturating_sub(last as usize)), total)
        }
        api::LedgerQuery { .. } => all.collect(),
    })
}

fn next(peer: &Peer, session: &api::Session) -> api::NextStep {
    let waiting = peer.items().find(|item| item.session == session.name).map(|item| item.next);
    match peer.is_reachable() {
        true => waiting
            .unwrap_or_else(|| api::NextStep::new(format!("the daemon on {} looks after it", peer.name))),
        false => api::NextStep::new(format!("it is left to {}, and is resumed nowhere else", peer.name)),
    }
}

fn partial_digest(peer: &Peer, session: &api::Session) -> api::Digest {
    let action =
        if session.stale { ActionKind::ListHosts.untargeted() } else { ActionKind::Why.on(&session.name) };
    api::Digest {
        session: session.clone(),
        job: None,
        request: None,
        last_reply: None,
        git: None,
        usage: api::Usage::default(),
        seconds: api::TimeSpent::default(),
        acts: Vec::new(),
        denials: Vec::new(),
        next: next(peer, session),
        command: action.command_line(),
        action: Some(action.into()),
        partial: true,
    }
}
