//! Putting a request to a person who attaches before the agent has an interface that could show it.

use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use dogwatch_api::{Error, NewAnswer, Session};
use tokio::net::unix::pipe::Receiver;

use super::follow::news_after;
use crate::client::connection::Connection;
use crate::failure::Outcome;
use crate::output::terminal::{printable, say, warn};
use crate::output::{inbox_text, render};

/// Returns once `interface` exists or the run is over, or with `false` if the person leaves.
pub async fn settle(connection: &Connection, session: &Session, interface: &Path) -> Outcome<bool> {
    let mut shown = None;
    loop {
        let why = connection.persist(async |client| client.why(&session.id).await).await?;
        if interface.exists() || why.session.pid.is_none() || why.session.run != session.run {
            return Ok(true);
        }
        let Some(item) = connection.inbox_of(session).await?.into_iter().find(|item| item.request.is_some())
        else {
            news_after(connection, &why).await?;
            continue;
        };
        if shown != item.request {
            say(&printable(&inbox_text::body(&item).join("\n")));
            say(&format!("Type {}, then Enter. Ctrl-D detaches.", inbox_text::how_to_answer(&item)));
            shown = item.request;
        }
        let line = tokio::select! {
            line = typed_line() => line?,
            news = news_after(connection, &why) => {
                news?;
                continue;
            }
        };
        let Some(answer) = line else { return Ok(false) };
        let answer = NewAnswer { answer, request: shown.clone(), ..NewAnswer::default() };
        match connection.client.answer(&session.id, &answer).await {
            Ok(answered) => say(&printable(&render::answered(&answered))),
            Err(Error::Refused(problem)) => warn(&problem.error),
            Err(error) => return Err(error.into()),
        }
    }
}

/// It reads only once a line is there, since a read that was left waiting would take the interface's keys.
async fn typed_line() -> io::Result<Option<String>> {
    Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?)?.readable().await?;
    io::stdin().lines().next().transpose()
}
