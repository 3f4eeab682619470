//! `demo`: scripted agents under the real daemon, holders and core, in a home of their own.

use std::path::Path;
use std::time::Duration;

use dogwatch_api::{Client, Control, EventQuery, ListQuery, NewSession, StateQuery};
use dogwatch_daemon::Paths;
use dogwatch_os::{Native, Processes, Signal};
use tokio::signal::unix::{SignalKind, signal};

use super::daemon;
use crate::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::render;
use crate::terminal::{Tint, warn};

const VICTIM: &str = "api";
/// Each session, its first message, and the state that this leads to.
const CAST: [(&str, &str, &str); 3] = [
    (VICTIM, "migrate the database, and take your time", "working"),
    ("docs", "fix the typos", "idle"),
    ("deploy", "ship it, but ask first", "needs_input"),
];
const LONGEST: Duration = Duration::from_secs(60);

pub async fn demo() -> Outcome {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let home = tempfile::Builder::new().prefix("dogwatch-demo-").tempdir()?;
    let connection = Connection::to(Paths::under(home.path()));
    let client = connection.live().await?;
    // Printed once all is cleaned up, since a closed pipe ends the program.
    let mut story = Vec::new();
    let played = tokio::select! {
        played = tokio::time::timeout(LONGEST, play(client, home.path(), &mut story)) => {
            played.unwrap_or_else(|_| Err(Failure::Timeout("the demo got stuck".to_owned())))
        }
        _ = interrupt.recv() => Err(Failure::new("interrupted")),
        _ = terminate.recv() => Err(Failure::new("interrupted")),
        _ = hangup.recv() => Err(Failure::Reported),
    };
    for session in client.sessions(&ListQuery { all: true }).await? {
        if let Err(error) = client.control(&session.name, Control::Stop).await {
            warn(&format!("can't stop {}: {error}", session.name));
        }
    }
    daemon::stop(&connection).await?;
    home.close()?;
    story.iter().for_each(|line| crate::terminal::say(line));
    played
}

async fn play(client: &Client, home: &Path, story: &mut Vec<String>) -> Outcome {
    let heading = |text: &str| Tint::Bold.on(text);
    let env = std::env::var("PATH").map(|path| ("PATH".to_owned(), path));
    for (name, message, state) in CAST {
        let cwd = home.join(name);
        std::fs::create_dir(&cwd)?;
        let (agent, message) = ("scripted".to_owned(), Some(message.to_owned()));
        let env = env.iter().cloned().collect();
        client
            .create(&NewSession { agent, cwd, headless: true, message, env, ..NewSession::default() })
            .await?;
        client.wait(name, &StateQuery { state: state.to_owned() }).await?;
    }
    wait_for_tool(client).await?;
    story.push(heading("Three scripted agents run under a real daemon, in a scratch home:\n"));
    story.extend(render::sessions(&client.sessions(&ListQuery::default()).await?));

    let before = client.why(VICTIM).await?;
    let agent = before.session.pid.map(|pid| Native.identify(pid)).transpose()?.flatten();
    let agent = agent.ok_or_else(|| Failure::new("the scripted agent is gone already"))?;
    story.push(heading(&format!("\n{VICTIM} is inside a tool call. kill -9 {}:\n", agent.pid)));
    Native.signal(&agent, Signal::KILL)?;
    client.wait(VICTIM, &StateQuery { state: "idle".to_owned() }).await?;
    let after = before.recent.last().map_or(0, |event| event.seq);
    let events = client
        .events(&EventQuery { session: Some(VICTIM.to_owned()), after, ..EventQuery::default() })
        .await?;
    story.extend(events.iter().map(render::event));

    story.push(heading("\nIt is back in the same conversation, and was told once what happened:"));
    story.extend(client.log(VICTIM, &Default::default()).await?.entries.iter().map(render::log_entry));
    story.push(heading("\nOnly one thing needs a person:\n"));
    story.extend(client.inbox().await?.iter().map(render::inbox_item));
    story.push(
        "\nAll of that is cleaned up. For the real thing: dogwatch run claude -m \"fix the tests\""
            .to_owned(),
    );
    Ok(())
}

async fn wait_for_tool(client: &Client) -> Outcome {
    let mut query = dogwatch_api::LogQuery { cursor: None, wait: true };
    loop {
        let page = client.log(VICTIM, &query).await?;
        if page.entries.iter().any(|entry| entry.speaker == "tool") {
            return Ok(());
        }
        query.cursor = Some(page.cursor);
    }
}
