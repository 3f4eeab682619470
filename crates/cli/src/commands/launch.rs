//! What every launch checks and tells, and the launch of a caller that has no terminal.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use dogwatch_agents::Setup;
use dogwatch_api::{Code, LaunchEvent, NewSession, Problem, Session};
use dogwatch_config as config;
use dogwatch_core::{ActionKind, SuggestedAction};
use dogwatch_os::attributes::Attributes;
use serde::{Deserialize, Serialize};

use super::{readiness, worktree};
use crate::client::connection::Connection;
use crate::client::service::reboot_notice_once;
use crate::failure::{Failure, Outcome, problem_of};
use crate::output::advice;

/// Of what a set-up that failed has printed.
const KEPT_OUTPUT: usize = 2 << 10;
const SHOWN_ROWS: NonZeroU16 = NonZeroU16::new(20).unwrap();
const SHOWN_COLUMNS: NonZeroU16 = NonZeroU16::new(200).unwrap();

#[derive(Serialize, Deserialize)]
pub struct Launched {
    pub session: Session,
    pub notices: Vec<String>,
    /// Why its agent didn't get going. The session exists all the same.
    pub failure: Option<String>,
}

/// Starts it on this host as `run --detach` does, and returns what that would print.
pub async fn detached(
    connection: &Connection,
    new: NewSession,
    env: BTreeMap<String, String>,
) -> Result<Launched, Problem> {
    let Attributes { umask, nice } = Attributes::own();
    let new = NewSession { cwd: config::expand_home(&new.cwd), env, umask, nice, ..new };
    // The caller has chosen the host.
    let new = NewSession { unset: [new.unset, vec!["host".to_owned()]].concat(), ..new };
    let new = connection.config().unwrap_or_default().fill_from_profile(new);
    let new = new.map_err(|why| Problem::new(Code::Invalid, why))?;
    let (client, mut told, mut output) = (&connection.client, Vec::new(), String::new());
    let note = |progress| match progress {
        LaunchEvent::Notice { text } => told.push(text),
        LaunchEvent::Output { text } => {
            output.push_str(&text);
            output.drain(..output.floor_char_boundary(output.len().saturating_sub(KEPT_OUTPUT)));
        }
        LaunchEvent::Started { .. } | LaunchEvent::Failed { .. } | LaunchEvent::Unknown => {}
    };
    let created = match new.wants_worktree() {
        true => worktree::follow(client, &new, note).await,
        false => client.create(&new).await,
    };
    let mut session = created.map_err(|error| with_output(problem_of(error), &output))?;
    told.extend(notices(connection, &new, &session).into_iter().chain(auto_notice(&session)));
    let mut waits = Vec::new();
    let ready = readiness::confirm(client, &mut session, |notice| waits.push(notice.to_owned())).await;
    // The inbox says it better.
    told.extend(waits.into_iter().filter(|_| !session.needs_person));
    told.extend(ready.is_ok().then(|| reboot_notice_once(connection)).flatten());
    Ok(Launched { session, notices: told, failure: ready.err().map(Failure::into_sentence) })
}

/// Nobody watched the set-up, so the end of its output goes with the error, as a terminal would show it.
fn with_output(problem: Problem, output: &str) -> Problem {
    let mut screen = vt100::Parser::new(SHOWN_ROWS, SHOWN_COLUMNS, 0);
    screen.process(output.replace('\n', "\r\n").as_bytes());
    match screen.screen().contents().trim() {
        "" => problem,
        text => Problem::new(
            problem.code.clone(),
            format!("{}\nThe set-up printed:\n{text}", advice::error(problem)),
        ),
    }
}

/// A running daemon has its last good settings. A new one shouldn't begin on a broken file.
pub fn check_config(connection: &Connection) -> Outcome {
    if !connection.client.is_reachable() {
        config::load(&connection.paths.config)?;
    }
    Ok(())
}

pub fn not_through_the_hub(host: &str) -> String {
    format!(
        "no session can be started through the hub; `dogwatch hosts add {host} --ssh DEST` gives a way to {host}"
    )
}

/// What the person should know of a new session, while they are still there to be told.
pub fn notices(connection: &Connection, new: &NewSession, session: &Session) -> Vec<String> {
    let given = session.pid.and_then(|pid| Attributes::of(pid).nice);
    let niceness = given.filter(|&given| new.nice.is_some_and(|wanted| wanted < given)).map(|given| {
        format!(
            "the agent has the daemon's niceness, {given}, which only root can lower; \
             `dogwatch daemon restart` from this shell, and then `dogwatch restart`, gives it yours"
        )
    });
    let obstacles =
        if new.unattended == Some(true) { obstacles(connection, new.clone(), session) } else { Vec::new() };
    niceness.into_iter().chain(obstacles).collect()
}

pub fn auto_notice(session: &Session) -> Option<String> {
    let host = (!session.is_local()).then(|| session.host.clone());
    let auto_on = advice::sentence(SuggestedAction { host, ..ActionKind::AutoOn.untargeted() });
    (!session.auto).then(|| format!("automatic acts are off, for this session too, until {auto_on}"))
}

/// What would keep an unattended session from its work.
fn obstacles(connection: &Connection, new: NewSession, session: &Session) -> Vec<String> {
    let profile = connection.config().ok().and_then(|mut config| config.profiles.remove(&new.agent));
    let args = profile.into_iter().flat_map(|profile| profile.args).chain(new.args).collect();
    // A terminal's dialogs show by themselves, as soon as it starts.
    let setup = Setup::new(dogwatch_core::Mode::Headless, session.cwd.clone(), args, new.env);
    dogwatch_agents::driver(&session.agent)
        .map(|driver| driver.obstacles(&setup, &session.cwd))
        .unwrap_or_default()
}
