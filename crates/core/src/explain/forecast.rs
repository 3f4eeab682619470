//! What lies ahead for all sessions together, from their stored state.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::{Act, Cause, EndedRun, Goal, Guard, Phase, Policy, Reason, Stage, State, is_within};
use crate::session::limits::{Allowance, AllowanceUse, Limit};
use crate::session::{Host, PeerSummary, Session};

/// What recovery would do about one session.
#[derive(Clone, Debug, PartialEq)]
pub struct PlannedResume {
    pub session: String,
    pub resumes: bool,
    /// It does so in another model or agent.
    pub falls_back: bool,
    pub reason: PlanReason,
    pub detail: String,
}

/// The guard in a session's way, or else why it ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlanReason {
    Guard(Guard),
    Ended(Reason),
}

impl PlanReason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Guard(guard) => guard.as_str(),
            Self::Ended(reason) => reason.as_str(),
        }
    }
}

/// Sessions that share their limits, by rank.
#[derive(Clone, Debug, PartialEq)]
pub struct Account<'a> {
    pub name: &'a str,
    pub limit: Option<&'a Limit>,
    pub allowance: Allowance,
    pub sessions: Vec<&'a Session>,
    /// Those that will go on when the limit ends.
    pub waiting: Vec<&'a Session>,
}

/// What recovery would do now about each session that is down against everyone's will, in its order.
pub fn plan(sessions: &[(Session, Policy)], host_id: Option<String>, now: Timestamp) -> Vec<PlannedResume> {
    let summaries = sessions.iter().map(|(session, _)| (session.id.clone(), session.summary())).collect();
    let host = Host { id: host_id, summaries, ..Host::default() };
    let mut line: Vec<&(Session, Policy)> = sessions.iter().collect();
    line.sort_by_key(|(session, _)| host.summaries.get(&session.id).map(PeerSummary::place));
    let resumes = |(session, policy): &(Session, Policy)| {
        session.resumed_at().iter().filter(|&&at| is_within(at, policy.tick, now)).count()
    };
    let mut taken: usize = sessions.iter().map(resumes).sum();
    let mut planned = Vec::new();
    for (session, policy) in line.into_iter().filter(|(session, _)| session.goal() == Goal::Recover) {
        let intend = |resumes, reason, detail: &str| PlannedResume {
            session: session.name.clone(),
            resumes,
            falls_back: false,
            reason,
            detail: detail.to_owned(),
        };
        let because = |Cause { reason, detail }: &Cause| intend(false, PlanReason::Ended(*reason), detail);
        let skip = |guard: Guard| intend(false, PlanReason::Guard(guard), guard.sentence(Act::Resume));
        planned.push(match &session.run.phase {
            Phase::Over(EndedRun { stage: Stage::Failed(cause), .. }) => because(cause),
            _ if session.is_remote(&host) => skip(Guard::Remote),
            Phase::Live | Phase::Ending { .. } => continue,
            Phase::Over(EndedRun { doubt: Some(doubt), .. }) => because(doubt),
            Phase::Over(EndedRun { stage: Stage::AwaitingSlot, .. }) => {
                intend(false, PlanReason::Ended(Reason::PoolFull), "it waits for a slot in the pool")
            }
            Phase::Over(ended) => match session.resume_guard(ended, policy, &host, now) {
                None | Some(Guard::DryRun) if taken >= policy.per_tick as usize => skip(Guard::Deferred),
                guard @ (None | Some(Guard::DryRun)) => {
                    taken += 1;
                    let detail =
                        guard.map_or(ended.cause.detail.as_str(), |guard| guard.sentence(Act::Resume));
                    intend(true, PlanReason::Ended(ended.cause.reason), detail)
                }
                Some(guard) => skip(guard),
            },
        });
    }
    planned.extend(sessions.iter().filter_map(|(session, _)| planned_fallback(session)));
    planned
}

/// For a session whose limit calls for its profile's fallback.
fn planned_fallback(session: &Session) -> Option<PlannedResume> {
    let taken = session.pending_handoff().zip(session.fallback_cause());
    let taken = taken.map(|(to, cause)| format!("to {}: {cause}", to.model.as_ref().unwrap_or(&to.agent)));
    Some(PlannedResume {
        session: session.name.clone(),
        resumes: taken.is_some(),
        falls_back: taken.is_some(),
        reason: PlanReason::Ended(session.limit().map_or(Reason::Throttled, |limit| limit.cause.reason)),
        detail: taken.or(session.why_no_fallback().map(str::to_owned))?,
    })
}

pub fn accounts(sessions: &[Session], now: Timestamp) -> Vec<Account<'_>> {
    let mut by_name: BTreeMap<&str, Vec<&Session>> = BTreeMap::new();
    for session in sessions.iter().filter(|session| !(session.is_only_watched() && session.run.is_over())) {
        by_name.entry(session.account.as_ref().unwrap_or(&session.spec.agent)).or_default().push(session);
    }
    let mut accounts: BTreeMap<_, _> =
        by_name.into_iter().map(|(name, sessions)| (name, account(name, sessions, now))).collect();
    let left = sessions.iter().flat_map(Session::limits_left_behind);
    for (name, limit) in left.filter(|(_, limit)| now < limit.until.unwrap_or(limit.retry_at)) {
        let known = accounts.entry(name.as_str()).or_insert_with(|| account(name, Vec::new(), now));
        if !known.sessions.iter().any(|session| session.served_at() > Some(limit.hit_at)) {
            known.limit.get_or_insert(limit);
        }
    }
    accounts.into_values().collect()
}

fn account<'a>(name: &'a str, mut sessions: Vec<&'a Session>, now: Timestamp) -> Account<'a> {
    sessions.sort_by_key(|session| session.rank());
    let share = |of: fn(&Allowance) -> Option<AllowanceUse>| {
        AllowanceUse::current(sessions.iter().map(|session| of(&session.allowance())), now)
    };
    let goes_on = |session: &&Session| {
        let is_up = !matches!(session.status.state, State::Stopped | State::Failed);
        is_up && session.is_held_by_limit() && session.next_message().is_some()
    };
    let limits = sessions.iter().filter_map(|session| session.holding_limit());
    Account {
        name,
        limit: limits
            .filter(|limit| now < limit.until.unwrap_or(limit.retry_at))
            // One model's limit must not hide that of the whole account.
            .max_by_key(|limit| (limit.cause.reason == Reason::UsageLimit, limit.hit_at)),
        allowance: Allowance { short: share(|known| known.short), week: share(|known| known.week) },
        waiting: sessions.iter().copied().filter(goes_on).collect(),
        sessions,
    }
}
