//! Whether a session that waits for a limit goes on in another model or agent, as its profile asks.

use std::time::Duration;

use jiff::Timestamp;

use super::order::begin;
use super::state::{Declined, Pending, Wait};
use crate::model::{
    Act, Effect, Event, Fallback, FallbackOffer, FallbackPolicy, Goal, Guard, Mutation, Phase, Reason,
    Remedy, State, after, broken, span,
};
use crate::session::{Session, Step};

/// The limit that holds up a session's work.
struct Holdup {
    reason: Reason,
    until: Option<Timestamp>,
}

impl Session {
    /// Some agents end their turn at a limit, and others sit it out in the turn.
    fn holdup(&self) -> Option<Holdup> {
        let is_limited = self.run.phase == Phase::Live && self.status.state == State::Limited;
        let is_waiting = is_limited || (self.goal() == Goal::Sleep && self.is_settled());
        let is_owed = self.next_message().is_some() || self.own_prompt().is_some();
        match self.holding_limit() {
            Some(limit) => {
                (is_waiting && is_owed).then_some(Holdup { reason: limit.cause.reason, until: limit.until })
            }
            None => (is_limited && !self.is_parked())
                .then_some(Holdup { reason: Reason::Throttled, until: self.status.until }),
        }
    }
}

pub(crate) fn fall_back(step: &mut Step) {
    match next_way(step) {
        Some(Ok(way)) => step.act(Effect::OfferFallback(way)),
        Some(Err(why)) => hold(step, Some(why)),
        None => hold(step, None),
    }
}

/// What was in the way may have been put right.
pub(crate) fn reconsider_fallback(step: &mut Step) {
    step.session.handoff.wait.iter_mut().for_each(|wait| wait.declined.clear());
}

/// `offer` is the launch that `way` would be, or why there can be none.
pub(crate) fn note_offer(step: &mut Step, way: Fallback, offer: Result<FallbackOffer, String>) {
    let Some(holdup) = step.session.holdup().filter(|_| next_way(step) == Some(Ok(way.clone()))) else {
        return;
    };
    let (why, until) = match offer {
        Err(why) => (why, None),
        Ok(offer) => match objection(&step.session, &way, &offer) {
            Some(why) => (why, None),
            None if let Some(until) = limit_of_target(step, &way, &offer) => {
                ("its account has reached a limit too".to_owned(), Some(until))
            }
            None if guard(step) == Some(Guard::DryRun) => {
                ("it would be, but this is a dry run".to_owned(), None)
            }
            None => return take(step, &way, offer, &holdup),
        },
    };
    if let Some(wait) = &mut step.session.handoff.wait {
        wait.declined.push(Declined { way, why, until });
    }
}

/// The way to look into, or why each is closed. `None` while no fallback is called for.
fn next_way(step: &mut Step) -> Option<Result<Fallback, String>> {
    let (policy, now) = (step.policy, step.now);
    let Some((FallbackPolicy { after: patience, ways }, holdup)) =
        policy.fallback.as_ref().zip(step.session.holdup())
    else {
        // A try that is refused again doesn't start the wait anew.
        let is_still_refused = step.session.limit().is_some() || step.session.run.throttle().is_some();
        step.session.handoff.wait.take_if(|_| !is_still_refused || policy.fallback.is_none());
        return None;
    };
    let fresh = Wait { since: now, declined: Vec::new(), held: None };
    let mut wait = step.session.handoff.wait.take().unwrap_or(fresh);
    wait.declined.retain(|declined| !declined.until.is_some_and(|until| step.reached(until)));
    let is_due = match holdup.until {
        Some(until) => until > after(now, *patience),
        None => step.elapsed(wait.since, *patience),
    };
    let closed = |way: &Fallback| {
        let declined = || wait.declined.iter().find(|it| it.way == *way).map(|it| it.why.clone());
        let why = is_pointless(&step.session, way, &holdup).map(str::to_owned).or_else(declined)?;
        Some(format!("no fallback to {way}: {why}"))
    };
    let next = match (ways.iter().find(|way| closed(way).is_none()), obstacle(step)) {
        (Some(way), None) => Ok(way.clone()),
        (Some(way), Some(why)) => Err(format!("no fallback to {way}: {why}")),
        (None, _) => Err(Vec::from_iter(ways.iter().filter_map(closed)).join("; ")),
    };
    step.session.handoff.wait = Some(wait);
    is_due.then_some(next)
}

