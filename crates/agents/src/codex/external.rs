//! Following a thread that no relay has: its rollout tells the turn, and its pane the rest.

use std::path::PathBuf;
use std::time::Duration;

use dogwatch_core::{
    Activity, Ask, Backlog, ConversationId, Fact, Message, ProcessId, Progress, PromptBox, Retry, Source,
};
use dogwatch_holder::protocol::Screen;
use dogwatch_holder::record::Record;
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::descendants::Descendants;
use super::history::Rollouts;
use super::home::Home;
use super::keymap::{INTERRUPT, SUBMIT, Sources};
use super::screen::{self, ScreenState};
use super::siblings::{self, Siblings};
use crate::common::attachments::file_url;
use crate::terminal::typing::{self, PASTE_END, PASTE_START};
use crate::{EncodedInput, Follower, Instruction, View};

/// A process that exits removes its lock first, and is then judged by how it ended.
const TO_EXIT: Duration = Duration::from_secs(2);
/// A rollout has no mark for a dialog. So behind a screen that no rule knows, it vouches for a turn only this long.
const UNSEEN_WORK: Duration = Duration::from_secs(20);
/// Codex folds a longer paste away before it looks for a path in it.
const LONGEST_PATH: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct ExternalThread {
    home: Home,
    thread: ConversationId,
    rollouts: Rollouts,
    /// Its earlier files, if it has just been found.
    unread: Option<Backlog>,
    /// The process that has its lock, and when that started.
    writer: Option<(ProcessId, Timestamp)>,
    /// The core has been told of a retry that its screen showed.
    #[serde(default)]
    is_retrying: bool,
    #[serde(skip)]
    unlocked_at: Option<Timestamp>,
    #[serde(skip)]
    screen_state: Option<ScreenState>,
    /// Since when its screen has fitted no rule, with nothing new in its rollout.
    #[serde(skip)]
    blind_since: Option<Timestamp>,
    #[serde(skip)]
    pub keymap: Sources,
}

impl ExternalThread {
    /// `files` are the thread's rollouts, oldest first.
    pub fn new(home: Home, thread: ConversationId, mut files: Vec<PathBuf>, is_unread: bool) -> Self {
        let rollouts = Rollouts::without_relay(home.clone(), thread.clone(), files.pop());
        let unread = is_unread.then(|| files.into_iter().map(|file| (file, u64::MAX)).collect());
        Self {
            home,
            thread,
            rollouts,
            unread,
            writer: None,
            is_retrying: false,
            unlocked_at: None,
            screen_state: None,
            blind_since: None,
            keymap: Sources::default(),
        }
    }

    pub fn for_another_process(last_run: &Value) -> Option<Self> {
        let last = Self::deserialize(last_run).ok()?;
        Some(Self { rollouts: last.rollouts.for_another_process(), writer: None, ..last })
    }

    fn find_writer(&self, ours: &ProcessId) -> Option<(ProcessId, Timestamp)> {
        let writer = Native.holder_of_lock(&self.home.lock(&self.thread))?;
        let started = Native.invocation(writer.pid)?.at.try_into().ok()?;
        Native.lineage(writer.pid).contains(ours).then_some((writer, started))
    }

    /// A turn that was open before its process started was cut, and isn't run again.
    fn activity(&self) -> Option<Activity> {
        let (_, started) = self.writer.as_ref()?;
        match self.screen_state {
            Some(ScreenState::Dialog(_)) => None,
            _ if self.rollouts.runs_at().is_some_and(|at| at >= *started) => Some(Activity::Working),
            _ => Some(Activity::Idle),
        }
    }
}

impl Follower for ExternalThread {
    fn handle(&mut self, _: &Record) -> Vec<Fact> {
        Vec::new()
    }

