//! One run of Claude: which process and conversation it is, and its sources put together.

use std::path::{Path, PathBuf};

use dogwatch_core::{
    Activity, ConversationId, Cost, Fact, Mode, ProcessId, Progress, Retry, SlashCommand, Source, TurnEnd,
};
use dogwatch_holder::protocol::{Row, Screen};
use dogwatch_holder::record::{Entry as Spooled, Record};
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::args::Args;
use super::choices::Choices;
use super::commands;
use super::frames::Frames;
use super::history::History;
use super::home::Home;
use super::keyboard::Keyboard;
use super::policy::Extras;
use super::registry::{self, Entry};
use super::screen;
use super::terminal::Terminal;
use super::unrecognised::{self, Refusal};
use crate::common::handshake::Handshake;
use crate::{EncodedInput, Follower, Instruction, Setup, View};

/// What one frame, hook call or status report told.
#[derive(Default)]
pub struct Received {
    pub facts: Vec<Fact>,
    pub conversation: Option<ConversationId>,
    pub pid: Option<u32>,
    /// What the conversation has cost in all.
    pub total: Option<(ConversationId, Cost)>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    seq: u64,
    child: Option<ProcessId>,
    /// Claude's own process, once it has named itself. A launcher may stand between.
    agent: Option<ProcessId>,
    history: Option<History>,
    /// A conversation that it has moved to, until the last one has been read to its end.
    moved: Option<(ConversationId, Timestamp)>,
    /// The registry lags behind hooks, so only a change in it counts as a move.
    registered: Option<ConversationId>,
    /// Claude has said that its turn is over, and has done no work since.
    has_reported_end: bool,
    /// The run began in a copy that repairs such an end. If Claude never saves it, the next run repairs it again.
    #[serde(rename = "mends_an_end")]
    repairs_an_end: bool,
    /// The core has been told of a retry, and not yet of its end.
    is_retrying: bool,
    frames: Frames,
    /// `None` in a run that 0.2.0 started.
    handshake: Option<Handshake>,
    terminal: Terminal,
    pub choices: Choices,
    /// What this run was given, and what Claude has refused in the session.
    pub given: Extras,
    pub refused: Extras,
}

impl Memory {
    pub fn at_launch(history: Option<History>) -> Self {
        Self { history, handshake: Some(Handshake::Silent), ..Self::default() }
    }

    pub fn of(last_run: &serde_json::Value) -> Self {
        Self::deserialize(last_run).unwrap_or_default()
    }

    pub fn of_found(history: History, setup: &Setup, last_run: &serde_json::Value) -> Self {
        let choices = Self::of(last_run).choices.with_found_args(&Args::without_prompt(&setup.args));
        Self { terminal: Terminal::in_use(), choices, ..Self::at_launch(Some(history)) }
    }

    pub fn history(last_run: &serde_json::Value) -> Option<History> {
        Self::deserialize(last_run).ok()?.history
    }

    /// Whether a turn ended that the transcript leaves open.
    pub fn has_unsaved_end(last_run: &serde_json::Value) -> bool {
        Self::deserialize(last_run).is_ok_and(|last| {
            last.repairs_an_end
                || (last.has_reported_end && last.history.is_some_and(|history| history.turn_open))
        })
    }

    pub fn in_repaired_copy(history: Option<History>, repairs_an_end: bool) -> Self {
        Self { repairs_an_end, ..Self::at_launch(history) }
    }

    pub fn permission_mode(last_run: &serde_json::Value) -> Option<String> {
        Self::deserialize(last_run).ok()?.terminal.permission_mode
    }

