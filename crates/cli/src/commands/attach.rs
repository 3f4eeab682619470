//! `attach`, which stays with a session from one run to the next.

use std::os::unix::process::CommandExt;
use std::process;
use std::time::Duration;

use dogwatch_api::{Mode, Origin, PaneAddress, Reason, Session, State};
use dogwatch_core::ActionKind;
use dogwatch_holder::folder::RunFolder;
use dogwatch_holder::record::Entry;
use dogwatch_holder::spool;
use dogwatch_holder::viewer::{self, Options, Outcome as Left};
use dogwatch_os::{Native, Processes, tty};

use super::follow::{news_after, within};
use super::remote::Remote;
use super::{client, converse, run};
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{printable, say, warn};
use crate::output::{advice, render};

pub async fn attach(connection: &Connection, name: &str) -> Outcome {
    if let Some((remote, name)) = Remote::of(connection, name) {
        return remote.attach(connection, name).await;
    }
    let mut attachment = connection.live().await?.attach(name).await?;
    require_terminal()?;
    let session = &attachment.session;
    if (session.origin != Origin::Started || session.only_watched)
        && session.holder_pid.is_none()
        && attachment.pane.is_none()
    {
        match (session.pid, &session.state) {
            (None, State::Starting) => {}
            (None, _) => return Err(Failure::stuck(&connection.client, session).await),
            (Some(pid), _) => {
                return Err(Failure::new(format!(
                    "{name} is process {pid}, in no tmux pane that is known; {} follows it",
                    advice::sentence(ActionKind::FollowLogs.on(name))
                )));
            }
        }
    }
    if attachment.session.mode == Mode::Headless && attachment.pane.is_none() {
        return converse::converse(connection, &attachment.session, &attachment.detach_key).await;
    }
    let (mut was_attached, mut seen_to_its_end) = (false, None);
    loop {
        if let Some(pane) = &attachment.pane {
            let error = tmux_client_for(pane).exec();
            return Err(Failure::new(format!("can't run tmux: {error}")));
        }
        let session = &attachment.session;
        let name = &session.name;
        let folder = RunFolder::new(&attachment.folder);
        // A plain program has no log, and may have ended before anyone could look.
        if is_at_rest(session) && session.conversation.is_none() && seen_to_its_end != Some(session.run) {
            last_screen(&folder).into_iter().for_each(|screen| say(&printable(&screen)));
        }
        if session.reason == Some(Reason::Finished) || (session.state == State::Stopped && was_attached) {
            warn(&format!(
                "{name} has stopped; {} brings it back",
                advice::sentence(ActionKind::Resume.on(name))
            ));
            return Ok(());
        }
        if is_at_rest(session) {
            return Err(Failure::stuck(&connection.client, session).await);
        }
        if session.holder_pid.is_some() {
            let key = &attachment.detach_key;
            let options = Options {
                detach_key: key.parse()?,
                banner: format!("dogwatch: {name}. Press {key} to detach."),
            };
            let left = match folder.launch().is_ok_and(|launch| launch.terminal.is_none()) {
                true => client::attach(connection, session, &folder, &options).await?,
                false => viewer::attach(&folder, &options),
            };
            match left {
                Ok(Left::Detached) => {
                    warn(&format!(
                        "detached from {name}, which runs on; {} returns to it",
                        advice::sentence(ActionKind::Attach.on(name))
                    ));
                    return Ok(());
                }
                Ok(Left::Ended) => (was_attached, seen_to_its_end) = (true, Some(session.run)),
                // A holder that is leaving hangs up on a new viewer, and on a slow one.
                Ok(Left::Lost) => was_attached = true,
                Err(viewer::Error::Connect { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        // Attaching again would wake it, only for it to doze off again.
        if wait_for_next_run(connection, session).await?.state == State::Asleep {
            warn(&format!("{name} is asleep; {} wakes it", advice::sentence(ActionKind::Attach.on(name))));
            return Ok(());
        }
        attachment = connection.persist(async |client| client.attach(&session.id).await).await?;
    }
}

pub fn require_terminal() -> Outcome {
    let needed = "attach needs a terminal; from a script use `dogwatch send` and `dogwatch logs -f`";
    if run::is_on_terminal() { Ok(()) } else { Err(Failure::new(needed)) }
}

fn is_at_rest(session: &Session) -> bool {
    session.state.is_final()
}

fn last_screen(folder: &RunFolder) -> Option<String> {
    folder.launch().ok()?.terminal?;
    let (spool, mut mark) = (spool::Reader::new(folder), spool::Mark::default());
    loop {
        let batch = spool.read(mark).ok()?;
        match batch.records.into_iter().last().map(|record| record.entry) {
            Some(Entry::Exited { last_words, .. }) => {
                return Some(last_words).filter(|words| !words.is_empty());
            }
            _ if batch.more => mark = batch.mark,
            _ => return None,
        }
    }
}

async fn wait_for_next_run(connection: &Connection, ended: &Session) -> Outcome<Session> {
    /// Most recoveries are over before anyone could read about them.
    const WORTH_TELLING: Duration = Duration::from_millis(500);
    let mut told = String::new();
    loop {
        let why = connection.persist(async |client| client.why(&ended.id).await).await?;
        if why.session.run > ended.run || is_at_rest(&why.session) || why.session.state == State::Asleep {
            return Ok(why.session);
        }
        if within(Some(WORTH_TELLING), news_after(connection, &why)).await.is_none() {
            let news = format!(
                "{}; next: {} (Ctrl-C leaves)",
                render::sentence(&why.session),
                advice::next_step(why.next.clone())
            );
            if std::mem::replace(&mut told, news.clone()) != news {
                warn(&news);
            }
            news_after(connection, &why).await?;
        }
    }
}

/// The client that takes the person at this terminal to the pane.
fn tmux_client_for(pane: &PaneAddress) -> process::Command {
    let address = std::env::var("TMUX").unwrap_or_default();
    let is_inside = tty::tmux_server_in(&address).is_some_and(|(_, pid)| pid == pane.server_pid);
    // The server's own program, since tmux refuses a client of another version.
    let mut tmux =
        process::Command::new(Native.same_program(pane.server_pid).unwrap_or_else(|| "tmux".into()));
    tmux.arg0("tmux").arg("-S").arg(&pane.socket);
    tmux.args(["select-window", "-t", &pane.id, ";", "select-pane", "-t", &pane.id, ";"]);
    tmux.args([if is_inside { "switch-client" } else { "attach-session" }, "-t", &pane.id]);
    if !is_inside {
        // It would refuse to run inside another tmux.
        tmux.env_remove("TMUX");
    }
    tmux
}
