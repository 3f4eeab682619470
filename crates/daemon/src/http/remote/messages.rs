//! The routes of messages and asks, where they go to another host as remote messages.

use std::time::Duration;

use dogwatch_api as api;
use dogwatch_core::{
    EnvelopeKind, MessageId, MessageStatus, RemoteMessage, RemoteMessageKind, Sender, Transmission,
};

use crate::engine::Ticket;
use crate::engine::request::Request;
use crate::http::{Api, ClientPid, views};
use crate::problem::Problem;

/// A host that is there gets this long to refuse, so that a mistyped name is an error and not a line in the inbox.
const RECEIPT_TIMEOUT: Duration = Duration::from_secs(3);

pub async fn send(
    api: &Api,
    pid: ClientPid,
    name: String,
    host: String,
    new: api::NewMessage,
) -> Result<api::Message, Problem> {
    let lineage = pid.lineage();
    let id = api
        .engine()?
        .request(|reply| Request::SendRemote { lineage, name, host, message: new, reply })
        .await?;
    Ok(view(&api.unless_refused(pid, id).await?))
}

pub async fn ask(
    api: &Api,
    pid: ClientPid,
    team: String,
    host: String,
    ask: api::NewAsk,
) -> Result<api::Exchange, Problem> {
    let (lineage, timeout_ms) = (pid.lineage(), ask.timeout_ms);
    let ticket =
        api.engine()?.request(|reply| Request::Ask { lineage, team, host: Some(host), ask, reply }).await?;
    // A session gets a refusal as it would get the reply, and an error as well would tell it twice.
    if timeout_ms == Some(0) && ticket.ask.caller.is_none() {
        api.unless_refused(pid, ticket.ask.id.clone()).await?;
    }
    api.await_remote(pid, ticket, timeout_ms).await
}

pub async fn collect(
    api: &Api,
    pid: ClientPid,
    id: MessageId,
    collection: api::Collection,
) -> Result<api::Exchange, Problem> {
    let (lineage, waits) = (pid.lineage(), collection.timeout_ms != Some(0));
    let ticket = api.engine()?.request(|reply| Request::Collect { lineage, ask: id, waits, reply }).await?;
    api.await_remote(pid, ticket, collection.timeout_ms).await
}

pub async fn read(api: &Api, id: &MessageId, query: api::MessageQuery) -> Result<api::Message, Problem> {
    Ok(view(&api.remote_once(id, |remote| !query.wait || !remote.message.is_on_its_way()).await?))
}

pub async fn unsend(api: &Api, pid: ClientPid, id: MessageId) -> Result<api::Message, Problem> {
    let (unsent, lineage) = (id.clone(), pid.lineage());
    api.engine()?.request(|reply| Request::UnsendRemote { lineage, message: unsent, reply }).await?;
    let remote = api.soon(&id, |remote| !remote.is_recalled).await?;
    match remote.message.status {
        MessageStatus::Sent | MessageStatus::Received | MessageStatus::Answered => {
            Err(Problem::Conflict(format!("message {id} is already {}", remote.message.status).into()))
        }
        MessageStatus::Queued
        | MessageStatus::Failed
        | MessageStatus::Cancelled
        | MessageStatus::Unconfirmed => Ok(view(&remote)),
    }
}

pub fn view(remote: &RemoteMessage) -> api::Message {
    let (message, host) = (views::message(&remote.message), &remote.host);
    let detail = match remote.transmission {
        _ if !message.is_on_its_way() => None,
        _ if remote.is_recalled => Some(format!("{host} has yet to hear that it is withdrawn")),
        Transmission::Unsent | Transmission::Sent => Some(format!("{host} has yet to acknowledge it")),
        Transmission::Acknowledged | Transmission::Refused => None,
    };
    api::Message { detail: detail.or(message.detail), ..message }
}

impl Api {
    pub fn stored_remote_message(&self, id: &MessageId) -> Result<RemoteMessage, Problem> {
        let found =
            self.read_any(|reader| Ok(reader.map(|reader| reader.remote(id)).transpose()?.flatten()))?;
        found.ok_or_else(|| Problem::no_message(&id.0))
    }

