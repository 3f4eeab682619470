//! `dogwatch top`: the terminal dashboard.

mod draw;
mod feed;
mod jobs;
mod keys;
mod model;

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::time::Duration;

use dogwatch_api::{NewAnswer, Session, Via};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;
use tokio::io::{AsyncBufReadExt, BufReader, Interest};
use tokio::net::unix::pipe::Receiver;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};
use tokio::task::{LocalSet, spawn_local};

use self::keys::Command;
use self::model::{Event, Model};
use crate::client::connection::Connection;
use crate::commands::messages;
use crate::failure::{Failure, Outcome};

/// Redraws, so that the ages stay current.
const BETWEEN_DRAWS: Duration = Duration::from_secs(1);

pub async fn top(connection: &Connection) -> Outcome {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Failure::new("top needs a terminal; from a script use `dogwatch ls --json`"));
    }
    connection.live().await?;
    let mut connection = connection.clone();
    connection.is_quiet = true;
    let outcome = LocalSet::new().run_until(run(&connection)).await;
    leave_screen();
    outcome
}

async fn run(connection: &Connection) -> Outcome {
    let (sender, mut events) = mpsc::unbounded_channel();
    let (previewed, wanted) = watch::channel(None);
    spawn_local(feed::follow_updates(connection.clone(), sender.clone()));
    spawn_local(feed::follow_conversation(connection.clone(), wanted, sender.clone()));
    // Standard input is only polled. A thread that read keys would steal them from an attached agent.
    let input = Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?)?;
    let mut resized = signal(SignalKind::window_change())?;
    let (mut terminate, mut hangup) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    // An attached agent's Ctrl-C reaches this process too, where the viewer leaves the terminal's signals on.
    let _interrupt = signal(SignalKind::interrupt())?;
    let (mut terminal, mut model) = (enter_screen()?, Model::default());
    loop {
        let has_conversation = |it: &&Session| it.is_local() || (it.via == Via::Ssh && !it.stale);
        let selected = model.selected().filter(has_conversation).map(|session| session.id.clone());
        previewed.send_if_modified(|shown| std::mem::replace(shown, selected.clone()) != selected);
        terminal.draw(|frame| draw::draw(frame, &mut model))?;
        tokio::select! {
            ready = input.ready(Interest::READABLE) => match ready?.is_read_closed() {
                true => return Ok(()),
                // It is about to be drained, so the next wait is for new keys.
                false => drop(input.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()))),
            },
            Some(first) = events.recv() => {
                std::iter::once(first).chain(std::iter::from_fn(|| events.try_recv().ok())).for_each(|it| model.apply(it));
                continue;
            }
            _ = resized.recv() => {}
            _ = terminate.recv() => return Ok(()),
            _ = hangup.recv() => return Ok(()),
            () = tokio::time::sleep(BETWEEN_DRAWS) => {}
        }
        while event::poll(Duration::ZERO)? {
            match keys::press(&mut model, event::read()?) {
                None => {}
                Some(Command::Quit) => return Ok(()),
                Some(Command::Attach(id)) => {
                    leave_screen();
                    model.apply(Event::Done(attach(connection, &id).await));
                    terminal = enter_screen()?;
                }
                Some(command) => {
                    let (connection, sender) = (connection.clone(), sender.clone());
                    spawn_local(async move { sender.send(Event::Done(execute(&connection, command).await)) });
                }
            }
        }
    }
}

fn enter_screen() -> io::Result<DefaultTerminal> {
    let terminal = ratatui::try_init()?;
    execute!(io::stdout(), EnableBracketedPaste).map(|()| terminal)
}

fn leave_screen() {
    let _ = execute!(io::stdout(), DisableBracketedPaste, ratatui::crossterm::cursor::Show);
    let _ = ratatui::try_restore();
}

/// In a process of its own, since attaching to a pane ends by becoming tmux.
async fn attach(connection: &Connection, id: &str) -> Outcome<String> {
    let mut command = tokio::process::Command::new(
        dogwatch_config::programs::Programs::of_command(&connection.paths)?.dogwatch,
    );
    let mut attached = command.args(["attach", id]).stderr(std::process::Stdio::piped()).spawn()?;
    let mut last = String::new();
    if let Some(mut lines) = attached.stderr.take().map(|log| BufReader::new(log).lines()) {
        while let Ok(Some(line)) = lines.next_line().await {
            last = line.trim_start_matches("dogwatch: ").to_owned();
            crate::output::terminal::warn(&last);
        }
    }
    if attached.wait().await?.success() { Ok(String::new()) } else { Err(Failure::new(last)) }
}

async fn execute(connection: &Connection, command: Command) -> Outcome<String> {
    let client = &connection.client;
    Ok(match command {
        Command::Send { session, text } => {
            format!("queued as {}", messages::queue(connection, &session, text, None).await?.id)
        }
        Command::Answer { session, request, answer } => {
            let answer = NewAnswer { answer, request: Some(request), ..NewAnswer::default() };
            crate::output::render::answered(&client.answer(&session, &answer).await?)
        }
        Command::Control(session, control) => {
            crate::output::render::sentence(&client.control(&session, control).await?)
        }
        Command::Dismiss(id) => client.dismiss(&id).await.map(|_| "dismissed".to_owned())?,
        Command::Unsend(id) => client.unsend(&id).await.map(|_| "dismissed".to_owned())?,
        Command::Attach(_) | Command::Quit => String::new(),
    })
}
