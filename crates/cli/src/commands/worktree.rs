//! `run --worktree` and `run --issue`.
//!
//! For a person the daemon prepares the worktree. It refuses to for an agent, whose sandbox the set-up would escape.
//! So inside a session this process takes the same steps, with no more permission than the agent has.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use dogwatch_api::{
    Client, Code, Error, LaunchEvent, LaunchPlan, NewSession, Problem, Session, WorktreeQuery,
};
use dogwatch_config::programs::Programs;
use dogwatch_workspace::{Launcher, Sessions};
use tokio::time::Instant;

use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::warn;

pub async fn plan(connection: &Connection, new: NewSession) -> Outcome<LaunchPlan> {
    match own_launcher(connection, &new).await? {
        Some(launcher) => launcher.plan(new).await,
        None => connection.plan(new).await,
    }
}

pub async fn create(connection: &Connection, new: NewSession, will_attach: bool) -> Outcome<Session> {
    /// The agent starts meanwhile, and its screen then scrolls the notices away.
    const TO_READ_A_NOTICE: Duration = Duration::from_secs(3);
    match own_launcher(connection, &new).await? {
        Some(launcher) => launcher.create(new).await,
        None => {
            let mut told_at = Vec::new();
            let showing = |progress| {
                if matches!(progress, LaunchEvent::Notice { .. }) {
                    told_at.push(Instant::now());
                }
                show(progress);
            };
            let session = follow(&connection.client, &new, showing).await?;
            // The first only names the worktree.
            if will_attach && let [_, .., told_at] = told_at[..] {
                tokio::time::sleep_until(told_at + TO_READ_A_NOTICE).await;
            }
            Ok(session)
        }
    }
}

/// `None` for a person.
async fn own_launcher<'a>(
    connection: &'a Connection,
    new: &NewSession,
) -> Outcome<Option<Launcher<'a, Connection>>> {
    if connection.may_start && connection.client.caller(&Default::default()).await?.session.is_none() {
        return Ok(None);
    }
    // git is about to run with them, before the daemon could refuse.
    if new.pinned_env.iter().any(|name| std::env::var(name).ok().as_ref() != new.env.get(name)) {
        connection.require_person("set variables for a session").await?;
    }
    let paths = &connection.paths;
    Ok(Some(Launcher { program: Programs::of_command(paths)?.dogwatch, paths, sessions: connection }))
}

/// Has the daemon prepare the worktree and start the session.
pub async fn follow(
    client: &Client,
    new: &NewSession,
    mut show: impl FnMut(LaunchEvent),
) -> Result<Session, Error> {
    let mut events = client.launch(new).await?;
    while let Some(event) = events.next().await? {
        match event {
            LaunchEvent::Started { session } => return Ok(*session),
            LaunchEvent::Failed { problem } => return Err(Error::Refused(problem)),
            progress => show(progress),
        }
    }
    Err(Error::Refused(Problem::new(
        Code::Cut,
        "the daemon went away during the launch; any worktree is kept, so run this again unless `dogwatch ls` has \
         the session",
    )))
}

fn show(progress: LaunchEvent) {
    match progress {
        LaunchEvent::Notice { text } => warn(&text),
        // Standard output is for the session's name.
        LaunchEvent::Output { text } => drop(io::stderr().write_all(text.as_bytes())),
        LaunchEvent::Started { .. } | LaunchEvent::Failed { .. } | LaunchEvent::Unknown => {}
    }
}

impl Sessions for Connection {
    type Created = Session;
    type Error = Failure;

    async fn plan(&self, new: NewSession) -> Outcome<LaunchPlan> {
        Ok(self.client.plan_launch(&new).await?)
    }

    async fn create(&self, new: NewSession) -> Outcome<Session> {
        Ok(self.client.create(&new).await?)
    }

    async fn users_of(&self, worktree: PathBuf) -> Outcome<Vec<String>> {
        let users = self.client.worktree_users(&WorktreeQuery { path: Some(worktree) }).await?;
        Ok(users.into_iter().map(|session| session.name).collect())
    }

    async fn report(&self, event: LaunchEvent) {
        show(event);
    }
}
