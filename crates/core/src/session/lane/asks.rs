//! A session that serves one pair of teams: the asks that it takes, and the replies that it owes.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::retirement::Retirement;
use crate::model::{
    Answer, Cause, ConversationId, Effect, EndedRun, Goal, Message, MessageId, MessageStatus, Need,
    Permissions, Phase, Reason, Refusal, Relayed, RunNumber, SessionId, Stage, State, after,
};
use crate::session::delivery::AnsweredBy;
use crate::session::{Session, Step, delivery, lifecycle};

const BETWEEN_HAND_BACKS: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pair {
    pub from: String,
    pub to: String,
}

/// The key of its lane, and that session's name.
impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}->{}", self.from, self.to)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub pair: Pair,
    /// Asks that nobody waits for, and the session that is to get each one's reply as a message.
    pub owed: BTreeMap<MessageId, SessionId>,
    pub asked_at: Timestamp,
    /// When its asks so far would have ended, had they come evenly at the highest rate.
    pub paid_at: Timestamp,
    /// Its run is being ended for good, with the messages up to this number.
    pub cut_after: Option<u64>,
    /// Its process has other arguments than its team has now.
    pub is_outdated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retirement: Option<Retirement>,
}

impl Lane {
    pub fn new(pair: Pair) -> Self {
        let never = Timestamp::UNIX_EPOCH;
        Self {
            pair,
            owed: BTreeMap::new(),
            asked_at: never,
            paid_at: never,
            cut_after: None,
            is_outdated: false,
            retirement: None,
        }
    }
}

impl Session {
    /// A lane has no run until it is wanted, and the pool has room.
    pub fn is_unstarted(&self) -> bool {
        self.run.number == RunNumber::NONE
    }

    /// Its callers wait for a resume that only a person can bring about.
    pub(crate) fn is_dead_with_asks(&self) -> bool {
        let has_asks =
            self.messages().iter().any(|message| message.is_on_its_way() && !message.chain.is_empty());
        self.status.state == State::Dead && self.lane.is_some() && self.is_left_down() && has_asks
    }

    /// The teams through which the work that it is doing came to it, the first caller first.
    pub fn chain(&self) -> &[String] {
        let is_in_hand = |message: &&Message| {
            matches!(message.status, MessageStatus::Sent | MessageStatus::Received)
                && !message.sender.is_dogwatch()
        };
        self.messages().iter().rfind(is_in_hand).map_or(&[], |message| &message.chain)
    }

    pub fn is_still_on(&self, id: &MessageId) -> bool {
        self.messages().iter().any(|message| &message.id == id && message.is_on_its_way())
    }

    /// A turn can begin and end within one step, and so leave the state as it was.
    pub(crate) fn unused_since(&self) -> Timestamp {
        self.lane.as_ref().map_or(self.status.since, |lane| lane.asked_at.max(self.status.since))
    }

    /// The pool has no use for its next run until it is asked again.
    pub(crate) fn is_lane_without_work(&self) -> bool {
        self.lane.is_some() && !self.messages().iter().any(Message::is_on_its_way)
    }
}

pub(crate) fn open_lane(step: &mut Step) {
    let cause = Cause::new(Reason::Unused, "it has not been started yet");
    step.session.run.number = RunNumber::NONE;
    step.session.run.phase = Phase::Over(EndedRun::new(cause, step.now, Stage::Resting));
    step.session.lifecycle.record_goal(Goal::Sleep);
}

pub(crate) fn take_over(step: &mut Step, found: Result<Option<ConversationId>, String>) {
    match found {
        Ok(conversation) => {
            step.restore_health(&[Reason::SeveralConversations]);
            step.session.history.take_over(conversation);
        }
        Err(candidates) => step.degrade(Cause::new(Reason::SeveralConversations, candidates)),
    }
}

pub(crate) fn accept_ask(step: &mut Step, ask: Relayed, reply_to: Option<SessionId>) -> Result<(), Refusal> {
    count_ask(step)?;
    let id = accept_relayed(step, ask)?;
    route_reply(step, id, reply_to);
    Ok(())
}

pub(crate) fn accept_relayed(step: &mut Step, relayed: Relayed) -> Result<MessageId, Refusal> {
    let message = delivery::accept(step, relayed.text, relayed.key, relayed.sender)?;
    (message.chain, message.remote_origin) = (relayed.chain, relayed.remote_origin);
    Ok(message.id.clone())
}

