//! The routes of messages and asks, where they go to another host as letters.

use std::time::Duration;

use dogwatch_api as api;
use dogwatch_core::{Letter, LetterKind, MessageId, MessageStatus, PostKind, Posting, Sender};
use tokio::time::timeout;

use super::{Api, ClientPid, views};
use crate::engine::Waiter;
use crate::problem::Problem;

/// A host that is there gets this long to refuse, so that a mistyped name is an error and not a line in the inbox.
const FOR_A_RECEIPT: Duration = Duration::from_secs(3);

pub async fn send(
    api: &Api,
    pid: ClientPid,
    name: String,
    host: String,
    new: api::NewMessage,
) -> Result<api::Message, Problem> {
    let lineage = pid.lineage();
    let id = api.engine()?.call(move |engine| engine.send_abroad(&lineage, &name, &host, new)).await?;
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
    let (id, waiter) =
        api.engine()?.call(move |engine| engine.ask_abroad(&lineage, &team, &host, ask)).await?;
    // A session gets a refusal as it would get the reply, and an error as well would tell it twice.
    if timeout_ms == Some(0) && waiter.caller.is_none() {
        api.unless_refused(pid, id.clone()).await?;
    }
    api.await_letter(pid, id, waiter, timeout_ms).await
}

pub async fn collect(
    api: &Api,
    pid: ClientPid,
    id: MessageId,
    collection: api::Collection,
) -> Result<api::Exchange, Problem> {
    let (lineage, asked, waits) = (pid.lineage(), id.clone(), collection.timeout_ms != Some(0));
    let waiter = api.engine()?.call(move |engine| engine.collect_letter(&lineage, &asked, waits)).await?;
    api.await_letter(pid, id, waiter, collection.timeout_ms).await
}

pub async fn read(api: &Api, id: &MessageId, query: api::MessageQuery) -> Result<api::Message, Problem> {
    Ok(view(&api.letter_once(id, |letter| !query.wait || !letter.message.is_on_its_way()).await?))
}

pub async fn unsend(api: &Api, pid: ClientPid, id: MessageId) -> Result<api::Message, Problem> {
    let (unsent, lineage) = (id.clone(), pid.lineage());
    api.engine()?.call(move |engine| engine.unsend_letter(&engine.actor(&lineage), &unsent)).await?;
    let letter = api.soon(&id, |letter| !letter.is_recalled).await?;
    match letter.message.status {
        MessageStatus::Sent | MessageStatus::Received | MessageStatus::Answered => {
            Err(Problem::Conflict(format!("message {id} is already {}", letter.message.status)))
        }
        MessageStatus::Queued
        | MessageStatus::Failed
        | MessageStatus::Cancelled
        | MessageStatus::Unconfirmed => Ok(view(&letter)),
    }
}

pub fn view(letter: &Letter) -> api::Message {
    let (message, host) = (views::message(&letter.message), &letter.host);
    let detail = match letter.posting {
        _ if !message.is_on_its_way() => None,
        _ if letter.is_recalled => Some(format!("{host} has yet to hear that it is withdrawn")),
        Posting::Unposted | Posting::Posted => Some(format!("{host} has yet to acknowledge it")),
        Posting::Acknowledged | Posting::Refused => None,
    };
    api::Message { detail: detail.or(message.detail), ..message }
}

impl Api {
    pub(super) fn stored_letter(&self, id: &MessageId) -> Result<Letter, Problem> {
        let found =
            self.read_any(|reader| Ok(reader.map(|reader| reader.letter(id)).transpose()?.flatten()))?;
        found.ok_or_else(|| Problem::no_message(&id.0))
    }

    /// Whether a person's message must follow letters that they wrote before the host had SSH, or repeats one.
    pub(super) fn is_behind_letters(&self, address: &str, key: Option<&str>) -> Result<bool, Problem> {
        let in_the_way = self.read_list(|reader| {
            let mut letters = reader.open_letters()?;
            letters.retain(|letter| letter.address() == address && letter.post() == Some(PostKind::Letter));
            letters.extend(
                key.map(|key| reader.letters_with_key(address, key)).transpose()?.into_iter().flatten(),
            );
            Ok(letters)
        })?;
        Ok(in_the_way.iter().any(|it| it.errand == LetterKind::Send && it.message.sender == Sender::Person))
    }

    async fn letter_once(&self, id: &MessageId, holds: impl Fn(&Letter) -> bool) -> Result<Letter, Problem> {
        self.until(|| Ok(Some(self.stored_letter(id)?).filter(&holds))).await
    }

    /// Once it holds, or as it is after a moment. A host that is away isn't waited for.
    async fn soon(&self, id: &MessageId, holds: impl Fn(&Letter) -> bool) -> Result<Letter, Problem> {
        let is_away =
            |letter: &Letter| !self.roster().peer(&letter.host, |it| it.is_reachable()).unwrap_or(false);
        let waiting = self
            .letter_once(id, |letter| holds(letter) || !letter.message.is_on_its_way() || is_away(letter));
        timeout(FOR_A_RECEIPT, waiting).await.unwrap_or_else(|_| self.stored_letter(id))
    }

    async fn unless_refused(&self, pid: ClientPid, id: MessageId) -> Result<Letter, Problem> {
        let letter = self.soon(&id, |letter| letter.posting == Posting::Acknowledged).await?;
        self.tell_of_refusal(pid, letter).await
    }

    async fn tell_of_refusal(&self, pid: ClientPid, letter: Letter) -> Result<Letter, Problem> {
        if !letter.is_undelivered() {
            return Ok(letter);
        }
        let (Letter { message, host, .. }, lineage) = (letter, pid.lineage());
        self.engine()?.call(move |engine| engine.hand_over_refusal(&lineage, &message.id)).await?;
        Err(Problem::Conflict(format!("on {host}: {}", message.detail.unwrap_or_default())))
    }

    async fn await_letter(
        &self,
        pid: ClientPid,
        id: MessageId,
        waiter: Waiter,
        timeout_ms: Option<u64>,
    ) -> Result<api::Exchange, Problem> {
        let patience = timeout_ms.map_or(Duration::MAX, Duration::from_millis);
        let ended = match patience.is_zero() {
            true => None,
            false => timeout(patience, self.letter_once(&id, |it| !it.message.is_on_its_way()))
                .await
                .ok()
                .transpose()?,
        };
        let (letter, will_be_delivered) = match ended {
            Some(letter) => (self.tell_of_refusal(pid, letter).await?, false),
            None => self.engine()?.call(move |engine| engine.stop_waiting_for_letter(&id, waiter)).await?,
        };
        let lane = self.roster().peer(&letter.host, |peer| peer.session(&lane_name(&letter))).ok().flatten();
        Ok(api::Exchange { message: view(&letter), lane: lane.as_deref().cloned(), will_be_delivered })
    }
}

/// The session that it is for.
pub fn lane_name(letter: &Letter) -> String {
    let from = match &letter.message.sender {
        _ if letter.errand == LetterKind::Send => return letter.address(),
        Sender::Team(team) => team.clone(),
        other => other.to_string(),
    };
    format!("{from}@{}->{}", letter.written_on, letter.address())
}
