//! Work that is owed moves, or a person is told. A wait is excused only by a cause that the world has.

use std::time::Duration;

use dogwatch_core::*;
use jiff::Timestamp;

use crate::agent::Doing;
use crate::night::{Night, Seat};
use crate::slash_commands::Kind;

/// For late news, and for the moments that each act takes.
const SLACK: Duration = Duration::from_secs(60);

/// A time in which work was owed, the agent didn't get on with it, and no person knew.
#[derive(Clone, Copy, Debug)]
pub struct Standstill {
    since: Duration,
    /// The longest that any cause has excused in this time.
    excused: Duration,
}

impl Seat {
    /// A turn or a task that a person has stopped, called off or parked is no longer owed.
    pub fn is_owed_work(&self) -> bool {
        self.receipts.has_open_message() || (!self.tally.is_stopped && self.is_owed_a_prompt())
    }

    /// For a cut turn, or for a task that is to go on until it is done.
    pub fn is_owed_a_prompt(&self) -> bool {
        let (tally, transcript) = (&self.tally, &self.transcript);
        let stays_finished = tally.has_followed_up
            && !matches!(self.session.task(), WorkStatus::InProgress | WorkStatus::Blocked);
        let goes_on = self.session.options.until_done && !transcript.lines.is_empty() && !stays_finished;
        let is_unfinished = transcript.has_work_left() || goes_on;
        is_unfinished
            && !tally.is_called_off
            && tally.parked_at.is_none()
            && !transcript.ends_with_rivals_turn
            && !self.receipts.ends_unconfirmed()
    }

    /// The files of a sleeping session aren't watched, so another process's answer goes unseen.
    pub fn may_wait_for_limit(&self) -> bool {
        self.tally.limited_at.is_some() || (self.transcript.ends_with_rivals_turn && self.agent.is_none())
    }
}

impl Night {
    pub fn note_move(&mut self, at: usize) {
        self.seats[at].standstill = None;
    }

    /// dogwatch's own waits start over after a fault, and after a time in which it couldn't watch.
    pub fn restart_waits(&mut self, at: usize) {
        (self.seats[at].standstill, self.seats[at].spending.overrun_since) = (None, None);
    }

    /// Whether the inbox has the session, and a notifier has news of it.
    fn is_person_told(&self, at: usize) -> bool {
        use IncidentKind::*;
        let Seat { session, receipts, .. } = &self.seats[at];
        // News of one message doesn't say that others wait.
        let is_about_another = |incident: &Incident| {
            receipts.has_open_message()
                && session.messages().iter().any(|message| is_about(incident, message))
        };
        let is_call = |incident: &Incident| {
            let kind = incident.news.as_ref().map(|news| news.kind);
            matches!(kind, Some(NeedsInput | Failed | Undecided | Stuck | Parked | Unconfirmed))
                && !is_about_another(incident)
        };
        session.needs_person() && session.incidents(self.clock.wall()).iter().any(is_call)
    }

    /// A call can come and go between two patrols.
    pub fn note_call(&mut self, at: usize) {
        if self.seats[at].standstill.is_some() && self.is_person_told(at) {
            self.note_move(at);
        }
    }

    /// For a message that has just failed or become unconfirmed, with that committed.
    pub fn check_person_hears_of(&mut self, at: usize, message: &Message) {
        let Seat { session, tally, receipts, .. } = &self.seats[at];
        let incidents = session.incidents(self.clock.wall());
        let has_news = |incident: &Incident| incident.news.is_some();
        let is_told = session.needs_person()
            && match message.status {
                MessageStatus::Unconfirmed => {
                    incidents.iter().any(|it| has_news(it) && is_about(it, message))
                }
                _ => incidents.iter().any(has_news),
            };
        let had_turn = self.seats[at].commands.get(&message.id).is_none_or(|(kind, _)| *kind == Kind::Prompt);
        let has_moved_on = tally.is_stopped
            || (tally.parked_at.is_some() && had_turn)
            || receipts.has_person_acted_since_sending(message);
        // Its turn is still owed then, and they are asked for the repair once the agent is up.
        let awaits_repair = self.seats[at].awaits_repair().is_some();
        let is_excused = message.status == MessageStatus::Failed && (has_moved_on || awaits_repair);
        self.check(at, is_told || is_excused, "a person hears of a message that is given up");
    }

