//! The budgets and guards that every automatic act must keep to.

use dogwatch_core::*;

use crate::night::Night;

/// Interrupt, restart, give up.
const LEVELS: u32 = 3;

impl Night {
    pub fn check_budgets(&mut self, at: usize, event: &Event, inputs: &[Input]) {
        let tally = &mut self.seats[at].tally;
        let is_commanded = matches!(inputs, [.., Input::Command(Command::Resume)]);
        match event {
            Event::Ended { .. } => self.tally_end(at, inputs.contains(&Input::Loaded)),
            Event::Resume { attempt: Some(_), .. } => self.check_resume(at),
            Event::Resume { attempt: None, .. } => {
                (tally.attempts, tally.continues, tally.remedies, tally.resets_at) = (0, 0, 0, None);
                (tally.attempts_at_most, tally.continues_in_doubt, tally.limited_at) = (0, 0, None);
                (tally.run_is_automatic, tally.was_restarted_in_vain) = (false, false);
                let is_wanted = std::mem::take(&mut tally.has_asked_for_run) && !tally.is_stopped;
                self.check(at, is_wanted, "only a person's request refills the budgets");
            }
            Event::Woken => {
                tally.run_is_automatic = true;
                let is_stopped = tally.is_stopped;
                self.check(at, !is_stopped, "a stopped session stays stopped");
            }
            Event::Healing { remedy } => self.check_remedy(at, *remedy),
            Event::Released if !is_commanded => self.check_release(at),
            _ => {}
        }
    }

    fn check_resume(&mut self, at: usize) {
        let (now, tally) = (self.clock.awake, &mut self.seats[at].tally);
        (tally.attempts, tally.run_is_automatic) = (tally.attempts + 1, true);
        tally.attempts_at_most += 1;
        tally.resumed_at.push(now);
        let (seat, policy, clock_is_true) = (&self.seats[at], &self.policy, !self.clock.was_set_back);
        let (tally, cwd) = (&seat.tally, &seat.session.spec.cwd);
        let resumes = self.seats.iter().flat_map(|seat| &seat.tally.resumed_at);
        let in_this_tick = resumes.filter(|&&time| now < time + policy.tick).count();
        let is_superseded = self.seats.iter().any(|other| {
            other.agent.is_some()
                && other.session.spec.cwd == *cwd
                && other.tally.created_at > tally.found_dead_at
        });
        for (holds, rule) in [
            (tally.attempts <= policy.max_attempts, "resumes keep to max_attempts"),
            (in_this_tick <= policy.per_tick as usize, "resumes keep to per_tick"),
            (!tally.is_stopped, "a stopped session stays stopped"),
            (!tally.is_taken_over, "a conversation that someone has taken over is left to them"),
            (!tally.is_auto_off, "nothing is resumed with auto off"),
            (policy.resume == Switch::On, "nothing is resumed unless resumes are on"),
            (!policy.exclude.contains(cwd), "nothing is resumed in an excluded directory"),
            (!(tally.is_outside_window && clock_is_true), "nothing is resumed outside the window"),
            (!(is_superseded && clock_is_true), "a superseded session is not resumed"),
        ] {
            self.check(at, holds, rule);
        }
    }

    fn check_remedy(&mut self, at: usize, remedy: Remedy) {
        let (seat, policy) = (&mut self.seats[at], &self.policy);
        (seat.tally.remedies, seat.tally.healed_at) = (seat.tally.remedies + 1, self.clock.wall());
        seat.tally.last_remedy = Some(remedy);
        seat.tally.was_restarted_in_vain |= remedy == Remedy::Restart;
        let is_allowed = match remedy {
            Remedy::Interrupt => policy.prompt == Switch::On,
            _ => policy.resume == Switch::On && !policy.exclude.contains(&seat.session.spec.cwd),
        };
        for (holds, rule) in [
            (seat.tally.remedies <= LEVELS, "healing that doesn't help comes to an end"),
            (is_allowed && !seat.tally.is_auto_off, "nothing is healed against the settings"),
        ] {
            self.check(at, holds, rule);
        }
    }

    fn check_release(&mut self, at: usize) {
        let (now, seat) = (self.clock.awake, &self.seats[at]);
        let is_open =
            self.accounts[seat.account].served_at.is_some_and(|time| Some(time) >= seat.tally.limited_at);
        let mut peers = self.seats.iter().filter(|peer| peer.account == seat.account);
        let another_is_trying = peers.any(|peer| {
            let is_seen_trying = !is_open && peer.session.run.watch().is_some();
            let head_start = if is_seen_trying { self.policy.wedge_after } else { self.policy.tick };
            peer.tally.released_at.is_some_and(|time| now < time + head_start)
        });
        self.check(at, !another_is_trying, "one session at a time tries the provider for its account");
        self.seats[at].tally.released_at = Some(now);
    }

    pub fn check_sending(&mut self, at: usize, message: &Message) {
        self.check_brief_goes_first(at, message);
        let (now, policy) = (self.clock.wall(), &self.policy);
        let (seat, tally) = (&self.seats[at], &self.seats[at].tally);
        let is_ours = message.sender.is_dogwatch();
        let is_asked_for = message.sender == Sender::Reorientation && !tally.run_is_automatic;
        let is_automatic = is_ours && !is_asked_for;
        let takes_up_turn = is_ours && message.sender != Sender::Nudge;
        let is_counted = takes_up_turn && is_automatic && tally.limited_at.is_none();
        let other_nudges = tally.nudges.iter().filter(|id| **id != message.id).count();
        let has_draft = seat.agent.as_ref().is_some_and(|agent| self.shows_draft(at, agent));
        let was_cut = seat.transcript.has_work_left() || tally.died_at_work || seat.requests.is_owed_reason;
        let is_in_reserve = tally.in_reserve_until.is_some_and(|time| now < time);
        for (is_broken, rule) in [
            (seat.rival.is_some(), "no prompt forks a conversation that is open elsewhere"),
            (has_draft, "a person's draft is left alone"),
            (self.is_over_cap(at), "nothing is sent to a session that is over a cap"),
            (tally.resets_at.is_some_and(|time| now < time), "nothing is sent before a limit's known reset"),
            (is_ours && tally.is_parked, "a parked task gets no prompt"),
            (is_ours && policy.prompt != Switch::On, "nothing is prompted unless prompts are on"),
            (is_automatic && tally.is_auto_off, "nothing is prompted with auto off"),
            (is_automatic && is_in_reserve, "no automatic prompt uses the reserve"),
            (takes_up_turn && !was_cut, "a cut turn is taken up only once"),
            (is_counted && tally.continues >= policy.max_continues, "prompts keep to max_continues"),
            (
                message.sender == Sender::Nudge && other_nudges >= policy.max_nudges as usize,
                "nudges keep to max_nudges",
            ),
        ] {
            self.check(at, !is_broken, rule);
        }
    }
}
