//! The terminal of an agent that has one, and the viewers who share it.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::termios::{Winsize, tcsetwinsize};

use super::acceptor::MOST_CONNECTIONS;
use super::input::AgentInput;
use super::pipes::OUTPUT_TAIL;
use super::viewer::{Viewer, ViewerEvent};
use crate::folder::Size;
use crate::keys::Input;
use crate::link::Link;
use crate::nonblocking::{Wait, read_available};
use crate::record::Entry;
use crate::terminal::{ASK_ATTRIBUTES, Model, RoutedOutput, SYNCHRONIZED_UPDATE, Terminal};

/// A stop that comes later than this after a key was not caused by it.
const KEY_TO_STOP: Duration = Duration::from_secs(2);
/// How long a viewer's terminal gets to answer.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(500);
const MOST_HELD_ANSWERS: usize = 4096;
/// How long a synchronized update may keep a picture from being taken.
const UPDATE_TIMEOUT: Duration = Duration::from_millis(250);

pub struct Console {
    /// `None` if the terminal was hung up.
    master: Option<File>,
    /// Kept open, so that the master doesn't end whenever the agent closes its side.
    slave: OwnedFd,
    terminal: Terminal,
    viewers: Vec<Viewer>,
    asking: Option<PendingQuery>,
    update_began: Option<Instant>,
    last_key: Option<Instant>,
}

/// A viewer's terminal has been asked something. The holder's own answers wait for its reply, because
/// programs take an answer to a later query as proof that an earlier one will get none.
struct PendingQuery {
    replies_due: u32,
    held_answers: Vec<u8>,
    until: Instant,
}

/// What viewers did in one turn.
#[derive(Default)]
pub struct Activity {
    pub pressed_key: bool,
    pub resized: bool,
    /// An agent that a viewer suspended should go on.
    pub resume: bool,
}

impl Console {
    pub fn new(master: File, slave: OwnedFd, terminal: Terminal) -> Self {
        let master = Some(master);
        let viewers = Vec::new();
        let console =
            Self { master, slave, terminal, viewers, asking: None, update_began: None, last_key: None };
        console.publish_size();
        console
    }

    pub fn model(&self) -> &Model {
        &self.terminal.model
    }

    /// What to write, so that the agent gets all of the text.
    pub fn keys_for(&self, text: &str) -> Vec<u8> {
        super::long_lines::for_terminal(text, &self.slave)
    }

    pub fn last_key(&self) -> Option<Instant> {
        self.last_key
    }

    pub fn is_viewed(&self) -> bool {
        self.viewers.iter().any(Viewer::is_watching)
    }

    /// Until when the screen counts as half drawn.
    pub fn drawing_until(&self) -> Option<Instant> {
        self.update_began.map(|began| began + UPDATE_TIMEOUT)
    }

    pub fn is_flushed(&self) -> bool {
        self.viewers.iter().all(|viewer| viewer.link.is_flushed())
    }

    /// Returns whether the screen may have changed.
    pub fn read(&mut self, limit: usize, input: &mut AgentInput, record: impl FnMut(Entry)) -> bool {
        let mut sorted = RoutedOutput::default();
        self.master
            .take_if(|master| !read_available(master, limit, |bytes| self.terminal.feed(bytes, &mut sorted)));
        let now = Instant::now();
        let updating = self.model().modes().is_on(SYNCHRONIZED_UPDATE);
        self.update_began = updating.then(|| self.update_began.unwrap_or(now));
        self.viewers.iter_mut().for_each(|viewer| viewer.show(&sorted.shown));
        self.ask_viewer(&sorted.questions, now);
        match &mut self.asking {
            Some(asking) => asking.held_answers.extend(&sorted.answers),
            None => input.push(&sorted.answers),
        }
        self.release_answers(input, now);
        sorted.reports.into_iter().map(|report| Entry::Status { report }).for_each(record);
        !sorted.shown.is_empty()
    }

    pub fn admit(&mut self, link: Link, size: Size, agent_exited: bool) {
        if self.viewers.len() < MOST_CONNECTIONS {
            let mut viewer = Viewer::new(link, size);
            if agent_exited {
                viewer.end(&mut self.terminal.model);
            }
            self.viewers.push(viewer);
            // A new viewer's terminal has no scrollback to pull onto a screen that grows.
            self.terminal.model.forget_scrolling();
        }
    }

