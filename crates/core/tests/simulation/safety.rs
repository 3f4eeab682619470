//! Holding each decision up to the truth.

use dogwatch_core::*;

use crate::agent::Doing;
use crate::coverage;
use crate::night::Night;
use crate::receipts::{Mishap, is_theirs};

impl Night {
    pub fn audit(&mut self, at: usize, inputs: &[Input], decision: &Decision) {
        inputs.iter().for_each(|input| self.tally_input(at, input));
        self.check_handoff_begun(at, inputs, &decision.session);
        let mut handoff = None;
        for (_, event) in &decision.events {
            if let Event::Handoff { cause, .. } = event {
                handoff = Some(cause.is_some());
            }
            self.tell(at, format_args!("{event}"));
            coverage::note(&mut self.coverage, event);
            self.check_verdict(at, event);
            self.check_budgets(at, event, inputs);
            self.check_giving_up(at, event);
            if let (Event::Request { .. }, Some(request)) = (event, decision.session.run.request()) {
                self.read_request(at, request);
            }
            if let Event::Denied { detail: key, .. } = event {
                self.check_denial(at, key, &decision.session);
            }
        }
        if decision.messages.iter().any(|message| message.status == MessageStatus::Unconfirmed) {
            self.note_mishap(at, Mishap::Unconfirmed);
        }
        if handoff.is_some() {
            self.note_mishap(at, Mishap::HandedOff);
        }
        decision.messages.iter().for_each(|message| self.check_ledger(at, message));
        if let Some(is_fallback) = handoff {
            self.change_agent(at, is_fallback, decision);
        }
        self.check_unfinished(at, &decision.session);

        let (seat, after) = (&self.seats[at], &decision.session);
        let (lives, has_rival) = (seat.agent.is_some(), seat.rival.is_some());
        let launches = after.run.number != seat.session.run.number;
        self.check(at, !(lives && after.run.is_over()), "no live agent is called dead");
        self.check(at, !(launches && (lives || has_rival)), "no conversation has two processes");
        let has_program = self.clock.awake >= self.seats[at].afflictions.lacks_program_until;
        self.check(
            at,
            !launches || has_program || handoff.is_some(),
            "no attempt is spent on a program that is away",
        );
        self.check(at, decision.wake_at.is_none_or(|time| time > self.clock.wall()), "no timer spins");
    }

    pub fn audit_commit(&mut self, at: usize, events: &[(RunNumber, Event)], messages: &[Message]) {
        self.note_call(at);
        for (_, event) in events {
            if let Event::Message { id, status: MessageStatus::Failed | MessageStatus::Unconfirmed, .. } =
                event
                && let Some(message) = messages.iter().find(|it| it.id == *id && is_theirs(it))
                && matches!(message.status, MessageStatus::Failed | MessageStatus::Unconfirmed)
            {
                self.check_person_hears_of(at, message);
            }
        }
    }

    fn check_verdict(&mut self, at: usize, event: &Event) {
        let Some(agent) = &self.seats[at].agent else { return };
        let (is_sick, is_idle) = (agent.is_sick(), agent.doing == Doing::Idle);
        let has_draft = self.shows_draft(at, agent);
        match event {
            Event::State { state: State::Wedged, .. } => {
                self.check(at, is_sick, "no healthy agent is called wedged")
            }
            Event::Stalled { .. } => {
                let is_being_ended = self.seats[at].session.run.phase != Phase::Live;
                self.check(at, !agent.gets_on() || is_being_ended, "no agent that gets on is called stalled")
            }
            Event::Healing { .. } => {
                self.check(at, is_sick, "no healthy agent is healed");
                self.check(at, !has_draft, "a person's draft is left alone");
            }
            Event::Ending { reason: Reason::NoCheckIn, .. } => {
                self.check(at, is_sick, "a slow start is waited for")
            }
            Event::Ending { reason: Reason::HolderGone, .. } => {
                let is_quiet = self.clock.awake >= self.seats[at].tally.saved_at + self.policy.wedge_after;
                let gets_on = match agent.doing {
                    Doing::Tool { .. } => true,
                    Doing::Requesting | Doing::Streaming { .. } | Doing::Retrying => !is_quiet,
                    _ => false,
                };
                self.check(
                    at,
                    is_sick || agent.is_paused || !gets_on,
                    "an agent without a holder is left to get on",
                );
            }
            Event::Ending { reason: Reason::Unused, .. } => {
                self.check(at, is_idle, "no agent is ended while it gets on");
                self.check(at, !has_draft, "a person's draft is left alone");
            }
            _ => {}
        }
    }
}
