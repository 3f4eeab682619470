//! `demo`: scripted agents under the real daemon, holders and core, in a home of their own.

pub mod backlog;

use std::path::Path;
use std::time::Duration;

use dogwatch_api::{
    Client, Event, EventQuery, ListQuery, MessageStatus, NewSession, Speaker, State, StateQuery,
};
use dogwatch_os::{Native, Processes, Signal};

use super::follow::within;
use super::scratch::in_scratch_home;
use crate::failure::{Failure, Outcome};
use crate::output::render;
use crate::output::terminal::{Tint, say};

const VICTIM: &str = "api";
/// Each session, its first message, and the state that this leads to.
const CAST: [(&str, &str, State); 3] = [
    (VICTIM, "migrate the database, and take your time", State::Working),
    ("docs", "fix the typos", State::Idle),
    ("deploy", "ship it, but ask first", State::NeedsInput),
];
/// Each later session, its first message, and what befalls it.
const MISHAPS: [(&str, &str, &str); 2] = [
    (
        "search",
        "rebuild the index, and get stuck",
        "gets no word from its model. Its watch.wedge_after is 1s",
    ),
    ("billing", "add invoices, and use it all up", "hits a usage limit that resets in two seconds"),
];
const LONGEST: Duration = Duration::from_secs(60);

pub async fn demo() -> Outcome {
    let mut story = Vec::new();
    let played = in_scratch_home(Default::default(), async |connection| {
        let home = connection.paths.home.clone().unwrap_or_default();
        let played = within(Some(LONGEST), play(&connection.client, &home, &mut story)).await;
        played.unwrap_or_else(|| Err(Failure::Timeout("the demo got stuck".to_owned())))
    });
    let played = played.await;
    story.iter().for_each(|line| say(line));
    played
}

async fn play(client: &Client, home: &Path, story: &mut Vec<String>) -> Outcome {
    let heading = |text: &str| Tint::Bold.on(text);
    for (name, message, state) in CAST {
        start(client, home, name, message).await?;
        client.wait(name, &StateQuery::any_of([&state])).await?;
    }
    wait_for_tool(client).await?;
    story.push(heading("Three scripted agents run under a real daemon, in a scratch home:\n"));
    story.extend(render::sessions(&client.sessions(&ListQuery::default()).await?));

    let before = client.why(VICTIM).await?;
    let agent = before.session.pid.map(|pid| Native.identify(pid)).transpose()?.flatten();
    let agent = agent.ok_or_else(|| Failure::new("the scripted agent is gone already"))?;
    story.push(heading(&format!("\n{VICTIM} is inside a tool call. kill -9 {}:\n", agent.pid)));
    Native.signal(&agent, Signal::KILL)?;
    let after = before.recent.last().map_or(0, |event| event.seq);
    story.extend(until_idle(client, VICTIM, after).await?.iter().map(render::event));

    story.push(heading("\nIt is back in the same conversation, and was told once what happened:"));
    story.extend(client.log(VICTIM, &Default::default()).await?.entries.iter().map(render::log_entry));
    for (name, message, mishap) in MISHAPS {
        start(client, home, name, message).await?;
        story.push(heading(&format!("\n{name} {mishap}:\n")));
        let events = until_idle(client, name, 0).await?;
        let is_receipt = |event: &&Event| event.message_status() == Some(MessageStatus::Received);
        story.extend(events.iter().skip_while(|event| !is_receipt(event)).map(render::event));
    }
    story.push(heading("\nOnly one thing needs a person:\n"));
    story.extend(client.inbox().await?.iter().map(render::inbox_item));
    backlog::play(client, home, story).await?;
    story.push(
        "\nAll of that is cleaned up. For the real thing: dogwatch run claude -m \"fix the tests\""
            .to_owned(),
    );
    Ok(())
}

async fn start(client: &Client, home: &Path, name: &str, message: &str) -> Outcome {
    let cwd = home.join(name);
    std::fs::create_dir(&cwd)?;
    let new = NewSession {
        agent: "scripted".to_owned(),
        cwd,
        headless: Some(true),
        message: Some(message.to_owned()),
        env: std::env::var("PATH").map(|path| ("PATH".to_owned(), path)).into_iter().collect(),
        settings: [("watch.wedge_after".to_owned(), "1s".to_owned())].into(),
        ..NewSession::default()
    };
    client.create(&new).await?;
    Ok(())
}

/// Its events from `after` until its work is done.
async fn until_idle(client: &Client, name: &str, after: i64) -> Outcome<Vec<Event>> {
    client.wait(name, &StateQuery::any_of([&State::Idle])).await?;
    Ok(client.events(&EventQuery { session: Some(name.to_owned()), after, ..EventQuery::default() }).await?)
}

async fn wait_for_tool(client: &Client) -> Outcome {
    let mut query = dogwatch_api::LogQuery { wait: true, ..Default::default() };
    loop {
        let page = client.log(VICTIM, &query).await?;
        if page.entries.iter().any(|entry| entry.speaker == Speaker::Tool) {
            return Ok(());
        }
        query.cursor = Some(page.cursor);
    }
}
