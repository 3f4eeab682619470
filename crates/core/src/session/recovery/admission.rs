//! Which dead sessions may be resumed unasked, and in what order.

use std::cmp::Reverse;
use std::time::Duration;

use jiff::Timestamp;

use crate::model::{
    Act, CLOCK_SLACK, Cause, EndedRun, Event, Goal, Guard, Mutation, Origin, Phase, Policy, Reason, Stage,
    Switch, after, broken, is_within,
};
use crate::session::{Host, PeerSummary, Rank, Session, Step, lifecycle};

impl PeerSummary {
    /// Cut turns first.
    pub(crate) fn place(&self) -> (Reverse<bool>, &Rank) {
        (Reverse(self.has_cut_turn), &self.rank)
    }
}

impl Session {
    /// Every guard but the pace, for a session of this host.
    pub(crate) fn resume_guard(
        &self,
        ended: &EndedRun,
        policy: &Policy,
        host: &Host,
        now: Timestamp,
    ) -> Option<Guard> {
        // Waiting for a limit's end, a pause or a turn uses up none of the window.
        let died_at = ended.last_alive.unwrap_or(ended.at);
        let idle_from = self.limit().map_or(died_at, |limit| died_at.max(limit.retry_at));
        let succeeds = |peer: &PeerSummary| self.yields_to(peer, ended, now);
        let switch = self.resume_switch(policy);
        Guard::first([
            (Guard::OpenElsewhere, ended.taken_over),
            (Guard::ManagedElsewhere, self.is_managed_elsewhere()),
            (Guard::AutoOff, (!self.auto() && !broken(Mutation::ResumeWithAutoOff)) || switch == Switch::Off),
            (Guard::ExcludedDirectory, policy.excludes(&self.spec.cwd)),
            (Guard::OutsideWindow, !ended.admitted && now > after(idle_from, policy.window)),
            (Guard::Superseded, ended.superseded || host.peers_of(&self.id).any(succeeds)),
            (Guard::SettingsUnknown, self.lacks_settings()),
            (Guard::RetryCap, self.recovery.attempts >= policy.max_attempts),
            (Guard::DryRun, switch == Switch::DryRun),
        ])
    }

    /// Whether `peer` may have been started to take its place.
    fn yields_to(&self, peer: &PeerSummary, ended: &EndedRun, now: Timestamp) -> bool {
        let created_at = peer.rank.created_at;
        // One that was created in the future is from before the clock was set back.
        let since = ended.at.max(self.created_at).max(ended.newest_peer.unwrap_or(ended.at));
        let came_since = since < created_at && created_at <= after(now, CLOCK_SLACK);
        // Nobody has said that a found session is meant to run beside another.
        let is_in_the_way = self.origin() == Origin::Found || came_since;
        // Lanes come and go in their team's directory, and a test run is no agent's successor.
        let is_like =
            self.lane.is_none() && peer.slot.is_none() && peer.is_plain == self.run.capabilities.is_plain;
        is_like && peer.is_live && peer.cwd == self.spec.cwd && is_in_the_way
    }

    /// A launch that fails points at the program, which may be half installed, so it is given longer.
    pub(crate) fn pause_before_resume(&self, ended: &EndedRun, policy: &Policy) -> Duration {
        const DOUBLINGS: u32 = 3;
        // After a failure in a pane, the next attempt is in a holder.
        let is_again = ended.cause.reason == Reason::LaunchFailed
            && self.recovery.attempts > 0
            && self.run.external.is_none();
        policy.pause_after(self.recovery.attempts.saturating_add(if is_again { DOUBLINGS } else { 0 }))
    }

    /// Those still being cleared count, or whichever was cleared first would go first.
    pub(crate) fn awaits_resume(&self) -> bool {
        let Phase::Over(ended) = &self.run.phase else { return false };
        let in_line = matches!(
            ended.stage,
            Stage::Clearing | Stage::Inspecting | Stage::Waiting { guard: Some(Guard::Deferred) }
        );
        in_line && self.goal() == Goal::Recover && self.auto() && self.status.reason != Some(Reason::Remote)
    }
}

/// True if an automatic resume is allowed and due. Otherwise the session is left waiting, or failed.
pub(super) fn pass_guards_or_wait(step: &mut Step, ended: &EndedRun, announced: Option<Guard>) -> bool {
    let mut guard = step.session.resume_guard(ended, step.policy, step.host, step.now);
    let is_replaced = guard == Some(Guard::Superseded) && is_replaced(step, ended);
    if let Phase::Over(ended) = &mut step.session.run.phase {
        ended.admitted = guard.is_none();
        ended.superseded |= is_replaced;
    }
    let pause = step.session.pause_before_resume(ended, step.policy);
    // A clock that was set back must not hold up the attempt that has no pause.
    let is_due = guard.is_none() && (pause.is_zero() || step.elapsed(ended.at, pause));
    if is_due && !has_its_turn(step) {
        guard = Some(Guard::Deferred);
    }
    if let Some(reason) = guard.filter(|_| guard != announced) {
        step.log(Event::Skipped { act: Act::Resume, reason });
    }
    if guard == Some(Guard::RetryCap) {
        let detail = format!(
            "{}, and all {} attempts to resume it are used up",
            ended.cause.detail, step.session.recovery.attempts
        );
        lifecycle::give_up(step, Cause::new(Reason::RetryCap, detail));
        return false;
    }
    lifecycle::enter_stage(step, Stage::Waiting { guard });
    is_due && guard.is_none()
}

/// For good, or it would spring to life on the day that its successor ends. A brief neighbour is none.
fn is_replaced(step: &mut Step, ended: &EndedRun) -> bool {
    let mut peers = step.peers();
    peers.retain(|peer| step.session.yields_to(peer, ended, step.now));
    step.session.origin() == Origin::Found
        || peers.iter().any(|peer| step.elapsed(peer.rank.created_at, step.policy.stable_after))
}

fn has_its_turn(step: &mut Step) -> bool {
    let ours = step.session.summary();
    let peers = step.peers();
    let ahead = peers.iter().filter(|peer| peer.awaits_resume && peer.place() < ours.place()).count();
    let resumes = peers.into_iter().chain([&ours]).flat_map(|summary| &summary.resumed_at);
    let in_this_tick = resumes.filter(|&&at| !step.elapsed(at, step.policy.tick)).count();
    ahead + in_this_tick < step.policy.per_tick as usize
}

pub(super) fn count_resume(step: &mut Step) {
    let (now, tick) = (step.now, step.policy.tick);
    step.session.recovery.resumed_at.retain(|&at| is_within(at, tick, now));
    step.session.recovery.resumed_at.push(now);
}
