//! The simulation's own account of what a session has spent, and of what the person has asked for.

use std::collections::BTreeSet;
use std::time::Duration;

use dogwatch_core::*;
use jiff::Timestamp;

use crate::night::{Night, Seat};
use crate::receipts::Mishap;
use crate::turn::DONE;

#[derive(Default)]
pub struct Tally {
    pub is_stopped: bool,
    pub is_auto_off: bool,
    /// A person has had the last word on the newest turn, by an interrupt, a stop, a sleep or a mark.
    pub is_called_off: bool,
    called_off_at: Duration,
    pub ready_at: Option<Timestamp>,
    /// When a daemon first found this run's agent ready.
    pub seen_ready_at: Option<Duration>,
    pub died_at: Option<Timestamp>,
    pub exit_is_recorded: bool,
    /// The latest time at which any daemon had proof that the last run lived.
    pub known_alive_at: Timestamp,
    /// To try the provider for its account, which has not answered it yet.
    pub released_at: Option<Duration>,
    pub saved_at: Duration,
    /// It died after its last words and before it went idle, as it would in a hook or a subagent.
    pub died_at_work: bool,
    pub healed_at: Timestamp,
    /// A person has parked the task, and nothing that could reopen it has come since.
    pub is_parked: bool,
    /// The agent or a person has parked the task, and nothing has surely reopened it.
    pub parked_at: Option<Duration>,
    /// A person has prompted it while it was parked, which leaves a finished task so until files change.
    pub has_followed_up: bool,
    pub has_asked_for_run: bool,
    pub has_asked_for_removal: bool,
    pub run_is_automatic: bool,
    pub is_outside_window: bool,
    /// Someone else was seen in the conversation after the run had ended.
    pub is_taken_over: bool,
    pub found_dead_at: Duration,
    pub created_at: Duration,
    pub resumed_at: Vec<Duration>,
    /// Since a run may have been stable.
    pub attempts: u32,
    /// Since a run was surely stable.
    pub attempts_at_most: u32,
    pub continues: u32,
    /// Those that may count or not, such as one that was on its way at a power cut.
    pub continues_in_doubt: u32,
    pub nudges: BTreeSet<MessageId>,
    /// Since the provider last served it.
    pub remedies: u32,
    pub last_remedy: Option<Remedy>,
    /// To heal it, and no turn has completed since.
    pub was_restarted_in_vain: bool,
    pub limited_at: Option<Duration>,
    pub resets_at: Option<Timestamp>,
    pub in_reserve_until: Option<Timestamp>,
}

