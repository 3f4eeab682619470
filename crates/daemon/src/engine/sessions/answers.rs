//! Checking a person's answer against the agent's request.

use dogwatch_api::NewAnswer;
use dogwatch_core::{Action, Answer, Ask, Pick, Refusal, RequestId, Session, check_text};

use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// Without an id, an answer is for the request that views have been showing, never for one that came since.
pub fn request_meant(session: &Session, new: &NewAnswer) -> Result<RequestId, Problem> {
    let shown = session.run.request().map(|request| request.id.clone());
    let nothing =
        || Problem::Conflict(format!("{} {}", session.name, Refusal::NothingAsked(session.status.state)));
    new.request.clone().map(RequestId).or(shown).ok_or_else(nothing)
}

/// The answer and its description, if it fits the request and the driver can send it.
pub fn check(
    supervised: &Supervised,
    request: &RequestId,
    new: NewAnswer,
) -> Result<(Answer, String), Problem> {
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
