//! Waiting out a provider's refusal: one session tries for its account, and the rest follow by rank.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{
    Act, Cause, Event, Goal, Mutation, Period, Phase, Policy, PromptBox, Reading, Reason, Remedy, State,
    after, broken,
};
use crate::session::{Pace, PeerSummary, Session, Step, lifecycle};

/// Without a time to go by, this many refusals span about a day.
pub(crate) const MOST_REFUSALS: u32 = 30;
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
/// Reset times come in whole seconds, and the provider's clock is not ours.
const PAST_THE_RESET: Duration = Duration::from_secs(1);

/// The provider's last refusal, until it has served the session again. It outlasts runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub cause: Cause,
    pub hit_at: Timestamp,
    pub until: Option<Timestamp>,
    /// In a row, before this one.
    pub refusals: u32,
    /// Nothing is sent before this time.
    pub retry_at: Timestamp,
    /// Its time is up, with nothing to send. It is kept for a held prompt, or for getting past its menu.
    pub is_dormant: bool,
    pub released_at: Option<Timestamp>,
}

/// How much of its account's allowance a session last heard was used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub short: Option<AllowanceUse>,
    pub week: Option<AllowanceUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AllowanceUse {
    pub used_percent: u8,
    pub resets_at: Timestamp,
    pub seen_at: Timestamp,
}

impl AllowanceUse {
    /// The newest word on a period that is still running.
    pub fn current(shares: impl IntoIterator<Item = Option<Self>>, now: Timestamp) -> Option<Self> {
        shares.into_iter().flatten().max_by_key(|share| share.seen_at).filter(|share| now < share.resets_at)
    }
}

impl Limit {
    fn earliest_retry(&self, policy: &Policy, agent_continues_from: Option<Timestamp>) -> Timestamp {
        match (self.until, agent_continues_from) {
            (Some(until), Some(from)) => after(until.max(from), policy.limit_grace.max(PAST_THE_RESET)),
            (Some(until), None) => after(until, PAST_THE_RESET),
            (None, _) => {
                let times = 4u32.saturating_pow(self.refusals.saturating_add(1));
                after(
                    self.hit_at,
                    policy.backoff.max(PAST_THE_RESET / 4).saturating_mul(times).min(LONGEST_PAUSE),
                )
            }
        }
    }
}

impl Session {
    pub(crate) fn holding_limit(&self) -> Option<&Limit> {
        self.limits.limit.as_ref().filter(|limit| limit.released_at.is_none() && !limit.is_dormant)
    }

    pub fn is_held_by_limit(&self) -> bool {
        self.holding_limit().is_some()
    }

    /// It would use its turn, if it were given one.
    pub(crate) fn awaits_release(&self) -> bool {
        let is_ready = match self.run.phase {
            Phase::Live => {
                // Only its screen can tell whether it means to go on by itself.
                self.run.evidence().reading == Reading::Idle
                    && self.run.doubt().is_none()
                    && self.run.prompt_box() != PromptBox::Unseen
            }
            Phase::Ending { .. } | Phase::Over(_) => self.goal() == Goal::Sleep,
        };
        let is_here = self.status.reason != Some(Reason::Remote);
        is_ready && is_here && self.is_held_by_limit() && self.next_message().is_some()
    }
}

pub(crate) fn note_refusal(step: &mut Step, cause: Cause, until: Option<Timestamp>, at: Timestamp) {
    step.session.limits.limit = Some(Limit {
        cause,
        hit_at: at,
        // A reset that had passed when the provider refused says nothing about the next.
        until: until.filter(|&until| until > at),
        refusals: step.session.limits.limit.as_ref().map_or(0, |last| last.refusals.saturating_add(1)),
        retry_at: at,
        is_dormant: false,
        released_at: None,
    });
}

/// The model has said something.
pub(crate) fn note_served(step: &mut Step) {
    step.session.run.limits.has_been_served = true;
    if step.session.limits.limit.take().is_some() {
        step.session.limits.served_at = Some(step.now);
    }
}

pub(crate) fn note_share(step: &mut Step, period: Period, share: AllowanceUse) {
    let allowance = &mut step.session.limits.allowance;
    let known = if period == Period::Week { &mut allowance.week } else { &mut allowance.short };
    if known.is_none_or(|known| AllowanceUse { seen_at: share.seen_at, ..known } != share) {
        *known = Some(share);
    }
}

