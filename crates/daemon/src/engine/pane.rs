//! A loose run's pane, which stands in for a holder: it shows the screen, and takes each write at most once.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use dogwatch_agents::Writing;
use dogwatch_core::{
    Fact, MessageStatus, Pane, Presence, ProcessId, PromptBox, Reading, Session, State, WriteId,
};
use dogwatch_holder::protocol::Screen;
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;
use tokio::sync::Mutex;

use super::supervised::{Address, Supervised, Task};
use crate::records;
use crate::tmux::{self, Picture};

/// tmux tells nobody of a change. So a pane is looked at often after any news, and then ever less.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const TO_BE_DRAWN: Duration = Duration::from_secs(2);
const WHILE_A_MESSAGE_WAITS: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Only the newest writes are ever offered again.
const WRITES_REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Outlook {
    looking: Option<Task>,
    looked_at: Timestamp,
    /// What the last look found, until a probe has told of it.
    pub unreported: Option<(Presence, Option<String>)>,
    has_answered: bool,
    news: Option<(News, Timestamp)>,
    writing: Arc<Mutex<()>>,
}

/// What in a session goes with a change on its screen.
#[derive(Clone, Copy, PartialEq)]
struct News {
    reading: Reading,
    prompt_box: PromptBox,
    writes: u64,
    messages: u64,
}

impl Supervised {
    pub fn open_pane(&self) -> Option<(&Pane, &ProcessId)> {
        let run = &self.session.run;
        self.session.pane.as_ref().zip(run.agent.as_ref()).filter(|_| run.loose.is_some() && !run.is_over())
    }

    /// When the screen should next be read, though no probe asks for it.
    pub fn next_look(&mut self, now: Timestamp) -> Option<Timestamp> {
        self.open_pane().filter(|_| self.run.outlook.looking.is_none())?;
        let (session, outlook) = (&self.session, &mut self.run.outlook);
        let news = News {
            reading: session.run.evidence.reading,
            prompt_box: session.run.prompt_box,
            writes: session.counters.writes,
            messages: session.counters.messages,
        };
        outlook.news.take_if(|(known, _)| *known != news);
        let (_, since) = *outlook.news.get_or_insert((news, now));
        let age = Duration::try_from(outlook.looked_at.duration_since(since)).unwrap_or_default();
        let longest = longest_pause(session).or((age < TO_BE_DRAWN).then_some(TO_BE_DRAWN))?;
        outlook.looked_at.min(now).checked_add((age / 2).clamp(SHORTEST_PAUSE, longest)).ok()
    }

    pub fn look_at_pane(&mut self, address: Address, runtime: &tokio::runtime::Handle) {
        let Some((pane, agent)) = self.open_pane().filter(|_| self.run.outlook.looking.is_none()) else {
            return;
        };
        let (pane, agent) = (pane.clone(), agent.clone());
        let task = runtime.spawn(async move {
            let seen = tmux::look(&pane).await.map(|picture| (screen_of(&picture, &agent), picture.label));
            address.tell(move |supervised| supervised.note_look(seen));
        });
        self.run.outlook.looking = Some(Task(task.abort_handle()));
    }

    fn note_look(&mut self, seen: Result<(Screen, String), tmux::Error>) {
        let outlook = &mut self.run.outlook;
        (outlook.looking, outlook.looked_at) = (None, Timestamp::now());
        outlook.unreported = Some(match &seen {
            Ok(_) => (Presence::Alive, None),
            Err(tmux::Error::Gone) => (Presence::Gone, None),
            Err(silence) => (Presence::Alive, Some(silence.to_string())),
        });
        let had_answered = std::mem::replace(&mut outlook.has_answered, seen.is_ok());
        self.run.screen = None;
        if let Ok((screen, label)) = seen {
            self.run.screen = Some(screen);
            self.note(Fact::PaneIsCalled(label));
            if !had_answered {
                self.note(Fact::Reached);
            }
        }
        self.want_probe();
    }

