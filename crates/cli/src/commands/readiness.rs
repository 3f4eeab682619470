//! How a launch went, for a caller that doesn't attach.

use std::time::Duration;

use dogwatch_api::{Client, Error, EventQuery, LedgerQuery, MessageStatus, Reason, Session, State};
use dogwatch_core::ActionKind;
use tokio::time::{Instant, timeout_at};

use crate::failure::{Failure, Outcome};
use crate::output::advice;

/// The slowest agents take about half of this to start.
const TO_BE_READY: Duration = Duration::from_secs(8);
/// A plain program never says that it is ready, so all that can be seen is whether it fails at once.
const TO_FAIL_AT_ONCE: Duration = Duration::from_secs(1);
/// An agent that is logged out may take its first message, and say so only then.
const TO_BE_REFUSED: Duration = Duration::from_millis(700);
/// Until then, advice on a limit may be overtaken by the profile's fallback.
const TO_FALL_BACK: Duration = Duration::from_secs(2);

/// Waits for the agent. A launch that failed is an error, and one that is held up gets a warning.
pub async fn confirm(client: &Client, session: &mut Session, mut warn: impl FnMut(&str)) -> Outcome {
    // The session exists, so losing the daemon now is no reason to report that the launch failed.
    if let Err(error) = follow(client, session).await {
        warn(&format!("can't tell whether {} is ready: {error}", session.name));
    }
    match &session.state {
        State::Failed | State::Dead => return Err(Failure::stuck(client, session).await),
        State::Idle | State::Working | State::Alive => {}
        State::Stopped if session.reason == Some(Reason::Finished) => {}
        State::Starting => warn(&format!(
            "{} is still starting; {} tells more",
            session.name,
            advice::sentence(ActionKind::Why.on(&session.name))
        )),
        _ => warn(&Failure::stuck(client, session).await.into_sentence()),
    }
    Ok(())
}

/// Keeps `session` up to date until its launch has an outcome, or the time is up.
async fn follow(client: &Client, session: &mut Session) -> Result<(), Error> {
    let mut deadline = Instant::now() + TO_BE_READY;
    let mut news = EventQuery { session: Some(session.id.clone()), since: None, after: 0, wait: true };
    loop {
        let look = async {
            news.after = client.events(&news).await?.last().map_or(news.after, |event| event.seq);
            // In this order, so that the state is no older than the receipt.
            let ledger = client.messages(&session.id, &LedgerQuery::default()).await?;
            *session = client.session(&session.id).await?;
            Ok::<_, Error>(
                ledger
                    .first()
                    .is_some_and(|first| matches!(first.status, MessageStatus::Queued | MessageStatus::Sent)),
            )
        };
        let Ok(has_untaken_message) = timeout_at(deadline, look).await else { return Ok(()) };
        let still_to_wait = match (&session.state, has_untaken_message?) {
            (State::Starting | State::Detecting | State::Dead, _) | (State::Idle | State::Working, true) => {
                TO_BE_READY
            }
            (State::Alive, _) => TO_FAIL_AT_ONCE,
            (State::Limited, _) => TO_FALL_BACK,
            (State::Working, false) => TO_BE_REFUSED,
            _ => return Ok(()),
        };
        deadline = deadline.min(Instant::now() + still_to_wait);
    }
}