    fn poll(&mut self, view: &View<'_>) -> Vec<Fact> {
        self.writer = self.writer.take().or_else(|| self.find_writer(view.process?));
        // Only Codex's own interface shows a person one thread at a time.
        let interface = self.writer.as_ref().filter(|(writer, _)| Native.job(writer.pid).is_some());
        let siblings =
            interface.map_or(Siblings::None, |(writer, _)| siblings::of(&self.home, &self.thread, writer));
        let is_elsewhere = siblings != Siblings::None;
        self.screen_state = view.screen.filter(|_| !is_elsewhere).map(|screen| screen::read(&screen.rows));
        if let (Some(ScreenState::Dialog(ask)), Some((rollout, _))) =
            (&mut self.screen_state, self.rollouts.place())
        {
            super::open_call::complete(ask, &rollout);
        }
        let is_typing = view.screen.is_some_and(|screen| screen.typing);
        let (activity, prompt_box, ask) = match &self.screen_state {
            None => (None, if is_elsewhere { PromptBox::Covered } else { PromptBox::Unseen }, None),
            Some(ScreenState::Prompt { draft: Some(draft), .. })
                if !is_typing && view.awaiting_receipt.is_some_and(|ours| is_shown_as(ours, draft)) =>
            {
                (None, PromptBox::Returned, None)
            }
            Some(ScreenState::Prompt { draft, .. }) if draft.is_some() || is_typing => {
                (None, PromptBox::Draft, None)
            }
            Some(ScreenState::Prompt { is_busy: true, .. }) => {
                (Some(Activity::Working), PromptBox::Covered, None)
            }
            Some(ScreenState::Prompt { .. }) => (Some(Activity::Idle), PromptBox::Clear, None),
            Some(ScreenState::Dialog(ask)) => {
                (Some(Activity::Waiting(ask.need)), PromptBox::Covered, Some(Ask::clone(ask)))
            }
            Some(ScreenState::Unknown) => (Some(Activity::Unknown), PromptBox::Covered, None),
        };
        let mut facts =
            vec![Fact::Says(Source::Screen, activity), Fact::PromptBox(prompt_box), Fact::Asks(ask)];
        let retry = view.screen.filter(|_| !is_elsewhere).and_then(|screen| screen::retry(&screen.rows));
        if std::mem::replace(&mut self.is_retrying, retry.is_some()) || self.is_retrying {
            facts.push(Fact::Retrying(retry.map(Retry::after_error)));
        }
        if let Some((writer, _)) = &self.writer {
            facts.push(Fact::AgentIs(writer.clone()));
            let is_unlocked = matches!(self.home.lock(&self.thread).try_exists(), Ok(false));
            self.unlocked_at = is_unlocked.then(|| self.unlocked_at.unwrap_or(view.now));
            let has_lasted =
                self.unlocked_at.is_some() && later(self.unlocked_at, TO_EXIT, view.now).is_none();
            let is_left = siblings == Siblings::Newer && self.activity() == Some(Activity::Idle);
            facts.extend(
                ((has_lasted || is_left) && Native.is_alive(writer).unwrap_or(false)).then_some(Fact::LetGo),
            );
        }
        facts
    }

    fn read_history(&mut self, view: &View<'_>) -> Vec<(Fact, Timestamp)> {
        let mut facts = vec![(Fact::ConversationIs(self.thread.clone()), Timestamp::MIN)];
        if let Some(earlier) = self.unread.take() {
            facts.push((
                Fact::Uncounted(earlier.into_iter().chain(self.rollouts.place()).collect()),
                Timestamp::MIN,
            ));
            facts.extend(self.rollouts.recall_last_turn(view.now));
        }
        let (before, news) = (self.rollouts.place(), self.rollouts.read_without_relay(view));
        facts.extend(news);
        let is_blind = self.screen_state == Some(ScreenState::Unknown) && self.rollouts.place() == before;
        self.blind_since = is_blind.then(|| self.blind_since.unwrap_or(view.now));
        let is_unvouched =
            self.blind_since.is_some() && later(self.blind_since, UNSEEN_WORK, view.now).is_none();
        let activity = self.activity().filter(|activity| !(is_unvouched && *activity == Activity::Working));
        facts.push((Fact::Says(Source::History, activity), view.now));
        facts
    }

