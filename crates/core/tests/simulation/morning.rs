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
        self.daemon.is_some()
            && match (status.state, status.reason) {
                (State::Idle, _) => is_idle && seat.has_nothing_to_do(),
                (State::Asleep, _) => is_gone && seat.has_nothing_to_do(),
                (State::Stopped, _) => is_gone && tally.is_stopped,
                (State::Failed, Some(_)) => is_gone,
                (State::Dead, _) => is_gone && self.is_true_guard(seat, seat.resume_guard()),
                (State::Wedged, _) => {
                    let guard = session.run.wedge.as_ref().and_then(|wedge| wedge.guard);
                    agent.as_ref().is_some_and(|agent| agent.is_sick()) && self.is_true_guard(seat, guard)
                }
                (State::NeedsInput, Some(Reason::Login)) => seat.is_refused_login(),
                (State::NeedsInput, Some(Reason::Dialog)) => {
                    let may_restart =
                        self.policy.resume == Switch::On && !self.policy.exclude.contains(&session.spec.cwd);
                    let is_left = tally.is_auto_off || !may_restart || session.next_message().is_none();
                    shows_menu && (is_left || seat.transcript.ends_with_rivals_turn())
                }
                (State::Detecting, Some(Reason::OpenElsewhere)) => {
                    is_idle && status.overdue && seat.receipts.has_had(Mishap::Rival)
                }
                _ => false,
            }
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
            Some(Guard::OutsideWindow) => true,
            _ => false,
        }
    }
}

impl Seat {
    fn resume_guard(&self) -> Option<Guard> {
        match self.session.run.phase {
            Phase::Over(Aftermath { stage: Stage::Waiting { guard }, .. }) => guard,
            _ => None,
        }
    }

    fn is_refused_login(&self) -> bool {
        matches!(self.transcript.ending(), Some(TurnEnd::Failed { fault: Fault::Login, .. }))
    }

    fn has_nothing_to_do(&self) -> bool {
        let (session, tally) = (&self.session, &self.tally);
        let is_held = tally.is_auto_off && session.prompting.held == Some(Guard::AutoOff);
        let may_stay = |message: &Message| {
            !message.is_on_its_way() || (is_held && (message.sender.is_dogwatch() || message.carried_over))
        };
        let ledger = self.receipts.messages.values().map(|tracked| &tracked.message);
        let is_unconfirmed = ledger.clone().any(|message| message.status == MessageStatus::Unconfirmed);
        let is_owed_more = self.transcript.has_work_left()
            || (session.orders.until_done && !self.transcript.lines.is_empty());
        let has_reason = is_held
            || self.is_refused_login()
            || is_unconfirmed
            || tally.is_called_off
            || self.transcript.ends_with_rivals_turn()
            || session.task != Task::InProgress
            || session.prompting.unfinished.is_some();
        ledger.filter(|message| message.is_open()).all(may_stay) && (!is_owed_more || has_reason)
    }
}