impl Tally {
    /// Ticks and resets go by the wall clock, so what it has once passed stays passed.
    pub fn note_shift(&mut self, before: Timestamp, now: Timestamp) {
        self.resumed_at.clear();
        self.released_at = None;
        // So does `stable_after`, after which progress shows that a remedy has worked.
        if now > before {
            self.remedies = 0;
        }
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
            Input::Observed(Observation { fact: Fact::Saved(Saved::End(_)), .. }) => {}
            // A step that is seen this much later begins a new case.
            Input::Observed(Observation { fact: Fact::Saved(_), .. }) => {
                let tally = &mut self.seats[at].tally;
                if self.clock.wall() >= tally.healed_at + self.policy.stable_after {
                    tally.remedies = 0;
                }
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
        let is_beginning = seat.session.messages_with(MessageStatus::Sent).next().is_some();
        let has_work_left = seat.transcript.has_work_left() || seat.tally.died_at_work || is_beginning;
        let (is_asleep, is_barred) = (seat.session.goal() == Goal::Sleep, self.bars_prompt(at));
        let was_stuck =
            seat.session.prompting().unfinished.is_some() || seat.session.run.obstacle().is_some();
        let Seat { tally, spending, requests, .. } = &mut self.seats[at];
        if matches!(command, Command::Answer { .. } | Command::Send { .. } | Command::Resume) {
            requests.denials = 0;
        }
        if matches!(command, Command::Stop | Command::Interrupt | Command::Sleep | Command::Mark { .. }) {
            tally.called_off_at = self.clock.awake;
        }
        match command {
            Command::Stop => (tally.is_stopped, tally.is_called_off) = (true, has_work_left),
            Command::Interrupt | Command::Sleep => tally.is_called_off = true,
            Command::Resume | Command::Restart => {
                (tally.is_stopped, tally.has_asked_for_run, tally.resets_at) = (false, true, None);
                tally.released_at = None;
                if was_stuck {
                    tally.continues_in_doubt += std::mem::take(&mut tally.continues);
                    tally.nudges.clear();
                }
            }
            Command::HandOff(_) => tally.is_stopped = false,
            // They were told that the work was left, and have taken back their own answer to that.
            Command::Unsend(_) => tally.is_called_off |= is_barred,
            Command::Remove(_) => tally.has_asked_for_removal = true,
            Command::Auto(on) => tally.is_auto_off = !on,
            Command::Mark { task, .. } => {
                (tally.is_parked, tally.is_called_off) =
                    (*task != WorkStatus::InProgress, has_work_left || is_asleep);
                tally.parked_at = tally.is_parked.then_some(self.clock.awake);
            }
            Command::Caps(caps) if *caps != spending.caps => {
                tally.continues_in_doubt += std::mem::take(&mut tally.continues);
                (spending.caps, spending.overrun_since) = (*caps, None);
            }
            _ => {}
        }
        if matches!(command, Command::Stop | Command::Interrupt | Command::Unsend(_)) {
            self.note_mishap(at, Mishap::CalledOff);
        }
        if *command == Command::Interrupt {
            self.restart_waits(at);
        }
    }

    /// Only a person's handoff refills the budgets of prompts and denials, or reopens a task.
    pub fn tally_handoff(&mut self, at: usize, to: &Handoff, is_fallback: bool) {
        let Seat { tally, requests, session, .. } = &mut self.seats[at];
        (tally.attempts, tally.attempts_at_most, tally.remedies) = (0, 0, 0);
        (tally.limited_at, tally.resets_at, tally.released_at) = (None, None, None);
        (tally.run_is_automatic, tally.was_restarted_in_vain) = (is_fallback, false);
        if to.model.is_none() {
            (tally.in_reserve_until, tally.died_at_work, requests.is_owed_reason) = (None, false, false);
        }
        if !is_fallback {
            (tally.continues, tally.continues_in_doubt, requests.denials) = (0, 0, 0);
            tally.nudges.clear();
            if to.note.is_some() || session.task() == WorkStatus::Blocked {
                (tally.is_parked, tally.parked_at) = (false, None);
            }
        }
    }

    pub fn tally_line(&mut self, at: usize, line: &Saved) {
        let seat = &mut self.seats[at];
        let tally = &mut seat.tally;
        (tally.saved_at, tally.died_at_work) = (self.clock.awake, false);
        match line {
            Saved::Receipt(id) => {
                let tracked = &seat.receipts.messages[id];
                match tracked.message.sender {
                    // Its turn is seen through, though it reopens no task.
                    Sender::Handoff => {
                        tally.is_parked = false;
                        tally.is_called_off &= tracked.queued_at <= tally.called_off_at;
                    }
                    Sender::Person | Sender::Session(_) | Sender::Team(_) | Sender::Forge | Sender::Job => {
                        tally.is_parked = false;
                        tally.has_followed_up |=
                            tally.parked_at.is_some() && tracked.message.sender == Sender::Person;
                        if !seat.transcript.garbled.contains(id) {
                            tally.parked_at.take_if(|parked_at| *parked_at < tracked.queued_at);
                            tally.is_called_off &= tracked.queued_at <= tally.called_off_at;
                        }
                    }
                    Sender::Nudge => drop(tally.nudges.insert(id.clone())),
                    Sender::Continuation | Sender::Reorientation => {
                        seat.requests.is_owed_reason = false;
                        let tries_limit = matches!(seat.transcript.ending(), Some(TurnEnd::Failed { .. }));
                        tally.continues += u32::from(tally.limited_at.is_none());
                        tally.continues_in_doubt += u32::from(tally.limited_at.is_some() && !tries_limit);
                    }
                }
            }
            Saved::Prompt => tally.is_parked = false,
            Saved::Reply(_) | Saved::Step { in_tool: true } => {
                (tally.limited_at, tally.resets_at, tally.released_at) = (None, None, None);
                self.accounts[seat.account].served_at = Some(self.clock.awake);
            }
            Saved::End(TurnEnd::Completed) => {
                (tally.continues, tally.continues_in_doubt) = (0, 0);
                (tally.is_called_off, tally.was_restarted_in_vain) = (false, false);
                let says_done =
                    matches!(seat.transcript.lines.last(), Some((Saved::Reply(text), _)) if text == DONE);
                if says_done && seat.session.options.until_done {
                    tally.parked_at = Some(self.clock.awake);
                }
            }
            Saved::End(end) => {
                if let TurnEnd::Failed { fault, until, .. } = end {
                    let is_limit = matches!(fault, Fault::UsageLimit | Fault::ModelLimit | Fault::Throttle);
                    (tally.limited_at, tally.resets_at) = (is_limit.then_some(self.clock.awake), *until);
                    tally.released_at = None;
                    if is_limit {
                        self.accounts[seat.account].note_limit(*until, self.clock.wall());
                    }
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
        let lived = tally.seen_ready_at.take().zip(seat.receipts.last_had(Mishap::Death));
        if lived.is_some_and(|(ready, died)| died >= ready + policy.stable_after) && !self.clock.was_set_back
        {
            tally.attempts_at_most = 0;
        }
        let is_unwitnessed = daemon_was_away && !tally.exit_is_recorded;
        tally.known_alive_at = self.last_up.filter(|_| is_unwitnessed).map_or(died_at, |up| up.min(died_at));
        let last_sign = died_at.max(self.last_up.max(seat.transcript.last_write()).unwrap_or(died_at));
        let has_waited_for_limit = tally.limited_at.is_some();
        tally.is_outside_window = daemon_was_away && !has_waited_for_limit && now > last_sign + policy.window;
        (tally.found_dead_at, tally.released_at, tally.is_taken_over) = (self.clock.awake, None, false);
    }
}