    pub fn write_to_pane(
        &self,
        id: WriteId,
        writing: Writing,
        address: Address,
        runtime: &tokio::runtime::Handle,
    ) {
        let Some((pane, agent)) = self.open_pane() else { return };
        let (pane, agent, one_at_a_time) = (pane.clone(), agent.clone(), self.run.outlook.writing.clone());
        let written = self.written_file();
        runtime.spawn(async move {
            let _turn = one_at_a_time.lock().await;
            let was_written = written_ids(&written).is_ok_and(|ids| ids.contains(&id.0))
                || write(&pane, &agent, &writing, || remember(&written, id)).await;
            address.tell(move |supervised| {
                supervised.run.screen.take_if(|_| !was_written);
                supervised.note(if was_written { Fact::Wrote(id) } else { Fact::Declined(id) });
                supervised.want_probe();
            });
        });
    }

    fn written_file(&self) -> PathBuf {
        self.run_folder().path().join("written.json")
    }
}

/// `None` while nothing turns on the screen.
fn longest_pause(session: &Session) -> Option<Duration> {
    let (run, state) = (&session.run, session.status.state);
    let is_ready = state == State::Idle && session.next_message().is_some();
    if is_ready
        || run.control.is_some()
        || run.interrupted
        || session.messages_with(MessageStatus::Sent).next().is_some()
    {
        return Some(WHILE_A_MESSAGE_WAITS);
    }
    let is_unsettled =
        matches!(state, State::Starting | State::NeedsInput | State::Detecting | State::Limited);
    (is_unsettled || run.suspended).then_some(LONGEST_PAUSE)
}

/// A screen that its agent has left to a shell says nothing about it.
fn screen_of(picture: &Picture, agent: &ProcessId) -> Screen {
    let is_its = is_in_front(agent);
    let rows = if is_its { picture.rows.clone() } else { Vec::new() };
    Screen { token: picture.token(), seq: u64::MAX, typing: picture.is_typed_in, takes_paste: is_its, rows }
}

fn is_in_front(agent: &ProcessId) -> bool {
    let runs =
        Native.get(agent.pid).ok().flatten().is_some_and(|it| it.id == *agent && !it.exited && !it.stopped);
    runs && Native.job(agent.pid).is_some_and(|job| job.is_foreground)
}

/// Whether any of it may have been typed.
async fn write(
    pane: &Pane,
    agent: &ProcessId,
    writing: &Writing,
    remember: impl FnOnce() -> io::Result<()>,
) -> bool {
    let Ok(seen) = tmux::look(pane).await else { return false };
    let is_as_judged = writing.screen_token.is_none_or(|token| token == seen.token() && !seen.is_typed_in);
    if !is_as_judged || !is_in_front(agent) || remember().is_err() {
        return false;
    }
    // If the agent dies just now, its shell gets the text. It must not get the Enter too.
    let body = writing.text.strip_suffix('\r').filter(|body| !body.is_empty());
    let mut typed = tmux::write(pane, &seen, body.unwrap_or(&writing.text)).await;
    if body.is_some() && typed.is_ok() && is_in_front(agent) {
        typed = tmux::write(pane, &seen, "\r").await;
    }
    if let Err(error) = typed {
        tracing::warn!(%error, pane = pane.label, "a write may not have arrived");
    }
    true
}

fn written_ids(file: &Path) -> io::Result<Vec<u64>> {
    match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        text => Ok(serde_json::from_slice(&text?)?),
    }
}

/// Before the write, so that a daemon that follows a crash never makes it again.
fn remember(file: &Path, WriteId(id): WriteId) -> io::Result<()> {
    let mut ids = written_ids(file)?;
    ids.push(id);
    records::write(file, &serde_json::to_vec(&ids[ids.len().saturating_sub(WRITES_REMEMBERED)..])?)
}