    /// Whether a person's message must follow remote messages that they wrote before the host had SSH, or repeats one.
    pub fn is_behind_remote_messages(&self, address: &str, key: Option<&str>) -> Result<bool, Problem> {
        let in_the_way = self.read_list(|reader| {
            let mut remote_messages = reader.open_remote_messages()?;
            remote_messages.retain(|remote| {
                remote.address() == address && remote.envelope() == Some(EnvelopeKind::Message)
            });
            remote_messages.extend(
                key.map(|key| reader.remote_messages_with_key(address, key))
                    .transpose()?
                    .into_iter()
                    .flatten(),
            );
            Ok(remote_messages)
        })?;
        Ok(in_the_way
            .iter()
            .any(|it| it.message_kind == RemoteMessageKind::Send && it.message.sender == Sender::Person))
    }

    async fn remote_once(
        &self,
        id: &MessageId,
        holds: impl Fn(&RemoteMessage) -> bool,
    ) -> Result<RemoteMessage, Problem> {
        self.until(|| Ok(Some(self.stored_remote_message(id)?).filter(&holds))).await
    }

    /// Once it holds, or as it is after a moment. A host that is away isn't waited for.
    async fn soon(
        &self,
        id: &MessageId,
        holds: impl Fn(&RemoteMessage) -> bool,
    ) -> Result<RemoteMessage, Problem> {
        let is_away = |remote: &RemoteMessage| {
            !self.roster().peer(&remote.host, |it| it.is_reachable()).unwrap_or(false)
        };
        let waiting = self
            .remote_once(id, |remote| holds(remote) || !remote.message.is_on_its_way() || is_away(remote));
        tokio::time::timeout(RECEIPT_TIMEOUT, waiting)
            .await
            .unwrap_or_else(|_| self.stored_remote_message(id))
    }

    async fn unless_refused(&self, pid: ClientPid, id: MessageId) -> Result<RemoteMessage, Problem> {
        let remote = self.soon(&id, |remote| remote.transmission == Transmission::Acknowledged).await?;
        self.tell_of_refusal(pid, remote).await
    }

    async fn tell_of_refusal(&self, pid: ClientPid, remote: RemoteMessage) -> Result<RemoteMessage, Problem> {
        if !remote.is_undelivered() {
            return Ok(remote);
        }
        let (RemoteMessage { message, host, .. }, lineage) = (remote, pid.lineage());
        self.engine()?
            .request(|reply| Request::NoteRefusalTold { lineage, message: message.id, reply })
            .await?;
        Err(Problem::Conflict(format!("on {host}: {}", message.detail.unwrap_or_default()).into()))
    }

    async fn await_remote(
        &self,
        pid: ClientPid,
        ticket: Ticket,
        timeout_ms: Option<u64>,
    ) -> Result<api::Exchange, Problem> {
        let id = ticket.ask.id.clone();
        let timeout = timeout_ms.map_or(Duration::MAX, Duration::from_millis);
        let ended = match timeout.is_zero() {
            true => None,
            false => tokio::time::timeout(timeout, self.remote_once(&id, |it| !it.message.is_on_its_way()))
                .await
                .ok()
                .transpose()?,
        };
        let (remote, will_be_delivered) = match ended {
            Some(remote) => (self.tell_of_refusal(pid, remote).await?, false),
            None => {
                let state = self.engine()?.request(|reply| Request::StopWaiting { ticket, reply }).await?;
                (
                    RemoteMessage { message: state.message, ..self.stored_remote_message(&id)? },
                    state.will_be_delivered,
                )
            }
        };
        let lane = self.roster().peer(&remote.host, |peer| peer.session(&lane_name(&remote))).ok().flatten();
        Ok(api::Exchange { message: view(&remote), lane: lane.as_deref().cloned(), will_be_delivered })
    }
}

/// The session that it is for.
pub fn lane_name(remote: &RemoteMessage) -> String {
    let from = match &remote.message.sender {
        _ if remote.message_kind == RemoteMessageKind::Send => return remote.address(),
        Sender::Team(team) => team.clone(),
        other => other.to_string(),
    };
    format!("{from}@{}->{}", remote.written_on, remote.address())
}
