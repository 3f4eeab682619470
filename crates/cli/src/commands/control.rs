//! `answer`, `interrupt`, `stop`, `resume`, `restart`, `rename`, `rm` and `auto`.

use dogwatch_api::{Client, Control, ListQuery, NewAnswer, Session, SessionChange};

use crate::arguments::{Many, Name, Switch};
use crate::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::render;
use crate::terminal::{say, warn};

pub async fn answer(connection: &Connection, name: &str, answer: String, request: Option<String>) -> Outcome {
    let session = connection.live().await?.answer(name, &NewAnswer { answer, request }).await?;
    // One answer can bring up the next question.
    match connection
        .client
        .inbox()
        .await?
        .iter()
        .find(|item| item.session == session.name && item.request.is_some())
    {
        Some(next) => say(&render::inbox_item(next)),
        None => say(&summary(&session)),
    }
    Ok(())
}

pub async fn control(connection: &Connection, many: Many, control: Control) -> Outcome {
    let applies = |session: &Session| match control {
        Control::Interrupt => ["working", "needs_input"].contains(&session.state.as_str()),
        Control::Stop => session.state != "stopped",
        Control::Resume => session.pid.is_none(),
        Control::Restart => session.pid.is_some(),
    };
    for_each(connection, many, applies, async |client, name| {
        let session = client.control(name, control).await?;
        let fell_short = match control {
            Control::Interrupt => false,
            Control::Stop => session.state != "stopped",
            Control::Resume | Control::Restart => session.pid.is_none(),
        };
        if fell_short {
            return Err(Failure::stuck(client, &session).await);
        }
        Ok(summary(&session))
    })
    .await
}

pub async fn rename(connection: &Connection, name: &str, new_name: String) -> Outcome {
    let change = SessionChange { name: Some(new_name), auto: None };
    say(&format!("{name} is now {}", connection.live().await?.change(name, &change).await?.name));
    Ok(())
}

pub async fn remove(connection: &Connection, many: Many, force: bool) -> Outcome {
    let is_at_rest = |session: &Session| force || ["stopped", "failed"].contains(&session.state.as_str());
    for_each(connection, many, is_at_rest, async |client, name| {
        if force {
            client.control(name, Control::Stop).await?;
        }
        Ok(match client.remove(name).await?.queued {
            0 => format!("{name} removed"),
            queued => format!("{name} removed, with {queued} queued"),
        })
    })
    .await
}

pub async fn auto(connection: &Connection, switch: Switch, name: Option<Name>) -> Outcome {
    let change = SessionChange { name: None, auto: Some(switch == Switch::On) };
    let many = Many { all: name.is_none(), names: name.into_iter().collect() };
    for_each(
        connection,
        many,
        |_| true,
        async |client, name| {
            Ok(format!(
                "{name}: auto {}",
                if client.change(name, &change).await?.auto { "on" } else { "off" }
            ))
        },
    )
    .await
}

/// One session's failure doesn't spare the others.
async fn for_each(
    connection: &Connection,
    many: Many,
    applies: impl Fn(&Session) -> bool,
    act: impl AsyncFn(&Client, &str) -> Outcome<String>,
) -> Outcome {
    let client = connection.live().await?;
    let mut names: Vec<String> = many.names.iter().map(|name| name.to_string()).collect();
    if many.all {
        let sessions = client.sessions(&ListQuery { all: true }).await?;
        names = sessions.into_iter().filter(applies).map(|session| session.name).collect();
        if names.is_empty() {
            warn("there is no session that this applies to");
        }
    }
    let mut outcome = Ok(());
    for name in names {
        match act(client, &name).await {
            Ok(line) => say(&line),
            Err(failure) => {
                failure.report();
                outcome = Err(Failure::Reported);
            }
        }
    }
    outcome
}

fn summary(session: &Session) -> String {
    format!("{} is {}", session.name, session.state)
}
