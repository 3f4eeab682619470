//! What a session may be left as, long after the last fault.

use dogwatch_core::*;

use crate::agent::Doing;
use crate::night::{Night, Seat};
use crate::receipts::Mishap;

impl Night {
    pub fn is_settled(&self, at: usize) -> bool {
        let seat = &self.seats[at];
        let (Seat { session, agent, tally, .. }, status) = (seat, &seat.session.status);
        let is_idle = agent.as_ref().is_some_and(|agent| agent.doing == Doing::Idle);
        let is_gone = agent.is_none() && session.is_settled();
        let shows_menu = agent.as_ref().is_some_and(|agent| agent.shows_limit_menu);
        if seat.is_forgotten || session.removal().is_some() {
            return seat.is_forgotten;
        }
        self.daemon.is_some()
            && match (status.state, status.reason) {
                (State::Idle, _) => is_idle && (!seat.is_owed_work() || self.is_truly_held(at)),
                (State::Asleep, _) => is_gone && (!seat.is_owed_work() || self.is_truly_held(at)),
                (State::Stopped, _) => is_gone && tally.is_stopped,
                // Its reason was held up to the truth when dogwatch gave up.
                (State::Failed, Some(_)) => is_gone,
                (State::Dead, _) => is_gone && self.is_true_guard(seat, seat.resume_guard()),
                (State::Wedged, _) => {
                    let guard = session.run.wedge().and_then(|wedge| wedge.guard);
                    agent.as_ref().is_some_and(|agent| agent.is_sick()) && self.is_true_guard(seat, guard)
                }
                (State::NeedsInput, Some(Reason::Login | Reason::Billing)) => {
                    seat.awaits_repair() == status.reason
                }
                (State::NeedsInput, Some(Reason::Budget)) => self.is_over_cap(at),
                (State::NeedsInput, Some(Reason::Permission)) => {
                    let shown = session.pending_request().map(|request| request.ask.key.clone());
                    self.bars_denial(at)
                        && shown.is_some()
                        && shown == agent.as_ref().and_then(|agent| agent.request_key())
                }
                (State::NeedsInput, Some(Reason::Dialog)) if !shows_menu => {
                    agent.as_ref().is_some_and(|agent| agent.doing == Doing::Dialog)
                }
                (State::NeedsInput, Some(Reason::Dialog)) => {
                    let may_restart =
                        self.policy.resume == Switch::On && !self.policy.exclude.contains(&session.spec.cwd);
                    let is_left = tally.is_auto_off || !may_restart || session.next_message().is_none();
                    is_left || seat.has_draft() || seat.transcript.ends_with_rivals_turn
                }
                (State::Detecting, Some(Reason::OpenElsewhere)) => {
                    is_idle && status.overdue && seat.receipts.has_had(Mishap::Rival)
                }
                _ => false,
            }
    }

    /// Whether the world has a reason for which an agent at rest doesn't get the work that it is owed.
    fn is_truly_held(&self, at: usize) -> bool {
        let seat = &self.seats[at];
        let is_barred = self.bars_prompt(at) || seat.awaits_repair().is_some() || self.is_over_cap(at);
        // With a person's turn in between, text in the box may be a prompt that was taken and handed back.
        let has_doubtful_text = seat.agent.as_ref().is_some_and(|agent| agent.held_back.is_some())
            && seat.receipts.ends_unconfirmed()
            && seat.receipts.has_had(Mishap::Overtaken);
        seat.has_draft()
            || has_doubtful_text
            || (seat.tally.is_auto_off && !seat.receipts.has_undelivered_message())
            || (is_barred && !seat.receipts.has_open_message())
    }

    fn is_true_guard(&self, seat: &Seat, guard: Option<Guard>) -> bool {
        let (switches, cwd) = ([self.policy.resume, self.policy.prompt], &seat.session.spec.cwd);
        match guard {
            Some(Guard::AutoOff) => seat.tally.is_auto_off || switches.contains(&Switch::Off),
            Some(Guard::DryRun) => switches.contains(&Switch::DryRun),
            Some(Guard::ExcludedDirectory) => self.policy.exclude.contains(cwd),
            Some(Guard::OpenElsewhere) => seat.receipts.has_had(Mishap::Rival),
            Some(Guard::Superseded) => self.seats.iter().any(|other| {
                other.session.spec.cwd == *cwd && other.tally.created_at > seat.tally.created_at
            }),
            Some(Guard::OutsideWindow) => {
                self.clock.wall() > seat.tally.known_alive_at + self.policy.window || self.clock.was_set_back
            }
            Some(Guard::Draft) => seat.has_draft(),
            _ => false,
        }
    }
}

impl Seat {
    fn resume_guard(&self) -> Option<Guard> {
        match self.session.run.phase {
            Phase::Over(EndedRun { stage: Stage::Waiting { guard }, .. }) => guard,
            _ => None,
        }
    }

    /// What the provider last refused it for, if only a person can put that right.
    pub fn awaits_repair(&self) -> Option<Reason> {
        match self.transcript.ending()? {
            TurnEnd::Failed { fault: Fault::Login, .. } => Some(Reason::Login),
            TurnEnd::Failed { fault: Fault::Billing, .. } => Some(Reason::Billing),
            _ => None,
        }
    }

    fn has_draft(&self) -> bool {
        self.agent.as_ref().is_some_and(|agent| agent.prompt_box == PromptBox::Draft)
    }
}
