//! Denying a permission or a question that nobody has answered for `watch.deny_after`. Nothing here allows anything.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::prompts::{continue_turn, enqueue_continuation};
use super::wording;
use crate::model::{
    Act, Answer, Event, Guard, Mutation, Need, Policy, Reason, RequestId, TurnEnd, after, broken,
};
use crate::session::delivery::Request;
use crate::session::{Session, Step, delivery};

/// Nothing tells when a person leaves a client.
const BETWEEN_LOOKS: Duration = Duration::from_secs(10);
const LONGEST_DETAIL: usize = 500;

/// A request that waits with nobody attached, while `watch.deny_after` is set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DenialTimer {
    request: RequestId,
    since: Timestamp,
    /// Why the request won't be denied.
    guard: Option<Guard>,
    is_skip_logged: bool,
}

impl Session {
    /// When dogwatch will deny the pending request by itself. `None` if the request waits for a person.
    pub fn denial_due_at(&self, policy: &Policy) -> Option<Timestamp> {
        let timer = self.current_denial_timer().filter(|timer| timer.guard.is_none())?;
        Some(after(timer.since, policy.deny_after?))
    }

    /// The same without the time, by the policy of its last step.
    pub fn is_due_a_denial(&self) -> bool {
        self.current_denial_timer().is_some_and(|timer| timer.guard.is_none())
    }

    /// Why a request that `watch.deny_after` applies to is left to a person.
    pub(crate) fn denial_guard(&self) -> Option<Guard> {
        self.current_denial_timer()?.guard
    }

    fn current_denial_timer(&self) -> Option<&DenialTimer> {
        let pending = self.pending_request()?;
        self.run.work.denial_timer.as_ref().filter(|timer| timer.request == pending.id)
    }

    /// A dialog is left alone, since to refuse one can end the agent.
    fn deniable_request(&self) -> Option<&Request> {
        let is_in_reach = self.can_write() && !self.is_only_watched() && !self.run.is_suspended();
        let request = self.pending_request().filter(|_| self.status.reason != Some(Reason::Budget))?;
        let is_deniable = matches!(request.ask.need, Need::Permission | Need::Question);
        (is_in_reach && is_deniable && request.ask.answerable).then_some(request)
    }
}

pub(crate) fn deny_unanswered_request(step: &mut Step) {
    let earlier = step.session.run.work.denial_timer.take();
    let Some((span, request)) = step.policy.deny_after.zip(step.session.deniable_request().cloned()) else {
        return;
    };
    if step.session.run.has_client() {
        step.elapsed(step.now, BETWEEN_LOOKS.min(span));
    }
    if step.session.run.is_attended() && !broken(Mutation::DenyWhileAttached) {
        return;
    }
    let earlier = earlier.filter(|timer| timer.request == request.id);
    // Nobody could answer while the host slept or no daemon ran.
    let since = earlier.as_ref().map_or(step.now, |timer| step.watched_from(timer.since));
    let (guard, is_due) = (guard(step), step.waited(since, span));
    if is_due && guard.is_none() && step.session.run.control().is_none() {
        return deny(step, request);
    }
    let was_logged = earlier.is_some_and(|timer| timer.is_skip_logged && timer.guard == guard);
    if let Some(reason) = guard.filter(|_| is_due && !was_logged) {
        step.log(Event::Skipped { act: Act::Deny, reason });
    }
    step.session.run.work.denial_timer =
        Some(DenialTimer { request: request.id, since, guard, is_skip_logged: is_due && guard.is_some() });
}

/// An agent that can't be prompted couldn't always be told why it was denied, so that switch holds for both.
fn guard(step: &Step) -> Option<Guard> {
    let own = Guard::first([
        (Guard::AutoOff, !step.session.auto() && !broken(Mutation::DenyWithAutoOff)),
        (Guard::DenialCap, step.session.work.denials >= step.policy.max_denials),
    ]);
    own.or(step.policy.prompt.guard())
}

fn deny(step: &mut Step, request: Request) {
    let ask = &request.ask;
    let detail = ask.redacted_detail.as_ref().unwrap_or(&ask.detail);
    let detail = match detail.split_at(detail.floor_char_boundary(LONGEST_DETAIL)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}…"),
    };
    let (need, tool, rule) = (ask.need, ask.tool.clone(), ask.rule.clone());
    step.log(Event::Denied { request: request.id.clone(), need, tool, detail, rule });
    step.session.work.denials += 1;
    step.session.run.work.has_unexplained_denial |= !ask.takes_reason;
    let answer = if ask.takes_reason { Answer::DenyBecause(wording::denial()) } else { Answer::Deny };
    delivery::send_answer(step, request, answer);
}

/// Where a denial carries no words, a prompt brings them once the turn is over. `is_unasked` is for a turn that was
/// interrupted, and not through dogwatch, which is how some agents take a denial.
pub(crate) fn explain_denial(step: &mut Step, end: &TurnEnd, is_unasked: bool) {
    let is_owed = std::mem::take(&mut step.session.run.work.has_unexplained_denial);
    if !is_owed || step.session.own_prompt().is_some() {
        return;
    }
    match end {
        TurnEnd::Completed if !step.session.is_parked() => enqueue_continuation(step, wording::denial()),
        TurnEnd::Interrupted if is_unasked && !step.session.run.is_attended() => {
            // These prompts have the budget of the denials.
            step.session.work.refill_continues();
            continue_turn(step, wording::denial());
        }
        TurnEnd::Completed | TurnEnd::Interrupted | TurnEnd::Failed { .. } => {}
    }
}
