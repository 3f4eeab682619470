//! Healing a wedge: interrupt and continue, then restart and resume, then give up.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::step::Step;
use crate::time::after;
use crate::wedge::WEDGES;
use crate::words::words;
use crate::{
    Act, Action, Cause, Effect, Event, Guard, Message, MessageStatus, PromptBox, Reading, Reason, Session,
    Turn, TurnEnd, Wedge, wording,
};

pub(crate) const INTERRUPT_TIMEOUT: Duration = Duration::from_secs(10);

words! {
    Remedy {
        Interrupt = "interrupt",
        Restart = "restart",
        GiveUp = "give_up",
    }
}

/// The last remedy, until the session has shown that it worked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Escalation {
    pub remedy: Remedy,
    pub at: Timestamp,
}

impl Remedy {
    pub(crate) fn act(self) -> Act {
        if self == Self::Interrupt { Act::Interrupt } else { Act::Restart }
    }
}

impl Session {
    pub(crate) fn next_remedy(&self) -> Remedy {
        // An interrupt could hand a person's prompt back into the box, where it isn't ours to touch.
        let would_strand_prompt = self.run.has_bare_prompt && !self.run.is_driven_by_protocol();
        match self.escalation.map(|escalation| escalation.remedy) {
            None if !self.run.frozen && !would_strand_prompt => Remedy::Interrupt,
            None | Some(Remedy::Interrupt) => Remedy::Restart,
            Some(Remedy::Restart | Remedy::GiveUp) => Remedy::GiveUp,
        }
    }

    /// The open interrupt is ours, so the turn that it ends is to be taken up again.
    pub(crate) fn is_being_unwedged(&self) -> bool {
        self.run.wedge.as_ref().is_some_and(|wedge| wedge.interrupted_at.is_some())
    }

    pub(crate) fn incurable_wedge(&self, ended: &Cause) -> Option<Cause> {
        let gave_up = self.escalation.is_some_and(|escalation| escalation.remedy == Remedy::GiveUp);
        (gave_up && WEDGES.contains(&ended.reason))
            .then(|| Cause::new(ended.reason, format!("{}, even after a restart", ended.detail)))
    }
}

impl Step<'_> {
    pub(crate) fn heal(&mut self) {
        let Some(wedge) = self.session.run.wedge.clone().filter(|_| self.can_write()) else { return };
        if let Some(at) = wedge.interrupted_at
            && (self.session.run.evidence.reading == Reading::Idle || !self.waited(at, INTERRUPT_TIMEOUT))
        {
            return;
        }
        let remedy = self.session.next_remedy();
        let guard = self.guard_against(remedy);
        // A wedge that was left alone may have ended since the last look.
        if guard.is_none() && wedge.guard.is_some() && !self.has_probed {
            return self.act(Effect::Probe);
        }
        if let Some(reason) = guard.filter(|_| guard != wedge.guard) {
            self.log(Event::Skipped { act: remedy.act(), reason });
        }
        let interrupts = guard.is_none() && remedy == Remedy::Interrupt;
        let interrupted_at = if interrupts { Some(self.now) } else { wedge.interrupted_at };
        self.session.run.wedge = Some(Wedge { guard, interrupted_at, cause: wedge.cause.clone() });
        if guard.is_some() {
            return;
        }
        self.judge();
        self.session.escalation = Some(Escalation { remedy, at: self.now });
        self.log(Event::Healing { remedy });
        if interrupts { self.start_interrupt() } else { self.end_run(wedge.cause) }
    }

    /// Asked before a restart too, since ending an agent that won't be resumed would heal nothing.
    pub(crate) fn guard_against(&self, remedy: Remedy) -> Option<Guard> {
        let (session, policy) = (&self.session, self.policy);
        let run = &session.run;
        let had_draft = run.wedge.as_ref().is_some_and(|wedge| wedge.guard == Some(Guard::Draft));
        let restarts = remedy != Remedy::Interrupt;
        let own = Guard::first([
            (Guard::NotAdopted, session.is_only_watched()),
            (Guard::ManagedElsewhere, restarts && run.is_shared()),
            (Guard::AutoOff, !session.auto),
            (
                Guard::Draft,
                run.prompt_box == PromptBox::Draft || (run.prompt_box == PromptBox::Unseen && had_draft),
            ),
            (Guard::ExcludedDirectory, restarts && policy.excludes(&session.spec.cwd)),
        ]);
        own.or(if restarts { session.resume_switch(policy) } else { policy.prompt }.guard())
    }

    /// The agent has obeyed our interrupt, and has `withdrawn` the prompt or else kept it.
    pub(crate) fn follow_up_interrupt(&mut self, withdrawn: bool) {
        let run = &mut self.session.run;
        let for_cap = std::mem::take(&mut run.cap_state.cuts_turn).then_some(Reason::Budget);
        let wedge = run.wedge.take_if(|wedge| wedge.interrupted_at.is_some());
        let Some(reason) = wedge.map(|wedge| wedge.cause.reason).or(for_cap) else { return };
        if self.session.turn != Turn::Over(TurnEnd::Interrupted) {
            return;
        }
        match self.session.in_flight().map(|newest| newest.number).filter(|_| withdrawn) {
            Some(number) => {
                let is_it = |message: &Message| message.number == number;
                let why = "the interrupt withdrew it from the conversation, so it goes out again";
                self.move_messages(is_it, MessageStatus::Queued, Some(why));
                for message in self.session.messages.iter_mut().filter(|message| is_it(message)) {
                    (message.delivery, message.withdrawn) = (None, true);
                }
                self.carry_messages_over();
            }
            None => self.continue_turn(wording::after_interrupt(reason)),
        }
    }

    /// The agent is at work again, which our interrupt was never meant to stop.
    pub(crate) fn call_off_interrupt(&mut self) {
        if self.session.is_being_unwedged() {
            let run = &mut self.session.run;
            (run.wedge, run.interrupted) = (None, false);
            run.control.take_if(|control| control.action == Action::Interrupt);
        }
    }

    /// The prompt has left the conversation and isn't in the box, so there is nothing to continue.
    pub(crate) fn lose_track_of_prompt(&mut self) {
        if self.session.is_being_unwedged() {
            self.session.run.wedge = None;
            let why = "its turn was wedged, and the interrupt took its prompt back";
            self.move_messages(Message::is_in_turn, MessageStatus::Failed, Some(why));
            self.leave_unfinished(why.to_owned());
        }
    }

    /// Progress this long after a remedy shows that it worked, however long the turn goes on.
    pub(crate) fn forgive_old_wedge(&mut self) {
        let (now, stable_after) = (self.now, self.policy.stable_after);
        let is_healing = self.session.run.wedge.is_some();
        let has_spoken = self.session.run.has_been_served;
        self.session
            .escalation
            .take_if(|escalation| !is_healing && has_spoken && now >= after(escalation.at, stable_after));
    }
}