pub(crate) fn wait_out_limit(step: &mut Step) {
    // It is from before the clock was set back, and would pass for news once the clock had caught up.
    step.session.limits.served_at.take_if(|at| *at > step.now);
    let Some(is_released) = step.session.limits.limit.as_ref().map(|limit| limit.released_at.is_some())
    else {
        return;
    };
    if is_released {
        // The screen may have been out of date at the release.
        let has_yet_to_try = step.session.next_message().is_some()
            && step.session.in_flight().is_none()
            && !step.session.turn_is_open();
        if has_yet_to_try && step.session.guard_against(Remedy::Restart, step.policy).is_none() {
            leave_limit_menu(step);
        }
        return;
    }
    adopt_newer_refusal(step);
    let Some(mut limit) = step.session.limits.limit.clone() else { return };
    // An agent's own timer is as late as ours after the host has slept.
    let agent_continues = step.session.run.limits.continues_by_itself && !step.session.run.is_over();
    limit.retry_at = limit.earliest_retry(step.policy, agent_continues.then_some(step.host.watching_since));
    let (is_due, has_message) = (step.reached(limit.retry_at), step.session.next_message().is_some());
    limit.is_dormant = is_due && !has_message;
    let has_menu = step.session.run.limits.shows_limit_menu && step.session.run.phase == Phase::Live;
    let still_matters = !limit.is_dormant || has_menu || step.session.own_prompt().is_some();
    step.session.limits.limit = still_matters.then(|| limit.clone());
    if !is_due || !has_message {
        return;
    }
    if shows_limit_menu(step) {
        match step.session.guard_against(Remedy::Restart, step.policy) {
            None => leave_limit_menu(step),
            Some(reason) if step.session.status.state == State::Limited => {
                step.log(Event::Skipped { act: Act::Restart, reason });
            }
            Some(_) => {}
        }
    }
    if step.session.awaits_release()
        && (is_next_for_its_account(step, &limit) || broken(Mutation::ReleaseAllAtOnce))
    {
        step.session.limits.limit = Some(Limit { released_at: Some(step.now), ..limit });
        step.log(Event::Released);
    }
}

/// By a screen that is up to date.
fn shows_limit_menu(step: &Step) -> bool {
    let run = &step.session.run;
    run.limits.shows_limit_menu && run.prompt_box() == PromptBox::Covered && run.phase == Phase::Live
}

/// No key is ever pressed in that menu, which may offer a paid upgrade. A new process comes up without it.
fn leave_limit_menu(step: &mut Step) {
    if shows_limit_menu(step) && !step.session.run.has_background_work() && !step.session.run.is_suspended() {
        lifecycle::set_goal(
            step,
            Goal::Sleep,
            Reason::UsageLimit,
            "it was ended to close its limit menu with nothing chosen",
        );
    }
}

/// Another session has tried since this one's limit should have ended, so this one need not.
fn adopt_newer_refusal(step: &mut Step) {
    let peers = step.peers_on_account();
    let Some(ours) = &mut step.session.limits.limit else { return };
    let speaks_for_us = |theirs: &&Limit| {
        theirs.cause.reason != Reason::ModelLimit
            && theirs.refusals > 0
            && theirs.hit_at > ours.hit_at
            && ours.until.is_none_or(|until| until <= theirs.hit_at)
    };
    let limits = peers.iter().filter_map(|peer| peer.limit.as_ref());
    if let Some(newest) = limits.filter(speaks_for_us).max_by_key(|theirs| theirs.hit_at) {
        *ours = Limit { released_at: None, ..newest.clone() };
    }
}

fn is_next_for_its_account(step: &mut Step, ours: &Limit) -> bool {
    let (peers, rank) = (step.peers_on_account(), step.session.rank());
    // A time in the future is from before the clock was set back.
    let since_the_limit = ours.until.unwrap_or(ours.hit_at)..=step.now;
    let is_open = peers.iter().any(|peer| peer.served_at.is_some_and(|at| since_the_limit.contains(&at)));
    let mut goes_first = |peer: &PeerSummary| match peer.limit.as_ref() {
        None => false,
        Some(Limit { released_at: None, retry_at, .. }) => {
            peer.awaits_release && peer.rank < rank && *retry_at <= step.now
        }
        // The first to try is waited for until it is answered. Later ones only get a head start.
        Some(Limit { released_at: Some(at), .. }) => {
            let is_probing = !is_open && peer.pace != Pace::AtRest;
            !step.elapsed(
                *at,
                step.policy.tick.max(if is_probing { step.policy.wedge_after } else { Duration::ZERO }),
            )
        }
    };
    !peers.into_iter().any(&mut goes_first)
}

pub(crate) fn is_in_reserve(step: &mut Step) -> bool {
    if step.policy.reserve == 0 {
        return false;
    }
    let others = step.peers_on_account().into_iter().map(|peer| peer.allowance.week);
    AllowanceUse::current(others.chain([step.session.limits.allowance.week]), step.now).is_some_and(|week| {
        week.used_percent.saturating_add(step.policy.reserve) >= 100 && !step.reached(week.resets_at)
    })
}

/// For a person who knows better than the provider's last word.
pub(crate) fn release_early(step: &mut Step) {
    if let Some(limit) = step.session.limits.limit.as_mut().filter(|limit| limit.released_at.is_none()) {
        limit.released_at = Some(step.now);
        step.log(Event::Released);
        leave_limit_menu(step);
    }
}
