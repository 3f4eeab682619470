//! A person's text in the prompt box, which they send, erase or forget.

use dogwatch_core::{PromptBox, Saved};

use crate::agent::{Agent, Doing};
use crate::coverage::Reached;
use crate::night::{Night, TROUBLED};
use crate::receipts::Mishap;

impl Night {
    pub fn leave_draft(&mut self, at: usize) {
        if !self.can_attach(at) || self.agent(at).doing == Doing::Asking {
            return;
        }
        self.tell(at, format_args!("PERSON types a draft"));
        self.agent(at).prompt_box = PromptBox::Draft;
        self.notify(at);
        if self.dice.one_in(6) {
            self.coverage.insert(Reached::DraftForgotten);
        } else {
            let span = self.dice.any_span();
            self.after(span, move |night| night.return_to_draft(at));
        }
    }

    /// A person who sees an agent stand still is likely to begin typing.
    pub fn perhaps_leave_draft(&mut self, at: usize) {
        if self.clock.awake < TROUBLED && self.dice.one_in(8) {
            let delay = self.dice.percent_of(self.policy.wedge_after, 0..120);
            self.after(delay, move |night| night.leave_draft(at));
        }
    }

    fn return_to_draft(&mut self, at: usize) {
        let seat = &mut self.seats[at];
        let is_alone = seat.rival.is_none() && seat.has_live_holder();
        let Some(agent) = seat.agent.as_mut().filter(|it| it.prompt_box == PromptBox::Draft) else { return };
        agent.prompt_box = PromptBox::Clear;
        let is_ready = agent.doing == Doing::Idle && agent.frozen_at.is_none() && !agent.shows_limit_menu;
        if is_alone && is_ready && self.dice.one_in(2) {
            self.tell(at, format_args!("PERSON sends the draft"));
            self.coverage.insert(Reached::DraftSent);
            self.note_mishap(at, Mishap::Overtaken);
            self.open_turn(at, Saved::Prompt);
        } else {
            self.tell(at, format_args!("PERSON erases the draft"));
            self.restart_waits(at);
            self.notify(at);
        }
    }

    pub fn shows_draft(&self, at: usize, agent: &Agent) -> bool {
        agent.prompt_box == PromptBox::Draft
            && agent.doing != Doing::Asking
            && self.clock.awake >= self.seats[at].afflictions.screen_is_late_until
    }
}