    pub fn listen(&mut self, input: &mut AgentInput, now: Instant) -> Activity {
        let mut activity = Activity::default();
        for viewer in &mut self.viewers {
            viewer.listen(now, |heard| match heard {
                // This answers the holder's own query, so the agent doesn't get it.
                ViewerEvent::Input(Input::Attributes, _) => {
                    if let Some(asking) = &mut self.asking {
                        asking.replies_due = asking.replies_due.saturating_sub(1);
                    }
                }
                ViewerEvent::Input(kind, bytes) => {
                    activity.pressed_key |= kind != Input::Report;
                    input.push(bytes);
                }
                ViewerEvent::Continue => activity.resume = true,
            });
            activity.resume |= !viewer.link.is_open() && !viewer.is_watching();
        }
        self.viewers.retain(|viewer| viewer.link.is_open());
        self.release_answers(input, now);
        if activity.pressed_key {
            self.last_key = Some(now);
            activity.resume = true;
        }
        activity.resized = self.fit_viewers();
        activity
    }

    /// Suspends the viewer whose key stopped the agent, and returns whether there was one.
    ///
    /// SIGTSTP is how a terminal or a program acts on a key. Any other stop counts only after Ctrl-Z.
    pub fn suspend_pane_writer(&mut self, by_sigtstp: bool, now: Instant) -> bool {
        let is_cause = |(at, key)| now < at + KEY_TO_STOP && (by_sigtstp || key == Input::Ctrl(b'z'));
        let pane_writers = self.viewers.iter_mut().filter(|viewer| viewer.last_key.is_some_and(is_cause));
        let pane_writer = pane_writers.max_by_key(|viewer| viewer.last_key.map(|(at, _)| at));
        pane_writer.map(|viewer| viewer.suspend(&mut self.terminal.model)).is_some()
    }

    pub fn end(&mut self) {
        self.viewers.iter_mut().for_each(|viewer| viewer.end(&mut self.terminal.model));
    }

    pub fn flush(&mut self) {
        self.viewers.iter_mut().for_each(|viewer| viewer.flush(&mut self.terminal.model));
    }

    pub fn output_tail(&self) -> String {
        let text = self.model().screen().contents();
        let text = text.trim();
        text[text.ceil_char_boundary(text.len().saturating_sub(OUTPUT_TAIL))..].to_owned()
    }

    pub fn register<'fd>(&'fd self, wait: &mut Wait<'fd>) {
        self.master.iter().for_each(|master| wait.readable(master));
        self.viewers.iter().for_each(|viewer| viewer.link.register(wait));
        wait.until(self.asking.as_ref().map(|asking| asking.until));
    }

    /// Asks the viewer who typed last. With nobody attached there is no answer, as from a simple terminal.
    fn ask_viewer(&mut self, questions: &[u8], now: Instant) {
        let live = self.viewers.iter_mut().filter(|viewer| viewer.is_live() && !questions.is_empty());
        if let Some(viewer) = live.max_by_key(|viewer| viewer.last_key.map(|(at, _)| at)) {
            viewer.show(&[questions, ASK_ATTRIBUTES].concat());
            let first =
                PendingQuery { replies_due: 0, held_answers: Vec::new(), until: now + ANSWER_TIMEOUT };
            self.asking.get_or_insert(first).replies_due += 1;
        }
    }

    fn release_answers(&mut self, input: &mut AgentInput, now: Instant) {
        let is_over = |asking: &mut PendingQuery| {
            asking.replies_due == 0 || asking.until <= now || asking.held_answers.len() > MOST_HELD_ANSWERS
        };
        if let Some(asking) = self.asking.take_if(is_over) {
            input.push(&asking.held_answers);
        }
    }

    /// Takes the largest size that every viewer can show, and returns whether that is a change.
    fn fit_viewers(&mut self) -> bool {
        let sizes = self.viewers.iter().filter(|viewer| viewer.is_watching()).map(|viewer| viewer.size);
        let smallest = sizes.reduce(|a, b| Size { cols: a.cols.min(b.cols), rows: a.rows.min(b.rows) });
        let Some(size) = smallest.filter(|&size| self.terminal.model.resize(size)) else { return false };
        self.publish_size();
        // A larger terminal would keep what was drawn outside the new size.
        self.viewers.iter_mut().filter(|viewer| viewer.size != size).for_each(Viewer::repaint);
        true
    }

    fn publish_size(&self) {
        let Size { cols, rows } = self.model().size();
        // It fails only on a terminal that was hung up, where the size no longer matters.
        let _ = tcsetwinsize(&self.slave, Winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 });
    }
}
