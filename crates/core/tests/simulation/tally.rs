//! The simulation's own account of what a session has spent, and of what the person has asked for.

use std::collections::BTreeSet;
use std::time::Duration;

use dogwatch_core::*;
use jiff::Timestamp;

use crate::night::Night;
use crate::receipts::Mishap;

#[derive(Default)]
pub struct Tally {
    pub is_stopped: bool,
    pub is_auto_off: bool,
    /// A person has had the last word on the newest turn, by an interrupt, a stop, a sleep or a mark.
    pub is_called_off: bool,
    pub ready_at: Option<Timestamp>,
    pub died_at: Option<Timestamp>,
    /// To try the provider for its account, which has not answered it yet.
    pub released_at: Option<Duration>,
    pub saved_at: Duration,
    /// It died after its last words and before it went idle, as it would in a hook or a subagent.
    pub died_at_work: bool,
    pub healed_at: Timestamp,
    pub is_parked: bool,
    pub has_asked_for_run: bool,
    pub run_is_automatic: bool,
    pub is_outside_window: bool,
    /// Someone else was seen in the conversation after the run had ended.
    pub is_taken_over: bool,
    pub found_dead_at: Duration,
    pub created_at: Duration,
    pub resumed_at: Vec<Duration>,
    pub attempts: u32,
    pub continues: u32,
    pub nudges: BTreeSet<MessageId>,
    /// Since the provider last served it.
    pub remedies: u32,
    pub limited_at: Option<Duration>,
    pub resets_at: Option<Timestamp>,
    pub in_reserve_until: Option<Timestamp>,
}

impl Tally {
    /// Ticks and resets go by the wall clock, so what it has once passed stays passed.
    pub fn note_shift(&mut self, before: Timestamp, now: Timestamp) {
        self.resumed_at.clear();
        self.released_at = None;
        self.resets_at.take_if(|time| *time <= before);
        self.ready_at = self.ready_at.map(|time| time.min(now));
    }
}

impl Night {
    pub fn tally_input(&mut self, at: usize, input: &Input) {
        match input {
            Input::Created => self.seats[at].tally.created_at = self.clock.awake,
            Input::Observed(Observation { fact: Fact::Inspected(Ok(_)), .. }) => {
                let seat = &mut self.seats[at];
                seat.tally.is_taken_over |= seat.rival.is_some();
            }
            Input::Command(command) => {
                self.tell(at, format_args!("PERSON {command:?}"));
                self.tally_command(at, command);
            }
            Input::Observed(Observation { fact: Fact::Allowance { resets_at, .. }, .. }) => {
                self.seats[at].tally.in_reserve_until = Some(*resets_at).filter(|_| self.policy.reserve > 0);
            }
            _ => {}
        }
    }

    pub fn tally_command(&mut self, at: usize, command: &Command) {
        let seat = &self.seats[at];
        let (has_work_left, is_asleep) = (seat.transcript.has_work_left(), seat.session.goal == Goal::Sleep);
        let was_stuck = seat.session.prompting.unfinished.is_some() || seat.session.run.obstacle.is_some();
        let tally = &mut self.seats[at].tally;
        match command {
            Command::Stop => (tally.is_stopped, tally.is_called_off) = (true, has_work_left),
            Command::Interrupt | Command::Sleep => tally.is_called_off = true,
            Command::Resume | Command::Restart => {
                (tally.is_stopped, tally.has_asked_for_run, tally.resets_at) = (false, true, None);
                tally.released_at = None;
                if was_stuck {
                    (tally.continues, tally.nudges) = (0, BTreeSet::new());
                }
            }
            Command::Auto(on) => tally.is_auto_off = !on,
            Command::Mark { task, .. } => {
                (tally.is_parked, tally.is_called_off) =
                    (*task != Task::InProgress, has_work_left || is_asleep)
            }
            _ => {}
        }
        if matches!(command, Command::Stop | Command::Interrupt | Command::Unsend(_)) {
            self.note_mishap(at, Mishap::CalledOff);
        }
    }

    pub fn tally_line(&mut self, at: usize, line: &Saved) {
        let seat = &mut self.seats[at];
        let tally = &mut seat.tally;
        if self.clock.wall() >= tally.healed_at + self.policy.stable_after
            && matches!(line, Saved::Receipt(_))
        {
            // A turn that begins this much later is a new case.
            tally.remedies = 0;
        }
        (tally.saved_at, tally.died_at_work) = (self.clock.awake, false);
        match line {
            Saved::Receipt(id) => match seat.receipts.messages[id].message.sender {
                Sender::Person | Sender::Session(_) | Sender::Team(_) | Sender::Forge => {
                    tally.is_parked = false
                }
                Sender::Nudge => drop(tally.nudges.insert(id.clone())),
                Sender::Continuation | Sender::Reorientation => {
                    tally.continues += u32::from(tally.limited_at.is_none())
                }
            },
            Saved::Prompt => tally.is_parked = false,
            Saved::Reply(_) | Saved::Step { in_tool: true } => {
                (tally.limited_at, tally.resets_at) = (None, None);
                self.accounts[seat.account].served_at = Some(self.clock.awake);
            }
            Saved::End(TurnEnd::Completed) => (tally.continues, tally.is_called_off) = (0, false),
            Saved::End(end) => {
                if let TurnEnd::Failed { fault, until, .. } = end {
                    let is_limit = matches!(fault, Fault::UsageLimit | Fault::Throttle);
                    (tally.limited_at, tally.resets_at) = (is_limit.then_some(self.clock.awake), *until);
                    tally.released_at = None;
                }
                self.note_mishap(at, Mishap::CutShort);
            }
            _ => {}
        }
    }

    pub fn tally_end(&mut self, at: usize, daemon_was_away: bool) {
        let (now, seat) = (self.clock.wall(), &mut self.seats[at]);
        let (tally, policy) = (&mut seat.tally, &self.policy);
        let died_at = tally.died_at.take().unwrap_or(now);
        if tally.ready_at.take().is_some_and(|ready| now.max(died_at) >= ready + policy.stable_after) {
            tally.attempts = 0;
        }
        let last_sign = died_at.max(self.last_up.max(seat.transcript.last_write()).unwrap_or(died_at));
        let has_waited_for_limit = tally.limited_at.is_some();
        tally.is_outside_window = daemon_was_away && !has_waited_for_limit && now > last_sign + policy.window;
        (tally.found_dead_at, tally.released_at, tally.is_taken_over) = (self.clock.awake, None, false);
    }
}
