//! The agent's requests, and the answers to them.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::control::start_control;
use crate::model::{Action, Answer, Ask, Event, Pick, Refusal, RequestId, State};
use crate::session::{Session, Step};

const TO_TAKE_AN_ANSWER: Duration = Duration::from_secs(4);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub ask: Ask,
    pub since: Timestamp,
    pub answered_at: Option<Timestamp>,
    /// An earlier request for the same thing, whose answer changed nothing.
    pub repeats: Option<RequestId>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AnsweredBy {
    Command,
    /// The `permissions` of a lane's team.
    Team,
    /// What the session had before its resume.
    Resume,
}

impl Session {
    /// The request that a person can answer now.
    pub fn pending_request(&self) -> Option<&Request> {
        self.run
            .delivery
            .request
            .as_ref()
            .filter(|request| self.status.state == State::NeedsInput && request.answered_at.is_none())
    }

    /// It still shows as waiting for a person, but is about to move on, or else to ask anew.
    pub(crate) fn is_being_answered(&self) -> bool {
        let delivery = &self.run.delivery;
        self.status.state == State::NeedsInput
            && (delivery.control.is_some()
                || self.answered_request().is_some()
                || delivery.request_closed_at.is_some())
    }

    /// The request whose answer the holder has taken, while the agent still shows it.
    pub fn answered_request(&self) -> Option<&Request> {
        self.run
            .delivery
            .request
            .as_ref()
            .filter(|request| request.answered_at.is_some() && self.run.delivery.control.is_none())
    }
}

pub(crate) fn note_ask(step: &mut Step, ask: Option<Ask>) {
    match (ask, &mut step.session.run.delivery.request) {
        (None, None) => {}
        (None, request) => {
            *request = None;
            let is_shown = step.session.status.state == State::NeedsInput;
            step.session.run.delivery.request_closed_at = is_shown.then_some(step.now);
        }
        (Some(ask), Some(request)) if request.ask.key == ask.key && request.answered_at.is_some() => {
            request.ask = ask
        }
        // An id stands for what a person read, so anything else is another request.
        (Some(ask), Some(request)) if ask.means_the_same(&request.ask) => request.ask = ask,
        (Some(ask), _) => raise_request(step, ask, None),
    }
}

fn raise_request(step: &mut Step, ask: Ask, repeats: Option<RequestId>) {
    step.session.delivery.counters.requests += 1;
    let id = RequestId(format!("r{}", step.session.delivery.counters.requests));
    step.log(Event::Request { request: id.clone(), need: ask.need });
    step.session.run.delivery.request =
        Some(Request { id, ask, since: step.now, answered_at: None, repeats });
}

/// The answer didn't take, or the same thing is asked again. Either way it is for a person to say.
pub(crate) fn raise_request_again(step: &mut Step) {
    if let Some(Request { id, ask, answered_at: Some(answered_at), .. }) =
        step.session.run.delivery.request.clone()
        && step.elapsed(answered_at, TO_TAKE_AN_ANSWER)
    {
        step.session.run.delivery.control = None;
        raise_request(step, ask, Some(id));
    }
}

pub(crate) fn answer_request(
    step: &mut Step,
    given: Option<RequestId>,
    answer: Answer,
    by: AnsweredBy,
) -> Result<(), Refusal> {
    let request = match &step.session.run.delivery.request {
        None => return Err(Refusal::NothingAsked(step.session.status.state)),
        Some(_) if !step.session.can_write() => return Err(Refusal::OutOfReach),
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
    step.log(Event::Answered {
        request: request.id.clone(),
        answer: answer.to_string(),
        sent,
        by_team,
        by_resume,
    });
    send_answer(step, request, resolved);
    Ok(())
}

/// `answer` fits the request, which is the run's and is unanswered.
pub(crate) fn send_answer(step: &mut Step, request: Request, answer: Answer) {
    start_control(step, Action::Answer { key: request.ask.key.clone(), answer });
    step.session.run.delivery.request = Some(Request { answered_at: Some(step.now), ..request });
}

/// Once for each dialog. One that outlives its answer is for a person.
pub(crate) fn answer_for_resume(step: &mut Step) {
    let fresh = step.session.run.delivery.request.as_ref().filter(|request| request.repeats.is_none());
    let Some(place) = fresh.and_then(|request| request.ask.restores) else { return };
    let is_free = step.session.auto() && step.session.run.delivery.control.is_none();
    let answer = Answer::Picks(vec![Pick { options: [place].into(), text: None }]);
    if is_free
        && !step.session.is_only_watched()
        && answer_request(step, None, answer, AnsweredBy::Resume).is_ok()
    {
        // Another such dialog may follow, and gets as long to show itself.
        step.session.run.liveness.restart_reading(step.now);
    }
}
