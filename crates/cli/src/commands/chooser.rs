//! Which session `attach` opens when it is given no name.

use std::io::{self, Write};

use dogwatch_api::{Session, Via};
use ratatui::crossterm::cursor::MoveUp;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use ratatui::crossterm::queue;
use ratatui::crossterm::terminal::{self, Clear, ClearType, DisableLineWrap, EnableLineWrap};

use super::here::{self, Purpose};
use super::run::is_on_terminal;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::render;
use crate::output::terminal::{Tint, brief, columns, table};

/// The one in this directory, or else the person's choice.
pub async fn session_to_attach(connection: &Connection) -> Outcome<String> {
    connection.require_person_without_starting("attach").await?;
    let sessions = here::all_sessions(connection).await?;
    let near = here::candidates(&sessions, Purpose::Change);
    let can_attach = |session: &&Session| here::is_live(session) && session.via != Via::Fleet;
    let mut offered: Vec<&Session> = sessions.iter().filter(can_attach).collect();
    offered.sort_by_key(|session| (!session.needs_person, !near.contains(session)));
    match (&near[..], &offered[..]) {
        ([only], _) if here::is_live(only) || offered.is_empty() => Ok(only.name.clone()),
        (_, []) => Err(Failure::new("no session is running; `dogwatch ls --all` lists the stopped ones")),
        _ if !is_on_terminal() => Err(Failure::Usage(format!(
            "attach needs a terminal to offer a choice; name one of {}",
            here::listed(&offered)
        ))),
        _ => Ok(offered[choose(&offered)?.ok_or(Failure::Reported)?].name.clone()),
    }
}

/// `None` if the person leaves. A number waits for Enter, which would otherwise go on to the agent's dialog.
fn choose(rows: &[&Session]) -> io::Result<Option<usize>> {
    let mut menu = Menu::open()?;
    let (mut chosen, mut number) = (0, 0);
    loop {
        menu.draw(rows, chosen)?;
        let Event::Key(key) = event::read()? else { continue };
        let (typed, last) = (std::mem::take(&mut number), rows.len() - 1);
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(Some(chosen)),
            (KeyCode::Esc | KeyCode::Char('q'), _) | (KeyCode::Char('c' | 'd'), true) => return Ok(None),
            (KeyCode::Up | KeyCode::Char('k'), _) | (KeyCode::Char('p'), true) => {
                chosen = chosen.checked_sub(1).unwrap_or(last);
            }
            (KeyCode::Down | KeyCode::Tab | KeyCode::Char('j'), _) | (KeyCode::Char('n'), true) => {
                chosen = (chosen + 1) % rows.len();
            }
            (KeyCode::Home, _) => chosen = 0,
            (KeyCode::End, _) => chosen = last,
            (KeyCode::Char(digit @ '0'..='9'), false) => {
                let digit = usize::from(digit as u8 - b'0');
                if let Some(row) =
                    [typed * 10 + digit, digit].into_iter().find(|it| (1..=rows.len()).contains(it))
                {
                    (number, chosen) = (row, row - 1);
                }
            }
            _ => {}
        }
    }
}

/// Drawn below the prompt. Dropping it erases it, and restores the terminal.
struct Menu {
    lines_above_cursor: u16,
}

impl Menu {
    fn open() -> io::Result<Self> {
        terminal::enable_raw_mode().map(|()| Self { lines_above_cursor: 0 })
    }

    fn draw(&mut self, sessions: &[&Session], chosen: usize) -> io::Result<()> {
        // The heading, the question and the person's own command stay in view.
        let room =
            dogwatch_holder::viewer::terminal_size().map_or(24, |size| size.rows).saturating_sub(3).max(1);
        let first = (chosen + 1).saturating_sub(room.into());
        let row = |(place, session): (usize, &&Session)| {
            let (mark, tint) = if place == chosen { ('>', Tint::Bold) } else { (' ', Tint::Plain) };
            let note = session.detail.as_ref().filter(|_| session.needs_person).map(|it| brief(it, 200));
            [
                (format!("{mark} {} {}", place + 1, brief(&session.name, usize::MAX)), tint),
                render::state(session),
                (brief(&session.agent, usize::MAX), Tint::Plain),
                (note.unwrap_or_else(|| render::directory(&session.cwd)), Tint::Faint),
            ]
        };
        let rows = sessions.iter().enumerate().skip(first).take(room.into()).map(row);
        let lines = table(["    NAME", "STATE", "AGENT", ""], rows.collect());
        let mut frame = self.erasure()?;
        queue!(frame, DisableLineWrap)?;
        self.lines_above_cursor = 0;
        for line in lines {
            write!(frame, "{line}\r\n")?;
            self.lines_above_cursor += 1;
        }
        let question = format!(
            "Attach to {} of {}? Arrows or a number, then Enter. Esc leaves.",
            chosen + 1,
            sessions.len()
        );
        write!(frame, "{}", brief(&question, columns().saturating_sub(1)))?;
        queue!(frame, EnableLineWrap)?;
        show(&frame)
    }

    fn erasure(&self) -> io::Result<Vec<u8>> {
        let mut codes = b"\r".to_vec();
        if self.lines_above_cursor > 0 {
            queue!(codes, MoveUp(self.lines_above_cursor))?;
        }
        queue!(codes, Clear(ClearType::FromCursorDown)).map(|()| codes)
    }
}

impl Drop for Menu {
    fn drop(&mut self) {
        let _ = self.erasure().and_then(|codes| show(&codes));
        let _ = terminal::disable_raw_mode();
    }
}

fn show(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
}
