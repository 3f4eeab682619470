//! `smoke`: one launch, exactly as `run` makes it, under a daemon of its own that recovers nothing.

use std::time::{Duration, Instant};

use dogwatch_api::{MessageQuery, MessageStatus, NewMessage, NewSession, Reason, Session, State};
use dogwatch_config as config;

use super::follow::{news_after, within};
use super::scratch::in_scratch_home;
use super::{profiles, run};
use crate::arguments::Smoke;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{brief, say};

const PROMPT: &str = "This is a smoke test. Use no tools, and reply with the one word: ready";
/// A plain program has no handshake, so all that it can prove is that it doesn't fail at once.
const TO_STAY_UP: Duration = Duration::from_secs(2);
/// Past the daemon's own deadlines, which give the better reason.
const MARGIN: Duration = Duration::from_secs(30);
/// A profile's keys that would start real work, or leave something behind.
const ABOUT_THE_WORK: [&str; 6] = ["message", "worktree", "base", "issue", "until_done", "stop_at"];

pub async fn smoke(users: &Connection, smoke: Smoke) -> Outcome {
    // Its daemon knows of no caller, so the launch would be bound by nobody's limits.
    if !users.may_start || users.client.is_reachable() {
        users.require_person("run a smoke test").await?;
    }
    let config = config::load(&users.paths.config)?.config;
    let mut launch = smoke.launch;
    launch.unset.extend(ABOUT_THE_WORK.map(str::to_owned));
    let profile = profiles::named_by(users, &launch)?;
    let mut new = profiles::fill(run::new_session(launch)?, profile.as_ref())?;
    new.settings
        .extend(["recovery.resume", "recovery.continue"].map(|key| (key.to_owned(), "off".to_owned())));
    let policy = config.with(&new.settings).map_err(Failure::new)?.policy();
    let limit =
        policy.launch_grace + if smoke.turn { 2 * policy.wedge_after } else { Duration::ZERO } + MARGIN;
    // Should this command be killed outright, the agent still ends.
    new.stop_at = jiff::Timestamp::now().checked_add(limit + MARGIN).ok();
    let report = in_scratch_home(config, async |connection| {
        let timed_out =
            || Err(Failure::Timeout(format!("{} proved nothing in {}s", new.agent, limit.as_secs())));
        within(Some(limit), prove(connection, &new, smoke.turn)).await.unwrap_or_else(timed_out)
    });
    say(&report.await?);
    Ok(())
}

async fn prove(connection: &Connection, new: &NewSession, with_turn: bool) -> Outcome<String> {
    let (client, agent, began) = (&connection.client, &new.agent, Instant::now());
    let id = client.create(new).await?.id;
    let session = until(connection, &id, |session| session.state != State::Starting).await?;
    if session.conversation.is_none() && is_sound(&session) {
        if with_turn {
            return Err(Failure::new(format!("{agent} has no turns that could be proved; leave out --turn")));
        }
        let later = within(Some(TO_STAY_UP), until(connection, &id, |session| !is_sound(session))).await;
        return later.map_or(Ok(format!("{agent} started, and didn't fail")), |session| {
            Err(failure(agent, &session?))
        });
    }
    if session.state != State::Idle {
        return Err(failure(agent, &session));
    }
    let checked_in = format!("{agent} checked in after {:.1}s", began.elapsed().as_secs_f64());
    if !with_turn {
        return Ok(checked_in);
    }

    let message = client.send(&id, &NewMessage { text: PROMPT.to_owned(), ..NewMessage::default() }).await?;
    let message = tokio::select! {
        message = client.message(&message.id, &MessageQuery { wait: true }) => message?,
        session = until(connection, &id, |session| !is_sound(session)) => return Err(failure(agent, &session?)),
    };
    match &message.status {
        MessageStatus::Answered => {
            Ok(format!("{checked_in}, and replied: {}", brief(&message.reply.unwrap_or_default(), 200)))
        }
        _ => Err(Failure::new(format!(
            "{checked_in}, but its turn failed: {}",
            message.detail.unwrap_or_default()
        ))),
    }
}

async fn until(connection: &Connection, id: &str, wanted: impl Fn(&Session) -> bool) -> Outcome<Session> {
    loop {
        let why = connection.client.why(id).await?;
        if wanted(&why.session) {
            return Ok(why.session);
        }
        news_after(connection, &why).await?;
    }
}

fn is_sound(session: &Session) -> bool {
    matches!(session.state, State::Idle | State::Working | State::Alive)
        || session.reason == Some(Reason::Finished)
}

fn failure(agent: &str, session: &Session) -> Failure {
    // Nothing is resumed here, so whether it has yet gone from one to the other is only a matter of timing.
    let state = if session.state == State::Dead { State::Failed } else { session.state.clone() };
    let sentence =
        crate::output::render::sentence(&Session { name: agent.to_owned(), state, ..session.clone() });
    match session.reason {
        Some(Reason::NoCheckIn) => Failure::Timeout(sentence),
        _ => Failure::Error(sentence),
    }
}
