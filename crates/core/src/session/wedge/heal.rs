//! Healing a wedge: interrupt and continue, then restart and resume, then give up.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::detect::Wedge;
use crate::model::{
    Cause, Effect, Event, Guard, INTERRUPT_TIMEOUT, Message, MessageStatus, Mutation, Policy, PromptBox,
    Reading, Reason, Remedy, Turn, TurnEnd, WEDGES, after, broken,
};
use crate::session::work::wording;
use crate::session::{Session, Step, delivery, lifecycle, verdict, work};

/// The last remedy, until the session has shown that it worked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Escalation {
    pub remedy: Remedy,
    pub at: Timestamp,
}

impl Session {
    pub(crate) fn next_remedy(&self) -> Remedy {
        // An interrupt could hand a person's prompt back into the box, where it isn't ours to touch.
        let would_strand_prompt = self.run.has_bare_prompt() && !self.run.is_driven_by_protocol();
        match self.wedge.escalation.map(|escalation| escalation.remedy) {
            None if !self.run.is_frozen() && !would_strand_prompt => Remedy::Interrupt,
            None | Some(Remedy::Interrupt) => Remedy::Restart,
            Some(_) if broken(Mutation::RestartForEver) => Remedy::Restart,
            Some(Remedy::Restart | Remedy::GiveUp) => Remedy::GiveUp,
        }
    }

    /// The open interrupt is ours, so the turn that it ends is to be taken up again.
    pub(crate) fn is_being_unwedged(&self) -> bool {
        self.run.wedge.current.as_ref().is_some_and(|wedge| wedge.interrupted_at.is_some())
    }

    pub(crate) fn incurable_wedge(&self, ended: &Cause) -> Option<Cause> {
        let gave_up = self.wedge.escalation.is_some_and(|escalation| escalation.remedy == Remedy::GiveUp);
        (gave_up && WEDGES.contains(&ended.reason))
            .then(|| Cause::new(ended.reason, format!("{}, even after a restart", ended.detail)))
    }

    /// Asked before a restart too, since ending an agent that won't be resumed would heal nothing.
    pub(crate) fn guard_against(&self, remedy: Remedy, policy: &Policy) -> Option<Guard> {
        let session = self;
        let run = &session.run;
        let had_draft = run.wedge.current.as_ref().is_some_and(|wedge| wedge.guard == Some(Guard::Draft));
        let restarts = remedy != Remedy::Interrupt;
        let own = Guard::first([
            (Guard::NotAdopted, session.is_only_watched()),
            (Guard::ManagedElsewhere, restarts && run.is_shared()),
            (Guard::AutoOff, !session.auto() && !broken(Mutation::HealWithAutoOff)),
            (
                Guard::Draft,
                run.prompt_box() == PromptBox::Draft || (run.prompt_box() == PromptBox::Unseen && had_draft),
            ),
            (Guard::ExcludedDirectory, restarts && policy.excludes(&session.spec.cwd)),
        ]);
        own.or(if restarts { session.resume_switch(policy) } else { policy.prompt }.guard())
    }
}

pub(crate) fn heal(step: &mut Step) {
    let Some(wedge) = step.session.run.wedge.current.clone().filter(|_| step.session.can_write()) else {
        return;
    };
    if let Some(at) = wedge.interrupted_at
        && (step.session.run.evidence().reading == Reading::Idle || !step.waited(at, INTERRUPT_TIMEOUT))
    {
        return;
    }
    let remedy = step.session.next_remedy();
    let guard = step.session.guard_against(remedy, step.policy);
    // A wedge that was left alone may have ended since the last look.
    if guard.is_none() && wedge.guard.is_some() && !step.has_probed {
        return step.act(Effect::Probe);
    }
    if let Some(reason) = guard.filter(|_| guard != wedge.guard) {
        step.log(Event::Skipped { act: remedy.act(), reason });
    }
    let interrupts = guard.is_none() && remedy == Remedy::Interrupt;
    let interrupted_at = if interrupts { Some(step.now) } else { wedge.interrupted_at };
    step.session.run.wedge.current = Some(Wedge { guard, interrupted_at, cause: wedge.cause.clone() });
    if guard.is_some() {
        return;
    }
    verdict::judge(step);
    step.session.wedge.escalation = Some(Escalation { remedy, at: step.now });
    step.log(Event::Healing { remedy });
    if interrupts { delivery::start_interrupt(step) } else { lifecycle::end_run(step, wedge.cause) }
}

/// The agent has acted on our interrupt, and has `withdrawn` the prompt or else kept it.
pub(crate) fn follow_up_interrupt(step: &mut Step, withdrawn: bool) {
    let run = &mut step.session.run;
    let for_cap = run.limits.take_cap_interrupt().then_some(Reason::Budget);
    let wedge = run.wedge.current.take_if(|wedge| wedge.interrupted_at.is_some());
    let Some(reason) = wedge.map(|wedge| wedge.cause.reason).or(for_cap) else { return };
    if *step.session.turn() != Turn::Over(TurnEnd::Interrupted) {
        return;
    }
    match step.session.in_flight().map(|newest| newest.number).filter(|_| withdrawn) {
        Some(_) if delivery::fail_withdrawn_command(step) => {}
        Some(number) => {
            delivery::queue_again(step, number);
            delivery::carry_messages_over(step);
        }
        None => work::continue_turn(step, wording::after_interrupt(reason)),
    }
}

/// The agent is at work again, which our interrupt was never meant to stop.
pub(crate) fn call_off_interrupt(step: &mut Step) {
    if step.session.is_being_unwedged() {
        let run = &mut step.session.run;
        run.wedge.current = None;
        run.delivery.cancel_interrupt();
    }
}

/// The prompt has left the conversation and isn't in the box, so there is nothing to continue.
pub(crate) fn lose_track_of_prompt(step: &mut Step) {
    if step.session.is_being_unwedged() {
        step.session.run.wedge.current = None;
        let why = "its turn was wedged, and the interrupt took its prompt back";
        delivery::move_messages(step, Message::is_in_turn, MessageStatus::Failed, Some(why));
        work::leave_unfinished(step, why.to_owned());
    }
}

/// Progress this long after a remedy shows that it worked, however long the turn goes on.
pub(super) fn end_escalation_if_stable(step: &mut Step) {
    let (now, stable_after) = (step.now, step.policy.stable_after);
    let is_healing = step.session.run.wedge.current.is_some();
    let has_spoken = step.session.run.has_been_served();
    step.session
        .wedge
        .escalation
        .take_if(|escalation| !is_healing && has_spoken && now >= after(escalation.at, stable_after));
}