    pub fn to_value(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

pub struct ClaudeFollower {
    home: Home,
    cwd: PathBuf,
    keyboard: Keyboard,
    mode: Mode,
    memory: Memory,
    entry: Option<Entry>,
    refusal: Refusal,
    /// Until the history of their conversation is read, in the same step.
    totals: Vec<(ConversationId, Cost, Timestamp)>,
}

impl ClaudeFollower {
    pub fn new(setup: &Setup, mode: Mode, memory: serde_json::Value) -> Self {
        let memory = serde_json::from_value(memory).unwrap_or_default();
        let (home, cwd, keyboard) = (Home::of(setup), setup.cwd.clone(), Keyboard::of(setup));
        let refusal = Refusal::new(setup);
        Self { home, cwd, keyboard, refusal, mode, memory, entry: None, totals: Vec::new() }
    }

    fn conversation(&self) -> Option<&ConversationId> {
        let moved = self.memory.moved.as_ref().map(|(conversation, _)| conversation);
        moved.or(self.memory.history.as_ref().map(|history| &history.conversation))
    }

    fn note_conversation(&mut self, conversation: ConversationId, at: Timestamp) {
        if self.conversation() != Some(&conversation) {
            self.memory.moved = Some((conversation, at));
        }
    }

    /// The process with this pid, if it is the holder's child or descends from it.
    fn ours(&self, pid: u32) -> Option<ProcessId> {
        let lineage = Native.lineage(pid);
        lineage
            .first()
            .filter(|_| self.memory.child.as_ref().is_some_and(|child| lineage.contains(child)))
            .cloned()
    }

    /// An external run has no hooks. The screen alone could show an earlier turn's end, so a write must have
    /// failed too.
    fn end_on_screen(&self, view: &View<'_>) -> Option<Fact> {
        let rows = &view.screen.filter(|_| view.process.is_some())?.rows;
        let has_ended = self.entry.as_ref()?.activity() == Some(Activity::Idle)
            && screen::shows_completed_turn(rows)
            && self.memory.history.as_ref()?.breaks_off_in_a_turn();
        has_ended.then(|| Fact::ReportsEnd { end: TurnEnd::Completed, reply: screen::newest_reply(rows) })
    }

    fn note_end_or_work(&mut self, fact: &Fact) {
        match fact {
            Fact::ReportsEnd { .. } => self.memory.has_reported_end = true,
            Fact::Says(_, Some(Activity::Working)) => self.memory.has_reported_end = false,
            _ => {}
        }
    }

    fn retry(&mut self) -> Option<Fact> {
        let saved_error = self.memory.history.as_ref().and_then(|history| history.request_error.as_deref());
        let detail = match self.mode {
            Mode::Terminal => self.memory.terminal.screen_progress.retry.clone(),
            Mode::Headless => self.memory.frames.retry.as_ref().map(|attempt| attempt.detail(saved_error)),
        };
        let was_retrying = std::mem::replace(&mut self.memory.is_retrying, detail.is_some());
        (was_retrying || detail.is_some()).then(|| Fact::Retrying(detail.map(Retry::after_error)))
    }

    fn read_process(&mut self) -> Option<Fact> {
        let is_ready = self.mode == Mode::Headless || self.memory.terminal.is_ready();
        let agent = self
            .memory
            .agent
            .as_ref()
            .filter(|it| is_ready && self.memory.choices.wants_process() && is_alive(it));
        let process = Native.invocation(agent?.pid)?;
        let transcript = self.conversation().and_then(|conversation| self.home.transcript(conversation));
        self.memory.choices.read_process(&process, &self.cwd, self.mode, transcript.as_deref());
        self.memory.choices.overridden_model()
    }

    fn note_refusal(&mut self, last_words: &str) -> Option<Fact> {
        let (refused, given) = (Extras::refused_in(last_words), self.memory.given);
        let is_news = !self.memory.terminal.is_ready() && given.without(refused) != given;
        is_news.then(|| {
            self.memory.refused = self.memory.refused.with(refused);
            Fact::RefusesOurFlags
        })
    }

    fn read_registry(&mut self, now: Timestamp) {
        if self.memory.agent.is_none() && self.memory.child.as_ref().is_some_and(is_alive) {
            let fits = |entry: &Entry| {
                self.conversation().is_none_or(|ours| entry.conversation().as_ref() == Some(ours))
            };
            let candidates =
                registry::live(&self.home).filter(fits).filter_map(|entry| self.ours(entry.process.pid));
            self.memory.agent = candidates.min_by_key(|process| process.started);
        }
        let Some(agent) = &self.memory.agent else { return };
        if let Ok(entry) = Entry::read(&self.home.registry_entry(agent.pid)) {
            self.entry = entry.filter(|entry| &entry.process == agent);
        }
        let Some(entry) = &self.entry else { return };
        let registered = match entry.parked_job() {
            Some(job) => registry::live(&self.home)
                .find(|worker| worker.job() == Some(job))
                .and_then(|worker| worker.conversation()),
            None => entry.conversation(),
        };
        if let Some(conversation) = registered.filter(|id| self.memory.registered.as_ref() != Some(id)) {
            self.memory.registered = Some(conversation.clone());
            self.note_conversation(conversation, now);
        }
    }
}

impl Follower for ClaudeFollower {
    fn handle(&mut self, record: &Record) -> Vec<Fact> {
        let mut facts = Vec::new();
        if std::mem::replace(&mut self.memory.seq, record.seq).saturating_add(1) < record.seq {
            self.memory.frames.forget();
            facts = self.memory.terminal.forget();
        }
        let heard = match &record.entry {
            Spooled::Started { child, .. } => {
                self.memory.child = Some(child.clone());
                return facts;
            }
            Spooled::Line { text } => {
                let at = Timestamp::from_millisecond(record.at).unwrap_or_default();
                self.memory
                    .handshake
                    .iter_mut()
                    .for_each(|handshake| unrecognised::handle(handshake, text, at));
                self.memory.frames.handle(record, text)
            }
            Spooled::Status { report } => self.memory.terminal.handle_status(record.seq, report),
            Spooled::Hook { tag, payload } => self.memory.terminal.handle_hook(record.seq, tag, payload),
            Spooled::Exited { last_words, .. } => {
                self.memory.terminal.note_footer(last_words.lines());
                facts.extend(self.note_refusal(last_words));
                return facts;
            }
            Spooled::Wrote { .. } => {
                self.memory.terminal.note_write(record.seq);
                return facts;
            }
            _ => return facts,
        };
        if self.memory.agent.is_none() {
            self.memory.agent = heard.pid.and_then(|pid| self.ours(pid));
        }
        if let Ok(at) = Timestamp::from_millisecond(record.at) {
            heard.conversation.into_iter().for_each(|conversation| self.note_conversation(conversation, at));
            self.totals.extend(heard.total.map(|(conversation, total)| (conversation, total, at)));
        }
        heard.facts.iter().for_each(|fact| self.note_end_or_work(fact));
        facts.extend(heard.facts);
        facts
    }

    fn poll(&mut self, view: &View<'_>) -> Vec<Fact> {
        if self.memory.child.is_none() {
            self.memory.child = view.process.cloned();
        }
        self.read_registry(view.now);
        let mut facts = Vec::from_iter(self.memory.agent.clone().map(Fact::AgentIs));
        let (home, conversation) = (&self.home, self.conversation().cloned());
        let transcript = || home.transcript(conversation.as_ref()?);
        match self.mode {
            Mode::Terminal => {
                facts.extend(self.memory.terminal.poll(
                    view,
                    self.entry.as_ref(),
                    &self.memory.choices,
                    transcript,
                ));
            }
            Mode::Headless => {
                facts.extend(self.memory.frames.poll(view, transcript));
                if let Some(handshake) = self.memory.handshake.as_mut().filter(|_| !view.is_over) {
                    facts.extend(self.refusal.poll(handshake, self.memory.child.as_ref(), view.now));
                }
                // Frames say all that the registry does, and sooner. It stands in only when they were lost.
                let lost = self.memory.frames.is_state_unknown();
                facts.push(Fact::Says(
                    Source::Registry,
                    self.entry.as_ref().filter(|_| lost).and_then(Entry::activity),
                ));
            }
        }
        facts.extend(self.read_process());
        facts
    }

    fn read_history(&mut self, view: &View<'_>) -> Vec<(Fact, Timestamp)> {
        let (mut facts, totals) = (Vec::new(), std::mem::take(&mut self.totals));
        loop {
            if let Some(history) = &mut self.memory.history {
                facts.extend(history.read_new(&self.home, view, &mut self.memory.choices));
                for (conversation, total, at) in &totals {
                    let spent = (*conversation == history.conversation).then(|| history.note_total(*total));
                    facts.extend(spent.flatten().map(|fact| (fact, *at)));
                }
            }
            let Some((conversation, at)) = self.memory.moved.take() else { break };
            self.memory.history = Some(History::after_move(&self.home, conversation, at));
        }
        // The transcript can name a new model after the frames have told its window, which the core then forgets.
        if facts.iter().any(|(fact, _)| matches!(fact, Fact::ModelIs(_))) {
            facts.extend(self.memory.frames.window.fact().map(|window| (window, view.now)));
        }
        if let Some(end) = self.end_on_screen(view) {
            self.note_end_or_work(&end);
            facts.push((end, view.now));
        }
        facts.extend(self.retry().map(|retry| (retry, view.now)));
        facts
    }

    fn progress(&self) -> Progress {
        match self.mode {
            Mode::Terminal => self.memory.terminal.screen_progress.progress(),
            Mode::Headless => self.memory.frames.progress,
        }
    }

    fn watched(&self) -> Vec<PathBuf> {
        let registry = match (&self.memory.agent, self.entry.as_ref().and_then(Entry::parked_job)) {
            (Some(agent), None) => self.home.registry_entry(agent.pid),
            _ => self.home.registry(),
        };
        self.memory.history.iter().flat_map(|history| history.watched(&self.home)).chain([registry]).collect()
    }

    fn next_poll_at(&self, now: Timestamp) -> Option<Timestamp> {
        self.memory
            .terminal
            .next_poll_at(now)
            .or_else(|| self.memory.frames.next_poll_at(now))
            .or_else(|| self.memory.handshake.as_ref()?.look_at().filter(|at| *at > now))
    }

    fn wants_screen(&self) -> bool {
        self.mode == Mode::Terminal
    }

    fn see_last_screen(&mut self, rows: &[Row]) {
        let mode = &mut self.memory.terminal.permission_mode;
        *mode = screen::cautious_mode(rows).map(str::to_owned).or(mode.take());
    }

    fn check_command(&self, command: SlashCommand<'_>) -> Result<(), String> {
        match self.mode {
            Mode::Terminal => commands::check_typed(command, self.home.root(), &self.cwd),
            Mode::Headless => self.memory.frames.commands.check(command.name),
        }
    }

    fn encode(&self, order: Instruction<'_>, screen: Option<&Screen>) -> Result<EncodedInput, String> {
        match self.mode {
            Mode::Terminal => self.memory.terminal.encode(order, screen, &self.keyboard),
            Mode::Headless => self.memory.frames.encode(order),
        }
    }

    fn unsaved_text(&self) -> Option<&str> {
        let text = self.memory.terminal.unsaved.as_ref().unwrap_or(&self.memory.frames.unsaved);
        Some(text.as_str()).filter(|text| !text.is_empty())
    }

    fn want_partial_reply(&mut self, is_wanted: bool, folder: &Path) {
        self.memory.terminal.set_followed(is_wanted && self.mode == Mode::Terminal, folder);
    }

    fn partial_reply(&self) -> Option<&str> {
        let Memory { terminal, frames, .. } = &self.memory;
        [terminal.displayed.text(), &frames.unsaved, &frames.final_reply]
            .into_iter()
            .find(|text| !text.is_empty())
    }

    fn memory(&self) -> serde_json::Value {
        self.memory.to_value()
    }
}

fn is_alive(process: &ProcessId) -> bool {
    Native.is_alive(process).unwrap_or(true)
}
