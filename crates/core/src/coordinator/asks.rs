//! An ask from one team to another, on this host or elsewhere. What becomes of its reply is in `replies`.

use super::Operation;
use super::lanes::{lane_of, pair_of, ready_lane};
use super::messages::{check_key, check_text, sent_before};
use super::outbox::{NewRemoteMessage, Recipient};
use super::rejection::Rejection;
use super::replies::{CollectReply, OpenAsk, reply_taker};
use super::traffic::{check_route, check_traffic};
use super::transaction::{Halt, Transaction};
use crate::fleet::RemoteMessageKind;
use crate::model::{Command, MessageId, Relayed, relayed_ask};
use crate::teams::Caller;

pub struct NewQuestion {
    pub caller: Caller,
    /// As it was typed, without any host.
    pub team: String,
    pub text: String,
    pub key: Option<String>,
    /// If not, a caller inside a session gets the reply as a message.
    pub waits: bool,
}

/// Opens or updates the pair's lane as need be, and queues the ask there.
pub struct AskTeam(pub NewQuestion);

impl Operation for AskTeam {
    type Output = OpenAsk;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<OpenAsk, Halt> {
        let NewQuestion { caller, team, text, key, waits } = &self.0;
        check_text(text)?;
        check_key(key.as_deref())?;
        let pair = pair_of(transaction, caller, team)?;
        let text = caller.title().map_or_else(|| text.clone(), |from| relayed_ask(&from, text));
        if let Some(lane) = lane_of(transaction, &pair)
            && let Some(id) = sent_before(transaction, &lane, key.as_deref(), &text, &[])?
        {
            return match waits {
                true => CollectReply { id, caller: caller.session.clone(), waits: true }.decide(transaction),
                false => Ok(OpenAsk { id, lane: Some(lane), caller: caller.session.clone(), fetches: false }),
            };
        }

        let chain = chain_of(transaction, caller)?;
        check_route(&chain, &pair.to)?;
        check_traffic(transaction, caller.session.as_ref().filter(|_| *waits), &chain, &pair)?;
        let reply_to = reply_taker(transaction, caller.session.as_ref()).filter(|_| !waits);
        let lane = ready_lane(transaction, caller, &pair)?;
        let ask =
            Relayed { text, key: key.clone(), sender: caller.sender.clone(), chain, remote_origin: None };
        let id = transaction.enqueue(&caller.actor, &lane, Command::Ask { ask, reply_to })?;
        Ok(OpenAsk { id, lane: Some(lane), caller: caller.session.clone(), fetches: *waits })
    }
}

/// Puts the ask in the outbox.
pub struct AskRemoteTeam {
    pub question: NewQuestion,
    pub host: String,
    pub recipient: Result<Recipient, Rejection>,
    /// The id that it gets, unless its key makes it a repeat.
    pub unused_id: MessageId,
}

impl Operation for AskRemoteTeam {
    type Output = OpenAsk;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<OpenAsk, Halt> {
        let Self { question: NewQuestion { caller, team, text, key, waits }, host, recipient, unused_id } =
            self;
        let chain = chain_of(transaction, caller)?;
        check_route(&chain, &format!("{team}@{host}"))?;
        let (text, key, sender) = (text.clone(), key.clone(), caller.sender.clone());
        let new = NewRemoteMessage {
            kind: RemoteMessageKind::Ask,
            id: unused_id,
            to: team,
            to_id: None,
            host,
            recipient,
            relayed: Relayed { text, key, sender, chain, remote_origin: None },
            reply_to: reply_taker(transaction, caller.session.as_ref()).filter(|_| !waits),
        };
        let (id, caller) = (new.add_to_outbox(transaction)?, caller.session.clone());
        match waits {
            true => CollectReply { id, caller, waits: true }.decide(transaction),
            false => Ok(OpenAsk { id, lane: None, caller, fetches: false }),
        }
    }
}

/// The teams that an ask of this caller's has come through, the caller last.
fn chain_of(transaction: &Transaction<'_>, caller: &Caller) -> Result<Vec<String>, Rejection> {
    let asker = caller.session.as_ref().map(|id| transaction.session(id)).transpose()?;
    Ok(asker.iter().flat_map(|session| session.chain()).chain([&caller.from]).cloned().collect())
}
