//! Reading the screen of an external run from its pane, no more often than needed.

use std::time::Duration;

use dogwatch_core::{
    Fact, MessageStatus, Pane, Presence, ProcessId, PromptBox, Reading, Reason, Session, State, WriteId,
};
use dogwatch_holder::protocol::Screen;
use jiff::Timestamp;

use super::tmux::{self, Snapshot};
use super::writer::is_in_foreground;
use crate::runner::report::{RunEvent, RunReporter};
use crate::runner::supervised::{AbortOnDrop, Supervised};

/// tmux doesn't report changes. So a pane is polled often just after the session changes, and then less and less.
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const DRAW_TIME: Duration = Duration::from_secs(2);
const INTERVAL_WITH_MESSAGE: Duration = Duration::from_secs(3);
const MAX_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct PaneWatch {
    task: Option<AbortOnDrop>,
    read_at: Timestamp,
    /// How many writes had been asked for when the last read began.
    writes: u64,
    /// The result of the last read, until a probe has reported it.
    pub unreported: Option<(Presence, Option<String>)>,
    has_answered: bool,
    triggers: Option<(ScreenTriggers, Timestamp)>,
}

/// The parts of a session whose change means that its screen is probably changing too.
#[derive(Clone, Copy, PartialEq)]
struct ScreenTriggers {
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
    pub fn next_pane_read(&mut self, now: Timestamp) -> Option<Timestamp> {
        self.open_pane().filter(|_| self.run.pane_watch.task.is_none())?;
        let (session, pane_watch) = (&self.session, &mut self.run.pane_watch);
        let triggers = ScreenTriggers {
            reading: session.run.evidence().reading,
            prompt_box: session.run.prompt_box(),
            writes: session.counters().writes,
            messages: session.counters().messages,
        };
        pane_watch.triggers.take_if(|(known, _)| *known != triggers);
        let (_, since) = *pane_watch.triggers.get_or_insert((triggers, now));
        let age = Duration::try_from(pane_watch.read_at.duration_since(since)).unwrap_or_default();
        let longest = max_interval(session).or((age < DRAW_TIME).then_some(DRAW_TIME))?;
        pane_watch.read_at.min(now).checked_add((age / 2).clamp(MIN_INTERVAL, longest)).ok()
    }

    pub fn read_pane(&mut self, reporter: RunReporter, runtime: &tokio::runtime::Handle) {
        let Some((pane, agent)) = self.open_pane().filter(|_| self.run.pane_watch.task.is_none()) else {
            return;
        };
        let (pane, agent, writes) = (pane.clone(), agent.clone(), self.session.counters().writes);
        let task = runtime.spawn(async move {
            let seen =
                tmux::capture(&pane).await.map(|snapshot| (screen_of(&snapshot, &agent), snapshot.label));
            reporter.send(RunEvent::PaneRead { seen, writes });
        });
        self.run.pane_watch.task = Some(AbortOnDrop(task.abort_handle()));
    }

    /// Its screen was read after this write was asked for.
    pub fn has_read_pane_since(&self, write: WriteId) -> bool {
        self.run.screen.is_some() && self.run.pane_watch.writes >= write.0
    }

    pub fn note_pane_read(&mut self, seen: Result<(Screen, String), tmux::Error>, writes: u64) {
        let pane_watch = &mut self.run.pane_watch;
        (pane_watch.task, pane_watch.read_at, pane_watch.writes) = (None, Timestamp::now(), writes);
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

/// `None` while no decision depends on the screen.
fn max_interval(session: &Session) -> Option<Duration> {
    let (run, state) = (&session.run, session.status.state);
    let is_ready = state == State::Idle && session.next_message().is_some();
    if is_ready
        || session.status.reason == Some(Reason::Retrying)
        || run.control().is_some()
        || run.interrupted()
        || session.messages_with(MessageStatus::Sent).next().is_some()
    {
        return Some(INTERVAL_WITH_MESSAGE);
    }
    let is_unsettled =
        matches!(state, State::Starting | State::NeedsInput | State::Detecting | State::Limited);
    (is_unsettled || run.is_suspended()).then_some(MAX_INTERVAL)
}

/// The rows are left out unless the agent is in the foreground, since they would be a shell's.
fn screen_of(snapshot: &Snapshot, agent: &ProcessId) -> Screen {
    let is_foreground = is_in_foreground(agent);
    let rows = if is_foreground { snapshot.rows.clone() } else { Vec::new() };
    Screen {
        token: snapshot.token(),
        seq: u64::MAX,
        typing: snapshot.is_typed_in,
        is_viewed: snapshot.is_viewed,
        takes_paste: is_foreground,
        // The cursor is needed only to tell a hint from a draft. Where there are colours, they show that.
        cursor: Some(snapshot.cursor).filter(|_| !snapshot.has_colours),
        key_seq: None,
        rows,
    }
}