/// A minute's worth may come at once.
fn count_ask(step: &mut Step) -> Result<(), Refusal> {
    const A_MINUTE: Duration = Duration::from_mins(1);
    let (now, most) = (step.now, step.policy.asks_per_minute);
    let Some(lane) = &mut step.session.lane else { return Ok(()) };
    // A later time than that is from before the clock was set back.
    let is_ahead_of_rate = (now..=after(now, A_MINUTE)).contains(&lane.paid_at);
    let paid_at = after(if is_ahead_of_rate { lane.paid_at } else { now }, A_MINUTE / most.get());
    if paid_at > after(now, A_MINUTE) {
        return Err(Refusal::AskedTooOften(most.get()));
    }
    (lane.paid_at, lane.asked_at) = (paid_at, now);
    Ok(())
}

pub(crate) fn route_reply(step: &mut Step, id: MessageId, to: Option<SessionId>) {
    let Some(lane) = &mut step.session.lane else { return };
    match to {
        Some(session) => lane.owed.insert(id, session),
        None => lane.owed.remove(&id),
    };
}

pub(crate) fn cut_lane(step: &mut Step) {
    let newest = step.session.counters().messages;
    if let Some(lane) = &mut step.session.lane {
        lane.cut_after = Some(newest);
        lifecycle::set_goal(step, Goal::Sleep, Reason::Requested, "its caller ended it");
    }
}

/// Once the run is over, since only then is it known which of its messages arrived.
pub(crate) fn drop_cut_work(step: &mut Step) {
    let Some(last) = step.session.lane.as_mut().and_then(|lane| lane.cut_after.take()) else { return };
    let is_cut = |message: &Message| message.is_on_its_way() && message.number <= last;
    delivery::move_messages(step, is_cut, MessageStatus::Cancelled, Some("the lane was ended by its caller"));
}

/// Between two turns, and before the next message goes out.
pub(crate) fn renew_outdated_lane(step: &mut Step) {
    let session = &step.session;
    let is_between_turns = session.status.state == State::Idle
        && session.in_flight().is_none()
        && !step.session.turn_is_open()
        && !session.run.has_background_work();
    let is_outdated = session.lane.as_ref().is_some_and(|lane| lane.is_outdated);
    if is_outdated && is_between_turns && session.run.phase == Phase::Live {
        lifecycle::set_goal(step, Goal::Sleep, Reason::Requested, "its team's arguments have changed");
    }
}

/// Somebody waits for each, and would otherwise wait for ever.
pub(crate) fn close_asks_of_ended_lane(step: &mut Step) {
    let Phase::Over(ended) = &step.session.run.phase else { return };
    let (status, why) = match (&ended.stage, step.session.goal()) {
        (Stage::Failed(cause), _) => (MessageStatus::Failed, cause.detail.clone()),
        (Stage::Resting, Goal::Rest(_)) => (MessageStatus::Cancelled, "the lane was stopped".to_owned()),
        (Stage::Resting, Goal::Recover | Goal::Relaunch | Goal::Sleep | Goal::Wake)
        | (Stage::Clearing | Stage::Inspecting | Stage::Stuck { .. }, _)
        | (Stage::Waiting { .. } | Stage::AwaitingSlot, _) => return,
    };
    let is_ask = |message: &Message| message.is_on_its_way() && !message.chain.is_empty();
    delivery::move_messages(step, is_ask, status, Some(&why));
}

pub(crate) fn hand_back_replies(step: &mut Step) {
    let owed = step.session.lane.iter().flat_map(|lane| lane.owed.keys());
    let due: Vec<MessageId> = owed.filter(|id| !step.session.is_still_on(id)).cloned().collect();
    for id in due {
        step.act(Effect::HandBack(id));
        step.elapsed(step.now, BETWEEN_HAND_BACKS);
    }
}

/// Questions, and a request that outlives its answer, are still for a person.
pub(crate) fn answer_for_team(step: &mut Step) {
    let answer = match step.policy.permissions {
        Permissions::Ask => return,
        Permissions::Allow => Answer::Allow,
        Permissions::Deny => Answer::Deny,
    };
    let is_fresh = step.session.run.request().is_some_and(|request| {
        request.ask.need == Need::Permission && request.ask.answerable && request.repeats.is_none()
    });
    let is_free = step.session.auto() && step.session.run.control().is_none();
    if is_fresh && is_free && !step.session.is_only_watched() {
        // It has been answered already, or is out of reach for now.
        let _ = delivery::answer_request(step, None, answer, AnsweredBy::Team);
    }
}