    /// All has been as it is now `since` that time.
    pub fn check_standstill(&mut self, at: usize, since: Duration) {
        let seat = &self.seats[at];
        let gets_on = seat.agent.as_ref().is_some_and(|agent| agent.gets_on());
        if gets_on
            || self.daemon.is_none()
            || seat.is_forgotten
            || !seat.is_owed_work()
            || self.is_person_told(at)
            || self.is_held_by_reserve(seat)
        {
            return self.note_move(at);
        }
        // The time in which the reserve held it can have ended since.
        let reset = self.accounts[seat.account].week_resets_at.filter(|_| self.policy.reserve > 0);
        let since_reset =
            reset.and_then(|reset| Duration::try_from(self.clock.wall().duration_since(reset)).ok());
        let since = since_reset.map_or(since, |span| since.max(self.clock.awake.saturating_sub(span)));
        let so_far = seat.standstill.unwrap_or(Standstill { since, excused: Duration::ZERO });
        let standstill = Standstill { excused: so_far.excused.max(self.excused_wait(seat)), ..so_far };
        // A wait starts over when a clock that was set back reaches the time at which it began.
        let times = if self.clock.was_set_back { 2 } else { 1 };
        let longest = (self.policy.stall_after + SLACK + standstill.excused) * times;
        let is_overdue = self.clock.awake > standstill.since + longest
            && self.end_of_providers_wait(seat).is_none_or(|end| self.clock.wall() > end + longest);
        self.seats[at].standstill = Some(standstill);
        if is_overdue {
            let Seat { session, agent, .. } = &self.seats[at];
            let left = format!("stands still as {session:?}, with {agent:?}");
            self.tell(at, format_args!("{left}"));
            self.check(at, false, "work that is owed moves, or a person is told");
        }
    }

    /// How long the settings let dogwatch take over what is truly the matter.
    fn excused_wait(&self, seat: &Seat) -> Duration {
        let (policy, sessions) = (&self.policy, self.seats.len() as u32);
        let to_heal = match seat.agent.as_ref().filter(|agent| agent.is_sick()).map(|agent| agent.doing) {
            None => Duration::ZERO,
            Some(Doing::Booting | Doing::NeverReady) => policy.launch_grace,
            // The first look and the last each come up to a tenth late.
            Some(Doing::ToolStuck) => policy.tool_wedge_after * 12 / 10,
            // With its prompt's record unreadable, nothing shows that it is in no tool.
            Some(_)
                if seat.transcript.history.last().is_some_and(|id| seat.transcript.garbled.contains(id)) =>
            {
                policy.tool_wedge_after.max(policy.wedge_after) * 12 / 10 + policy.detect_deadline
            }
            Some(_) => policy.wedge_after * 12 / 10 + policy.detect_deadline,
        };
        let is_in_doubt = self.clock.awake < seat.afflictions.probes_fail_until
            || seat.rival.is_some()
            || seat.transcript.ends_with_rivals_turn
            || (seat.agent.is_some() && !seat.has_live_holder());
        let has_failed = matches!(seat.transcript.ending(), Some(TurnEnd::Failed { .. }));
        let backs_off = seat.agent.is_none() || has_failed || seat.session.options.until_done;
        let most_tries = policy.max_attempts.max(policy.max_continues).max(policy.max_nudges);
        let is_asking = seat.agent.as_ref().is_some_and(|agent| agent.doing == Doing::Asking);
        let waits = [
            (is_in_doubt, policy.detect_deadline),
            // The wait starts over after each denial that it swallows, and after a person's two tries.
            (is_asking, policy.deny_after.unwrap_or_default() * (policy.max_denials + 2)),
            (backs_off, policy.backoff * 2u32.pow(most_tries - 1)),
            (seat.agent.is_none(), policy.tick * sessions),
            (seat.may_wait_for_limit(), policy.limit_grace + policy.wedge_after * sessions),
        ];
        to_heal + waits.into_iter().filter_map(|(applies, wait)| applies.then_some(wait)).sum::<Duration>()
    }

    fn end_of_providers_wait(&self, seat: &Seat) -> Option<Timestamp> {
        self.accounts[seat.account].retry_by.filter(|_| seat.may_wait_for_limit())
    }

    /// The reserve holds only dogwatch's own prompts, and never keeps a dead agent down.
    fn is_held_by_reserve(&self, seat: &Seat) -> bool {
        let is_at_rest = match &seat.agent {
            Some(agent) => agent.doing == Doing::Idle,
            None => seat.session.goal() == Goal::Sleep,
        };
        self.policy.reserve > 0
            && self.accounts[seat.account].week_resets_at.is_some_and(|reset| self.clock.wall() < reset)
            && is_at_rest
            && !seat.receipts.has_undelivered_message()
    }
}

fn is_about(incident: &Incident, message: &Message) -> bool {
    incident.key.ends_with(&message.id.0)
}
