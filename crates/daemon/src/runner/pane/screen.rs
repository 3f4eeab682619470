//! Reading the screen of an external run from its pane, as seldom as will do.

use std::time::Duration;

use dogwatch_core::{
    Fact, MessageStatus, Pane, Presence, ProcessId, PromptBox, Reading, Session, State, WriteId,
};
use dogwatch_holder::protocol::Screen;
use jiff::Timestamp;

use super::tmux::{self, Picture};
use super::writer::is_in_front;
use crate::runner::report::{RunEvent, RunReporter};
use crate::runner::supervised::{AbortOnDrop, Supervised};

/// tmux tells nobody of a change. So a pane is looked at often after any news, and then ever less.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const TO_BE_DRAWN: Duration = Duration::from_secs(2);
const WHILE_A_MESSAGE_WAITS: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct PaneWatch {
    looking: Option<AbortOnDrop>,
    looked_at: Timestamp,
    /// How many writes had been asked for when the last look began.
    writes: u64,
    /// What the last look found, until a probe has told of it.
    pub unreported: Option<(Presence, Option<String>)>,
    has_answered: bool,
    news: Option<(News, Timestamp)>,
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
        self.session.pane().zip(run.agent.as_ref()).filter(|_| run.external.is_some() && !run.is_over())
    }

    /// When the screen should next be read, though no probe asks for it.
    pub fn next_look(&mut self, now: Timestamp) -> Option<Timestamp> {
        self.open_pane().filter(|_| self.run.pane_watch.looking.is_none())?;
        let (session, pane_watch) = (&self.session, &mut self.run.pane_watch);
        let news = News {
            reading: session.run.evidence().reading,
            prompt_box: session.run.prompt_box(),
            writes: session.counters().writes,
            messages: session.counters().messages,
        };
        pane_watch.news.take_if(|(known, _)| *known != news);
        let (_, since) = *pane_watch.news.get_or_insert((news, now));
        let age = Duration::try_from(pane_watch.looked_at.duration_since(since)).unwrap_or_default();
        let longest = longest_pause(session).or((age < TO_BE_DRAWN).then_some(TO_BE_DRAWN))?;
        pane_watch.looked_at.min(now).checked_add((age / 2).clamp(SHORTEST_PAUSE, longest)).ok()
    }

    pub fn look_at_pane(&mut self, reporter: RunReporter, runtime: &tokio::runtime::Handle) {
        let Some((pane, agent)) = self.open_pane().filter(|_| self.run.pane_watch.looking.is_none()) else {
            return;
        };
        let (pane, agent, writes) = (pane.clone(), agent.clone(), self.session.counters().writes);
        let task = runtime.spawn(async move {
            let seen = tmux::look(&pane).await.map(|picture| (screen_of(&picture, &agent), picture.label));
            reporter.send(RunEvent::PaneRead { seen, writes });
        });
        self.run.pane_watch.looking = Some(AbortOnDrop(task.abort_handle()));
    }

    /// Its screen was read after this write was asked for.
    pub fn has_looked_since(&self, write: WriteId) -> bool {
        self.run.screen.is_some() && self.run.pane_watch.writes >= write.0
    }

    pub fn note_look(&mut self, seen: Result<(Screen, String), tmux::Error>, writes: u64) {
        let pane_watch = &mut self.run.pane_watch;
        (pane_watch.looking, pane_watch.looked_at, pane_watch.writes) = (None, Timestamp::now(), writes);
        pane_watch.unreported = Some(match &seen {
            Ok(_) => (Presence::Alive, None),
            Err(tmux::Error::Gone) => (Presence::Gone, None),
            Err(silence) => (Presence::Alive, Some(silence.to_string())),
        });
        let had_answered = std::mem::replace(&mut pane_watch.has_answered, seen.is_ok());
        self.run.screen = None;
        if let Ok((screen, label)) = seen {
            self.run.screen = Some(screen).filter(|_| self.external_stop() != Some(Fact::Suspended(true)));
            self.note(Fact::PaneIsCalled(label));
            if !had_answered {
                self.note(Fact::Reached);
            }
        }
        self.want_probe();
    }
}

/// `None` while nothing turns on the screen.
fn longest_pause(session: &Session) -> Option<Duration> {
    let (run, state) = (&session.run, session.status.state);
    let is_ready = state == State::Idle && session.next_message().is_some();
    if is_ready
        || run.control().is_some()
        || run.interrupted()
        || session.messages_with(MessageStatus::Sent).next().is_some()
    {
        return Some(WHILE_A_MESSAGE_WAITS);
    }
    let is_unsettled =
        matches!(state, State::Starting | State::NeedsInput | State::Detecting | State::Limited);
    (is_unsettled || run.is_suspended()).then_some(LONGEST_PAUSE)
}

/// A screen that its agent has left to a shell says nothing about it.
fn screen_of(picture: &Picture, agent: &ProcessId) -> Screen {
    let is_its = is_in_front(agent);
    let rows = if is_its { picture.rows.clone() } else { Vec::new() };
    Screen {
        token: picture.token(),
        seq: u64::MAX,
        typing: picture.is_typed_in,
        is_viewed: picture.is_viewed,
        takes_paste: is_its,
        // It serves to tell a hint from a draft, which with colours is plain to see.
        cursor: Some(picture.cursor).filter(|_| !picture.has_colours),
        key_seq: None,
        rows,
    }
}
