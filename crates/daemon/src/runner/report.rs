//! What a run's background tasks report, and what each report changes.

use dogwatch_core::{Cleared, Fact, RunNumber, SessionId, WriteId};
use dogwatch_holder::protocol::{FromHolder, Row, Screen};
use jiff::Timestamp;

use super::pane::shell::PaneCheck;
use super::pane::tmux;
use super::supervised::Supervised;
use crate::report::ReportSender;

/// A report about a run that has since been replaced is dropped.
pub struct RunReport {
    pub session: SessionId,
    pub run: RunNumber,
    pub event: RunEvent,
}

pub enum RunEvent {
    /// The start of a holder or of a command in a pane is over, with what there is to tell the core.
    Launched(Option<Fact>),
    Holder(FromHolder),
    /// The connection to the holder failed, for this reason.
    HolderLost(String),
    AgentExited,
    Cleared(Result<Cleared, String>),
    /// The pane's screen and label, read after this many writes had been asked for.
    PaneRead {
        seen: Result<(Screen, String), tmux::Error>,
        writes: u64,
    },
    PaneWritten {
        id: WriteId,
        was_written: bool,
    },
    /// Whether the pane could take the next run has been looked into.
    PaneChecked {
        last_screen: Vec<Row>,
        objection: Option<String>,
    },
    SharedServerChanged,
    LookedForChanges {
        since: Timestamp,
        have_changed: bool,
    },
}

/// Sends the reports of one run.
#[derive(Clone)]
pub struct RunReporter {
    reports: ReportSender<RunReport>,
    session: SessionId,
    run: RunNumber,
}

impl RunReporter {
    pub fn send(&self, event: RunEvent) {
        self.reports.send(RunReport { session: self.session.clone(), run: self.run, event });
    }
}

impl Supervised {
    pub fn reporter(&self, reports: &ReportSender<RunReport>) -> RunReporter {
        RunReporter {
            reports: reports.clone(),
            session: self.session.id.clone(),
            run: self.session.run.number,
        }
    }

    /// The core hears of it in the session's next step.
    pub fn take_event(&mut self, event: RunEvent) {
        match event {
            RunEvent::Launched(fact) => {
                self.run.launching = false;
                fact.into_iter().for_each(|fact| self.note(fact));
            }
            RunEvent::Holder(message) => self.take_holder_message(message),
            RunEvent::HolderLost(why) => {
                self.run.holder_error = Some(format!("its holder doesn't answer: {why}"));
                (self.run.link, self.run.screen) = (None, None);
                self.want_probe();
            }
            RunEvent::AgentExited => self.want_probe(),
            RunEvent::Cleared(cleared) => self.note(Fact::Cleared(cleared)),
            RunEvent::PaneRead { seen, writes } => self.note_pane_read(seen, writes),
            RunEvent::PaneWritten { id, was_written } => {
                self.run.screen.take_if(|_| !was_written);
                self.note(if was_written { Fact::Wrote(id) } else { Fact::Declined(id) });
                self.want_probe();
            }
            RunEvent::PaneChecked { last_screen, objection } => {
                self.run
                    .reading
                    .iter_mut()
                    .for_each(|reading| reading.follower.see_last_screen(&last_screen));
                self.run.pane_check = PaneCheck::Done { objection };
            }
            RunEvent::SharedServerChanged => self.note_shared_connection(),
            RunEvent::LookedForChanges { since, have_changed } => {
                self.note(Fact::FilesChanged { since, have_changed })
            }
        }
    }

    fn take_holder_message(&mut self, message: FromHolder) {
        match message {
            FromHolder::Hello { .. } => {
                self.note(Fact::Reached);
                if self.run.holder_error.take().is_some() {
                    self.want_probe();
                }
            }
            FromHolder::Screen(screen) => self.run.screen = Some(screen),
            FromHolder::Declined { id } => {
                self.run.screen = None;
                self.note(Fact::Declined(WriteId(id)));
            }
            // Any message makes the session due, and its step reads the spool.
            _ => {}
        }
    }
}