    fn progress(&self) -> Progress {
        let of_subagents = self.rollouts.descendants().map_or(0, Descendants::progress);
        match self.screen_state {
            Some(ScreenState::Prompt { words, .. }) => {
                Progress { output: words.wrapping_add(of_subagents), ..Progress::default() }
            }
            _ => Progress { is_excused: true, ..Progress::default() },
        }
    }

    fn watched(&self) -> Vec<PathBuf> {
        let file = self.rollouts.place().map(|(path, _)| path);
        // The last is written at every prompt, which may be the first in a new file.
        let others = [self.home.locks(), self.home.newest_folder(), self.home.root().join("history.jsonl")];
        file.into_iter()
            .chain(others)
            .chain(self.rollouts.descendants().into_iter().flat_map(Descendants::watched))
            .collect()
    }

    fn next_poll_at(&self, now: Timestamp) -> Option<Timestamp> {
        later(self.unlocked_at, TO_EXIT, now)
            .into_iter()
            .chain(later(self.blind_since, UNSEEN_WORK, now))
            .min()
    }

    fn wants_screen(&self) -> bool {
        true
    }

    fn encode(&self, order: Instruction<'_>, screen: Option<&Screen>) -> Result<EncodedInput, String> {
        let submit = || SUBMIT.keys(&self.keymap);
        let text = match (order, &self.screen_state) {
            (Instruction::Interrupt, Some(_)) => {
                // Two plain ones in one write would be read as Alt and Esc.
                let is_twice = screen.is_some_and(|screen| screen::wants_escape_twice(&screen.rows));
                let text = match &self.screen_state {
                    _ if is_twice => "\x1b[27u\x1b[27u".to_owned(),
                    Some(ScreenState::Dialog(_)) => typing::ESC.to_owned(),
                    _ => INTERRUPT.keys(&self.keymap)?,
                };
                return Ok(EncodedInput { text, screen_token: None });
            }
            (Instruction::Prompt(message), Some(ScreenState::Prompt { draft: None, .. })) => {
                let text = as_pasted(message);
                // Codex takes only a paste that is nothing but a path for an image.
                let cut = typing::before_image_extension(&text).filter(|_| text.len() <= LONGEST_PATH);
                let (start, rest) = text.split_at(cut.unwrap_or(text.len()));
                let images =
                    Vec::from_iter(message.attachments.iter().filter_map(|it| it.image()).map(file_url));
                let pastes =
                    images.iter().map(String::as_str).chain([start, rest]).filter(|it| !it.is_empty());
                pastes.flat_map(|paste| [PASTE_START, paste, PASTE_END]).collect::<String>() + &submit()?
            }
            (Instruction::Submit, Some(ScreenState::Prompt { draft: Some(_), .. })) => submit()?,
            (Instruction::Erase, Some(ScreenState::Prompt { draft: Some(_), .. })) => {
                typing::CTRL_C.to_owned()
            }
            (Instruction::Answer { key, answer }, Some(ScreenState::Dialog(ask))) if ask.key == key => {
                screen::answer_key(ask, answer)?
            }
            _ => return Err("its screen has changed; look again".to_owned()),
        };
        Ok(EncodedInput {
            text,
            screen_token: Some(screen.ok_or("its screen hasn't been seen yet; try again")?.token),
        })
    }

    fn memory(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

/// The end of a wait, if that is still to come.
fn later(since: Option<Timestamp>, wait: Duration, now: Timestamp) -> Option<Timestamp> {
    since?.checked_add(wait).ok().filter(|at| *at > now)
}

fn as_pasted(message: &Message) -> String {
    typing::ready_for_enter(&typing::escaped_for_prompt(&message.text))
}

/// Of a long paste the box shows only the length.
fn is_shown_as(message: &Message, draft: &str) -> bool {
    let folded = format!("[Pasted Content {} chars]", as_pasted(message).chars().count());
    typing::after_images(message, draft) == folded || typing::is_typed_as(message, draft)
}
