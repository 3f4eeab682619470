//! Writes other than prompts: a person's answers and interrupts.

use std::time::Duration;

use crate::step::Step;
use crate::{
    Action, Answer, Ask, Control, Effect, Event, Message, MessageStatus, Need, Pick, PromptBox, Reading,
    Refusal, Request, RequestId, Run, WriteId,
};

const TO_TAKE_AN_ANSWER: Duration = Duration::from_secs(4);
const BETWEEN_OFFERS: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AnsweredBy {
    Command,
    /// The `permissions` of a lane's team.
    Team,
    /// What the session had before its resume.
    Resume,
}

impl Step<'_> {
    pub(crate) fn note_ask(&mut self, ask: Option<Ask>) {
        match (ask, &mut self.session.run.request) {
            (None, request) => *request = None,
            (Some(ask), Some(request)) if request.ask.key == ask.key && request.answered_at.is_some() => {
                request.ask = ask
            }
            // An id stands for what a person read, so anything else is another request.
            (Some(ask), Some(request)) if ask.means_the_same(&request.ask) => request.ask = ask,
            (Some(ask), _) => self.raise(ask, None),
        }
    }

    fn raise(&mut self, ask: Ask, repeats: Option<RequestId>) {
        self.session.counters.requests += 1;
        let id = RequestId(format!("r{}", self.session.counters.requests));
        self.log(Event::Request { request: id.clone(), need: ask.need });
        self.session.run.request = Some(Request { id, ask, since: self.now, answered_at: None, repeats });
    }

    /// The answer didn't take, or the same thing is asked again. Either way it is for a person to say.
    pub(crate) fn renew_lingering_request(&mut self) {
        if let Some(Request { id, ask, answered_at: Some(answered_at), .. }) =
            self.session.run.request.clone()
            && self.elapsed(answered_at, TO_TAKE_AN_ANSWER)
        {
            self.session.run.control = None;
            self.raise(ask, Some(id));
        }
    }

    pub(crate) fn answer(
        &mut self,
        given: Option<RequestId>,
        answer: Answer,
        by: AnsweredBy,
    ) -> Result<(), Refusal> {
        let request = match &self.session.run.request {
            None => return Err(Refusal::NothingAsked(self.session.status.state)),
            Some(_) if !self.can_write() => return Err(Refusal::OutOfReach),
            Some(request) => request.clone(),
        };
        if let Some(given) = given.filter(|given| *given != request.id) {
            return Err(Refusal::OtherRequest { given, pending: request.id });
        }
        if request.answered_at.is_some() {
            return Err(Refusal::AlreadyAnswered(request.id));
        }
        let resolved = request.ask.resolve(&answer).map_err(Refusal::UnfitAnswer)?;
        let (sent, by_team) = (request.ask.describe(&resolved), by == AnsweredBy::Team);
        let by_resume = by == AnsweredBy::Resume;
        self.log(Event::Answered {
            request: request.id.clone(),
            answer: answer.to_string(),
            sent,
            by_team,
            by_resume,
        });
        self.start_control(Action::Answer { key: request.ask.key.clone(), answer: resolved });
        self.session.run.request = Some(Request { answered_at: Some(self.now), ..request });
        Ok(())
    }

    /// Once for each dialog. One that outlives its answer is for a person.
    pub(crate) fn answer_for_resume(&mut self) {
        let fresh = self.session.run.request.as_ref().filter(|request| request.repeats.is_none());
        let Some(place) = fresh.and_then(|request| request.ask.restores) else { return };
        let is_free = self.session.auto && self.session.run.control.is_none();
        let answer = Answer::Picks(vec![Pick { options: [place].into(), text: None }]);
        if is_free && !self.session.is_only_watched() && self.answer(None, answer, AnsweredBy::Resume).is_ok()
        {
            // Another such dialog may follow, and gets as long to show itself.
            self.session.run.evidence.since = self.now;
        }
    }

    /// Does nothing to an agent with no turn open, where the same keys could mean something else.
    pub(crate) fn interrupt(&mut self) -> Result<(), Refusal> {
        if self.session.run.doubt.is_some() {
            return Err(Refusal::OutOfReach);
        }
        let under_way = matches!(self.session.run.control, Some(Control { action: Action::Interrupt, .. }));
        if self.can_write() && self.in_a_turn() && !under_way {
            self.log(Event::Interrupt);
            self.start_interrupt();
        }
        // A person's interrupt is meant to stop the work, so nothing of ours may follow it.
        (self.session.run.wedge, self.session.run.watch) = (None, None);
        self.session.run.cap_state.cuts_turn = false;
        self.withdraw_own_prompt(if self.actor.is_agent() {
            "an agent interrupted"
        } else {
            "a person interrupted"
        });
        Ok(())
    }

    pub(crate) fn start_interrupt(&mut self) {
        self.session.run.interrupted = true;
        self.start_control(Action::Interrupt);
    }

    pub(crate) fn erase_returned_prompt(&mut self) {
        let copy =
            |message: &Message| Box::new(Message { status: MessageStatus::Cancelled, ..message.clone() });
        self.session.run.being_erased = self.session.returnable().map(copy);
        self.session.run.interrupted = false;
        self.start_control(Action::Erase);
    }

    pub(crate) fn forget_erased_prompt(&mut self) {
        let run = &mut self.session.run;
        run.being_erased
            .take_if(|_| run.control.as_ref().is_none_or(|control| control.action != Action::Erase));
    }

    pub(crate) fn start_control(&mut self, action: Action) {
        self.session.run.control =
            Some(Control { write: self.next_write(), action, offered: false, declined_at: None });
    }

    /// Offers the write to the holder, again and again if need be, for as long as it makes sense.
    pub(crate) fn offer_control(&mut self) {
        let Some(Control { write, action, offered: false, declined_at }) = self.session.run.control.clone()
        else {
            return;
        };
        if declined_at.is_some_and(|at| !self.elapsed(at, BETWEEN_OFFERS)) {
            return;
        }
        let run = &self.session.run;
        if run.prompt_box == PromptBox::Unseen && action != Action::Interrupt {
            return;
        }
        let still_apt = match &action {
            Action::Answer { key, .. } => run.request.as_ref().is_some_and(|request| &request.ask.key == key),
            Action::Interrupt => self.in_a_turn(),
            Action::Erase => run.prompt_box == PromptBox::Returned,
            Action::Submit => self.session.unsent().is_some(),
            Action::Prompt(_) => false,
        };
        self.session.run.control =
            still_apt.then(|| Control { write, action: action.clone(), offered: true, declined_at });
        if still_apt {
            self.act(Effect::Write(write, action));
        }
    }

    pub(crate) fn note_control_declined(&mut self, write: WriteId) {
        if let Some(control) = self.session.run.control.as_mut().filter(|control| control.write == write) {
            (control.offered, control.declined_at) = (false, Some(self.now));
        }
    }

    pub(crate) fn forget_screen(&mut self) {
        self.session.run.prompt_box = PromptBox::Unseen;
    }

    pub(crate) fn in_a_turn(&self) -> bool {
        self.session.run.is_in_a_turn()
    }
}

impl Run {
    pub(crate) fn is_in_a_turn(&self) -> bool {
        match self.evidence.reading {
            Reading::Working | Reading::Mixed => true,
            Reading::Waiting(Need::Permission | Need::Question) => self.checked_in.is_some(),
            // Over a protocol an interrupt is no key, so no dialog can take it for something else.
            Reading::Waiting(Need::Dialog) => self.checked_in.is_some() && self.is_driven_by_protocol(),
            Reading::Waiting(Need::Login) | Reading::Idle | Reading::Alive | Reading::Unclear(_) => false,
        }
    }
}
