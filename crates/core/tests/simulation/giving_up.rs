//! dogwatch may give up on work only for a reason that is true in the world.

use dogwatch_core::*;

use crate::night::Night;
use crate::receipts::Mishap;

/// After this many refusals without a time, a person is called.
const MOST_REFUSALS: u32 = 30;

impl Night {
    pub fn check_giving_up(&mut self, at: usize, event: &Event) {
        let (seat, policy) = (&self.seats[at], &self.policy);
        match *event {
            Event::GaveUp { reason, .. } => {
                let is_true = match reason {
                    Reason::RetryCap => seat.tally.attempts_at_most >= policy.max_attempts,
                    Reason::Stalled | Reason::ToolStalled | Reason::Frozen | Reason::Looping => {
                        seat.tally.was_restarted_in_vain && seat.tally.last_remedy == Some(Remedy::GiveUp)
                    }
                    Reason::LaunchFailed => {
                        self.clock.awake < seat.afflictions.lacks_program_until
                            && seat.tally.has_asked_for_run
                    }
                    Reason::DirectoryGone => !self.is_directory_whole(at),
                    Reason::OpenElsewhere => seat.receipts.has_had(Mishap::Rival),
                    Reason::TranscriptGone => {
                        seat.transcript.lines.is_empty() && seat.transcript.lost.is_some()
                    }
                    _ => false,
                };
                self.check(at, is_true, "a session fails only for a true reason");
            }
            Event::Skipped { reason: Guard::OutsideWindow, .. } => {
                let is_true = self.clock.wall() > seat.tally.known_alive_at + policy.window;
                self.check(at, is_true || self.clock.was_set_back, "only an old death is outside the window");
            }
            _ => {}
        }
    }

    pub fn check_unfinished(&mut self, at: usize, after: &Session) {
        if after.prompting().unfinished.is_some() && self.seats[at].session.prompting().unfinished.is_none() {
            self.check(at, self.bars_prompt(at), "work is left unfinished only for a true reason");
        }
    }

    /// Whether the world has a reason for which no automatic prompt may take up the newest turn.
    pub fn bars_prompt(&self, at: usize) -> bool {
        let (seat, policy) = (&self.seats[at], &self.policy);
        let (tally, ending) = (&seat.tally, seat.transcript.ending());
        let has_continues_left = tally.continues + tally.continues_in_doubt < policy.max_continues;
        let has_nudges_left = tally.nudges.len() < policy.max_nudges as usize;
        let seems_completed = ending == Some(&TurnEnd::Completed) || seat.receipts.ends_unconfirmed();
        // A person was typing as the agent handed it back.
        let is_prompt_gone = seat.transcript.withdrawn.is_some()
            && seat.agent.as_ref().is_some_and(|agent| agent.prompt_box != PromptBox::Returned);
        policy.prompt != Switch::On
            || !has_continues_left
            || (seems_completed && !has_nudges_left)
            || (tally.limited_at.is_some() && self.accounts[seat.account].limits_hit > MOST_REFUSALS)
            || matches!(ending, Some(TurnEnd::Failed { fault: Fault::Other, .. }))
            || is_prompt_gone
    }
}