fn is_pointless(session: &Session, way: &Fallback, holdup: &Holdup) -> Option<&'static str> {
    let Fallback::Model(model) = way else { return None };
    if session.handoff.spent.models.contains(model) || session.model() == Some(model) {
        Some("it has had that model")
    } else {
        (holdup.reason == Reason::UsageLimit).then_some("the limit is the whole account's")
    }
}

/// A fallback is a restart and a prompt, so the switches of both apply.
fn guard(step: &Step) -> Option<Guard> {
    let guards = [step.session.guard_against(Remedy::Restart, step.policy), step.policy.prompt.guard()];
    guards.into_iter().flatten().min_by_key(|guard| *guard == Guard::DryRun)
}

/// What stands in the way of any fallback for now. A dry run goes on to the checks, so that it tells what they find.
fn obstacle(step: &Step) -> Option<&'static str> {
    let (session, run) = (&step.session, &step.session.run);
    match guard(step).filter(|guard| *guard != Guard::DryRun) {
        Some(Guard::AutoOff) if !session.auto() => Some("automatic acts are off"),
        Some(Guard::AutoOff) => Some("recovery.resume or recovery.continue is off"),
        Some(guard) => Some(guard.sentence(Act::Restart)),
        None if run.is_over() => None,
        None if run.has_background_work() => Some("it has work running in the background"),
        None => run.is_suspended().then_some("it is suspended"),
    }
}

fn objection(session: &Session, way: &Fallback, offer: &FallbackOffer) -> Option<String> {
    let FallbackOffer { handoff: to, account_now, vendor_now, vendor, latitude_now, latitude } = offer;
    let (spent, agent) = (&session.handoff.spent, &session.spec.agent);
    if let Fallback::Model(_) = way {
        let is_same = account_now.is_some() && *account_now == to.account;
        return (!is_same).then(|| "it can't be shown to stay on the session's account".to_owned());
    }
    let Some((vendor_now, vendor)) = vendor_now.as_ref().zip(vendor.as_ref()) else {
        let unknown = if vendor.is_none() { &to.agent } else { agent };
        return Some(format!("it can't be told whose models {unknown} uses, so both may be one vendor's"));
    };
    if to.agent == *agent || vendor == vendor_now {
        return Some(format!(
            "it would stay with {vendor_now}, and no fallback moves between one vendor's accounts"
        ));
    }
    let was_left = spent.agents.contains(&to.agent) || spent.vendors.contains(vendor);
    if was_left && !broken(Mutation::FallBackInCircles) {
        return Some("a fallback has left it before, and only `dogwatch handoff` goes back".to_owned());
    }
    match latitude_now {
        None => Some(format!("{agent} has restrictions here that {} can't be shown to keep", to.agent)),
        Some(now) => (latitude > now)
            .then(|| format!("by its arguments and settings it may {latitude}, and the session may {now}")),
    }
}

/// When the account that it would go to can next be tried, if another session has been refused there.
fn limit_of_target(step: &mut Step, way: &Fallback, offer: &FallbackOffer) -> Option<Timestamp> {
    let account = offer.handoff.account.as_ref().filter(|_| matches!(way, Fallback::Agent(_)))?;
    let limits = step.peers().into_iter().filter_map(|peer| match peer.account.as_ref() == Some(account) {
        true => peer.limit.as_ref(),
        false => peer.limits_left.get(account),
    });
    let of_account = limits.filter(|limit| limit.cause.reason == Reason::UsageLimit);
    of_account.map(|limit| limit.retry_at).max().filter(|at| *at > step.now)
}

fn take(step: &mut Step, way: &Fallback, offer: FallbackOffer, holdup: &Holdup) {
    let patience = span(step.policy.fallback.as_ref().map(|it| it.after).unwrap_or_default());
    let cause = match holdup.until {
        Some(until) => {
            let seconds = until.duration_since(step.now).unsigned_abs().as_secs();
            let left = if seconds < 60 {
                Duration::from_secs(seconds)
            } else {
                Duration::from_mins(seconds.div_ceil(60))
            };
            format!("its limit resets in {}, and fallback.after is {patience}", span(left))
        }
        None => format!("its limit names no end, and has lasted for fallback.after, which is {patience}"),
    };
    let why = format!("it falls back to {way}, since {cause}");
    let pending = Pending { to: offer.handoff, cause: Some(cause), vendor: offer.vendor_now };
    begin(step, pending, holdup.reason, &why);
}

fn hold(step: &mut Step, why: Option<String>) {
    let Some(wait) = &mut step.session.handoff.wait else { return };
    if std::mem::replace(&mut wait.held, why.clone()) != why
        && let Some(detail) = why
    {
        step.log(Event::HandoffSkipped { detail });
    }
}
