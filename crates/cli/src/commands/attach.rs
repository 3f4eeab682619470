//! `attach`, which stays with a session from one run to the next.

use std::io::{self, IsTerminal};

use dogwatch_api::{EventQuery, Session};
use dogwatch_holder::folder::RunFolder;
use dogwatch_holder::viewer::{self, Options, Outcome as Left};

use super::converse;
use crate::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::render;
use crate::terminal::warn;

pub async fn attach(connection: &Connection, name: &str) -> Outcome {
    let mut attachment = connection.live().await?.attach(name).await?;
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Failure::new(
            "attach needs a terminal; from a script use `dogwatch send` and `dogwatch logs -f`",
        ));
    }
    if attachment.session.mode == "headless" {
        return converse::converse(connection, name, &attachment.detach_key).await;
    }
    let mut has_attached = false;
    loop {
        let session = &attachment.session;
        if session.state == "stopped" && has_attached {
            warn(&format!("{name} has stopped; `dogwatch resume {name}` brings it back"));
            return Ok(());
        }
        if is_at_rest(session) {
            return Err(Failure::new(format!(
                "{}; `dogwatch resume {name}` starts it again",
                render::sentence(session)
            )));
        }
        if session.holder_pid.is_some() {
            has_attached = true;
            let key = &attachment.detach_key;
            let options = Options {
                detach_key: key.parse()?,
                banner: format!("dogwatch: {name}. Press {key} to detach."),
            };
            match viewer::attach(&RunFolder::new(&attachment.folder), &options) {
                Ok(Left::Detached) => {
                    warn(&format!(
                        "detached from {name}, which runs on; `dogwatch attach {name}` returns to it"
                    ));
                    return Ok(());
                }
                Ok(Left::Ended | Left::Lost) | Err(viewer::Error::Connect { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        wait_for_next_run(connection, name, session.run).await?;
        attachment = connection.persist(async |client| client.attach(name).await).await?;
    }
}

fn is_at_rest(session: &Session) -> bool {
    ["stopped", "failed"].contains(&session.state.as_str())
}

async fn wait_for_next_run(connection: &Connection, name: &str, run: u32) -> Outcome {
    let mut told = String::new();
    loop {
        let why = connection.persist(async |client| client.why(name).await).await?;
        if why.session.run > run || is_at_rest(&why.session) {
            return Ok(());
        }
        let news = format!("{}; next: {} (Ctrl-C leaves)", render::sentence(&why.session), why.next);
        if ["dead", "detecting"].contains(&why.session.state.as_str()) && news != told {
            warn(&news);
            told = news;
        }
        let after = why.recent.last().map_or(0, |event| event.seq);
        let query = EventQuery { session: Some(name.to_owned()), since: None, after, wait: true };
        connection.persist(async |client| client.events(&query).await).await?;
    }
}
