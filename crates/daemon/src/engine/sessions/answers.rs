//! Passing on a person's answer to an agent's request.

use dogwatch_api::NewAnswer;
use dogwatch_core::{
    Action, Actor, Answer, Ask, Command, Pick, Refusal, RequestId, Session, SessionId, check_text,
};

use crate::engine::Engine;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// Returns the request that was answered, and what was sent.
pub fn answer(
    engine: &mut Engine,
    actor: &Actor,
    name: &str,
    new: NewAnswer,
) -> Result<(SessionId, RequestId, String), Problem> {
    let session = &engine.sessions.named(name)?.session;
    let (id, request) = (session.id.clone(), request_meant(session, &new)?);
    engine.refresh(&id)?;
    let (answer, sent) = check(engine.sessions.require(&id)?, &request, new)?;
    engine.command_as(actor, &id, Command::Answer { request: Some(request.clone()), answer })?;
    Ok((id, request, sent))
}

/// Without an id, an answer is for the request that views have been showing, never for one that came since.
fn request_meant(session: &Session, new: &NewAnswer) -> Result<RequestId, Problem> {
    let shown = session.run.request().map(|request| request.id.clone());
    let nothing = || {
        Problem::Conflict(format!("{} {}", session.name, Refusal::NothingAsked(session.status.state)).into())
    };
    new.request.clone().map(RequestId).or(shown).ok_or_else(nothing)
}

/// The answer and its description, if it fits the request and the driver can send it.
fn check(supervised: &Supervised, request: &RequestId, new: NewAnswer) -> Result<(Answer, String), Problem> {
    let session = &supervised.session;
    let unfit = |why: String| Problem::Invalid(format!("{} can't take that answer: {why}", session.name));
    let pending = session.pending_request().filter(|it| it.id == *request && !session.is_only_watched());
    let ask = pending.map(|pending| &pending.ask);
    let answer = given(new, ask)?.map_err(unfit)?;
    // Without that request the core refuses, and says why.
    let Some(ask) = ask else { return Ok((answer.clone(), answer.to_string())) };
    let resolved = ask.resolve(&answer).map_err(unfit)?;
    let description = ask.describe(&resolved);
    supervised.encode(&Action::Answer { key: ask.key.clone(), answer: resolved }).map_err(unfit)?;
    Ok((answer, description))
}

/// The outer error is about the body itself, and the inner one about its fit to the request.
fn given(new: NewAnswer, ask: Option<&Ask>) -> Result<Result<Answer, String>, Problem> {
    match (new.picks, new.decline) {
        (Some(_), true) => Err(Problem::Invalid("give picks or decline, and not both".to_owned())),
        (None, true) => Ok(Ok(Answer::Deny)),
        (Some(picks), false) => Ok(Ok(Answer::Picks(picks.into_iter().map(pick).collect::<Result<_, _>>()?))),
        (None, false) => {
            check_text(&new.answer)?;
            Ok(if new.is_text { Ok(Answer::Text(new.answer)) } else { Answer::from_words(new.answer, ask) })
        }
    }
}

fn pick(dogwatch_api::Pick { options, text }: dogwatch_api::Pick) -> Result<Pick, Problem> {
    text.as_deref().map_or(Ok(()), check_text)?;
    let options = options.into_iter().map(|number| number.checked_sub(1)).collect::<Option<_>>();
    Ok(Pick {
        options: options.ok_or_else(|| Problem::Invalid("options are numbered from 1".to_owned()))?,
        text,
    })
}
